import pytest

from spectrawatch.journal.gathering import MOST_STALLS, PAUSE_SECONDS, REST_SECONDS, Gathering


def deliver(rate, room, window=10**6, seconds=10):
    """Hurried at `room` readings, from a broker that stops at `window`. Gives the delays and the writes."""
    gathering, now, waiting, delays, writes = Gathering(), 0.0, 0, [], 0
    for number in range(rate * seconds):
        sent = number / rate
        due = now + gathering.seconds_left(now)
        if waiting and (waiting >= window or due <= sent):
            gathering.end(now := due)
            waiting, writes = 0, writes + 1
        now = max(now + 1e-4, sent)
        delays.append(round(now - sent, 3))
        gathering.add(now)
        if (waiting := waiting + 1) >= room:
            gathering.hurry()
        if not gathering.seconds_left(now):
            gathering.end(now)
            waiting, writes = 0, writes + 1
    return delays, writes


@pytest.mark.parametrize("rate", [5, 10, 100])
def test_a_steady_stream_is_stored_together_and_no_reading_is_delivered_later(rate):
    delays, writes = deliver(rate, room=5)
    assert max(delays) == 0
    assert writes <= len(delays) / 5 + 1


def test_a_slow_line_s_readings_are_stored_at_once():
    assert deliver(2, room=5) == ([0] * 20, 20)


@pytest.mark.parametrize("window", [1, 2, 4])
def test_a_broker_that_allows_fewer_readings_in_flight_than_it_seemed_to_is_hardly_held_back(window):
    delays, _ = deliver(200, room=5, window=window, seconds=int(3 * REST_SECONDS))
    assert max(delays) <= (MOST_STALLS + 0.1) * PAUSE_SECONDS
    assert sum(delay > 0 for delay in delays) < len(delays) / 100


def test_further_readings_do_not_undo_a_hurry():
    gathering = Gathering()
    gathering.add(0)
    gathering.add(0.01)
    assert gathering.seconds_left(0.01) == pytest.approx(PAUSE_SECONDS)
    gathering.hurry()
    gathering.add(0.02)
    assert gathering.seconds_left(0.02) == 0
