from spectrawatch.mqtt.backlog import Backlog, Probes


def test_a_probe_of_an_earlier_run_tells_nothing():
    probes = Probes("topic")
    payloads = [probes.make(7.5), Probes("topic").make(7.5), b"7.5", b"\xff"]
    assert [probes.sent_at(payload) for payload in payloads] == [7.5, None, None, None]


def test_what_was_queued_before_the_start_is_late_until_a_probe_returns():
    backlog = Backlog(100)
    assert backlog.wants_probe(100)
    assert backlog.behind(101)
    backlog.returned(100, 102)
    assert (backlog.behind(102), backlog.heard_until, backlog.delay) == (False, 100, 2)


def test_a_busy_line_has_caught_up_only_as_far_as_its_probe():
    backlog = Backlog(0)
    backlog.empty(0)
    assert backlog.wants_probe(5)
    backlog.idle(since=20, now=21)
    assert backlog.wants_probe(21)
    assert (backlog.heard_until, backlog.delay, backlog.behind(21)) == (0, 16, True)
    backlog.returned(5, 25)
    assert (backlog.heard_until, backlog.delay, backlog.behind(25)) == (5, 20, True)
    backlog.returned(21, 26)
    assert (backlog.heard_until, backlog.delay, backlog.behind(26)) == (21, 5, False)


def test_a_backlog_of_any_length_stays_behind():
    backlog = Backlog(0)
    for now in range(3600):
        backlog.wants_probe(now)
        assert (backlog.behind(now), backlog.heard_until, backlog.delay) == (True, 0, now)


def test_a_short_loss_of_the_connection_makes_nothing_late_and_a_long_one_does():
    backlog = Backlog(0)
    backlog.empty(10)
    backlog.interrupt(11)
    backlog.unreachable(60)
    assert (backlog.behind(12), backlog.behind(60), backlog.heard_until) == (False, True, 60)


def test_a_lost_probe_cannot_hold_back_a_silence_alarm():
    backlog = Backlog(0)
    backlog.wants_probe(0)
    backlog.idle(since=0, now=3)
    assert (backlog.heard_until, backlog.behind(3)) == (3, False)


def test_a_quiet_line_needs_no_probe():
    backlog = Backlog(0)
    backlog.idle(since=0, now=100)
    assert (backlog.heard_until, backlog.wants_probe(100.5)) == (100, False)
