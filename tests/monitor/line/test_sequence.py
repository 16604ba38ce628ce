import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spectrawatch.line.sequence import SequenceState


def missing(numbers, newer=False):
    """The state is stored and loaded between any two numbers."""
    state, total = SequenceState(), 0
    for number in numbers:
        total += state.advance(number, newer)
        state = msgspec.json.decode(msgspec.json.encode(state), type=SequenceState)
    return total


@pytest.mark.parametrize(
    ("numbers", "count"),
    [
        ([*range(50), *range(550, 600)], 500),
        ([*range(30), 10, 30], 0),
        ([*range(30), 0, 30], 0),
        ([*range(30), 10, 20, 30], 0),
        ([*range(30), 10, 11, 12, 35], 5),
        ([0, 1, 2, 3] * 5, 0),
        ([*range(1000, 1010), 0, 1, 2, 7, 8], 4),
        ([*range(250, 256), 0, 1, 3], 1),
        ([5, 6, 2**63], 0),
    ],
)
def test_only_readings_that_never_came_are_missing(numbers, count):
    assert missing(numbers) == count


def test_a_later_timestamp_proves_that_the_counter_restarted():
    assert missing([1000, 0, 5], newer=True) == 4


@given(st.lists(st.tuples(st.sampled_from([0, 0, 0, 1, 40]), st.integers(0, 8)), max_size=40))
def test_redeliveries_of_the_latest_readings_change_no_count(steps):
    sent, delivered = [0], [0]
    for gap, again in steps:
        sent.append(sent[-1] + 1 + gap)
        delivered += [sent[-1], *sent[len(sent) - min(again, len(sent)) :]]
    assert missing(delivered) == sum(gap for gap, _ in steps)
