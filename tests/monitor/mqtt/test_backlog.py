from spectrawatch.mqtt.backlog import Backlog


def test_a_busy_daemon_has_caught_up_only_as_far_as_its_probe():
    watch = Backlog(0)
    probe = watch.next_probe(5, urgent=True)
    watch.last_arrival = 20
    watch.idle(20.1)
    assert (watch.next_probe(21, urgent=True), watch.heard_until, watch.delay) == (None, 0, 16)
    watch.returned(b"from an earlier run", 22)
    assert watch.heard_until == 0
    watch.returned(probe, 25)
    assert (watch.heard_until, watch.delay) == (5, 20)


def test_a_lost_probe_cannot_hold_back_a_silence_alarm_for_ever():
    watch = Backlog(0)
    watch.next_probe(5, urgent=True)
    watch.next_probe(65, urgent=True)
    assert watch.heard_until == 5


def test_a_quiet_connection_needs_no_probe():
    watch = Backlog(0)
    watch.idle(100)
    assert (watch.heard_until, watch.next_probe(100.5, urgent=False)) == (100, None)
