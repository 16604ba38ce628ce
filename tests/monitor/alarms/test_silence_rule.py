from spectrawatch.alarms.silence_rule import SilenceRule


def test_a_line_that_never_sent_is_silent_and_one_reading_clears_it():
    rule = SilenceRule(60, now=0)
    assert [rule.check(59.9), rule.check(60), rule.hear(70), rule.check(129)] == [False, True, False, False]


def test_time_that_the_daemon_has_not_caught_up_with_does_not_count():
    rule = SilenceRule(60, now=0)
    assert rule.due(500)
    assert not rule.check(heard_until=10)


def test_lone_readings_far_apart_do_not_make_it_chatter():
    rule, states = SilenceRule(60, now=0), []
    for now in range(70, 700, 70):
        states += [rule.check(now), rule.hear(now)]
    assert states == [True, False] + [True] * 16
    assert not rule.hear(640)
