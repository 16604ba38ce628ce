import pytest

from spectrawatch.journal.gathering import MESSAGES, REST_SECONDS, SECONDS, Gathering


def deliver(rate, window, seconds=10):
    """A broker that allows `window` unacknowledged readings. Gives each one's delay, and the writes."""
    gathering, now, waiting, delays, writes = Gathering(), 0.0, 0, [], 0
    for number in range(rate * seconds):
        sent = number / rate
        due = now + gathering.seconds_left(now)
        if waiting and (waiting >= window or due <= sent):
            gathering.end(now := due)
            waiting, writes = 0, writes + 1
        now = max(now, sent)
        delays.append(now - sent)
        gathering.add("a", 1, False, now)
        waiting += 1
        if not gathering.seconds_left(now):
            gathering.end(now)
            waiting, writes = 0, writes + 1
    return delays, writes


@pytest.mark.parametrize("window", [MESSAGES, 20])
def test_a_fast_line_s_readings_are_stored_together_and_none_is_delivered_later(window):
    delays, writes = deliver(100, window)
    assert max(delays) == 0
    assert writes <= len(delays) / MESSAGES + 1


def test_a_slow_line_s_readings_are_stored_at_once():
    assert deliver(10, 20) == ([0] * 100, 100)


@pytest.mark.parametrize("window", range(1, MESSAGES))
def test_a_broker_that_allows_few_readings_in_flight_is_hardly_held_back(window):
    delays, _ = deliver(200, window, seconds=int(3 * REST_SECONDS))
    assert max(delays) <= 2 * SECONDS
    assert sum(delay > 0 for delay in delays) < len(delays) / 100


def test_an_event_ends_the_wait():
    gathering = Gathering()
    gathering.add("a", 1, False, 0)
    gathering.end(0)
    gathering.add("a", 1, False, 0.001)
    assert gathering.seconds_left(0.001) == pytest.approx(SECONDS)
    gathering.add("b", 0, True, 0.002)
    assert gathering.seconds_left(0.002) == 0
