import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spectrawatch.alarms.quality_rule import LONGEST_TURN
from spectrawatch.lots.turns import OpenLots


def announced(names, restart_at=None):
    """Each reading's lot is a letter, or `.` for none. Gives `-A` for an end and `+A` for a return."""
    names, lots, found = [None if name == "." else name for name in names], OpenLots(), []
    for number, name in enumerate(names):
        if number == restart_at:
            lots = OpenLots(lots.running, lots.waiting, names[:number], number, lots.in_turn_until)
        lots.follow(name, number)
        found += [f"+{lot}" for lot in lots.reopened] + [f"-{lot}" for lot in lots.ended]
        lots.reopened, lots.ended = [], []
    return " ".join(found), lots.all


@pytest.mark.parametrize(
    ("names", "events", "still_open"),
    [
        ("AABBC.", "-A -B -C", ""),
        ("AB" * 300, "-A +A", "AB"),
        ("ABC" * 300, "-A -B +A +B", "ABC"),
        ("A." * 300, "-A +A", "A"),
        ("AB" * 50 + "BC" * 100, "-A +A -A", "BC"),
        ("AB" * 50 + "C" * (LONGEST_TURN + 1), "-A +A -A -B", "C"),
        ("AB" * 50 + "CDE", "-A +A -C -D", "ABE"),
        ("A" + "B" * LONGEST_TURN + "A", "-A -B", "A"),
    ],
)
def test_lots_that_run_in_turn_end_only_when_they_stay_away(names, events, still_open):
    assert announced(names) == (events, tuple(still_open))


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.sampled_from("ABCD."), st.sampled_from([1, 3, 60])), max_size=20), st.data())
def test_a_restart_changes_no_end(runs, data):
    names = "".join(name * count for name, count in runs)
    assert announced(names, restart_at=data.draw(st.integers(0, len(names)))) == announced(names)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.sampled_from("ABC."), st.sampled_from([1, 3, 60, 120])), max_size=20))
def test_every_lot_is_open_or_has_an_end_as_its_last_event(runs):
    events, still_open = announced("".join(name * count for name, count in runs))
    last = {event[1]: event[0] for event in events.split()}
    assert all(lot in still_open or last[lot] == "-" for lot, _ in runs if lot != ".")
