import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spectrawatch.lots.conclusion import conclude, join_runs
from spectrawatch.lots.rows import BLENDING, NEW_RUN, Basis, Row
from spectrawatch.lots.runs import Runs
from spectrawatch.lots.tallies import Tallies
from spectrawatch.lots.tally import Tally

BASIS = Basis(100_000, "m", alphas={"good": 0.05})


@pytest.mark.parametrize(
    ("script", "begun"),
    [
        ("AB" * 300, "AB"),
        ("ABCDEFGHIJKLMNOPQRST" * 30, "ABCDEFGHIJKLMNOPQRST"),
        ("A" * 15 + "B" * 14 + "A", "AB"),
        ("A" * 15 + "B" * 15 + "A", "ABA"),
        ("A" * 15 + "BAA" + "." * 15 + "A", "ABA"),
        ("A" + "B" * 99 + "A", "AB"),
        ("A" + "B" * 100 + "A", "ABA"),
        ("A-A", "AA"),
        ("aAbB" * 20, "AB"),
        ("A" * 15 + "aA", "A"),
        ("A" * 15 + "baA", "AA"),
        ("abaA", "A"),
    ],
)
def test_a_run_begins_unless_its_lot_only_takes_its_next_turn(script, begun):
    """A capital is a reading of that lot and `.` one of none. A small letter sets a lot, and `-` ends all."""
    runs, found = Runs(), ""
    for step in script:
        runs = msgspec.json.decode(msgspec.json.encode(runs), type=Runs)
        if step == "-" or step.islower():
            runs.command(None if step == "-" else step.upper())
        elif runs.follow(None if step == "." else step):
            found += step
    assert found == begun


def test_lots_that_are_long_gone_are_forgotten():
    runs = Runs()
    for number in range(1000):
        runs.follow(str(number))
    assert len(runs.away) <= 100


RUNS = {
    "good": [("accept", None, 0)] * 40,
    "bad": [("reject", None, 0), ("accept", None, 0)] * 10,
    "unfinished": [("reject", None, BLENDING)] * 5,
    "two invalid by chance": [("accept", None, 0), ("invalid", "flat", 0)] * 2 + [("accept", None, 0)] * 16,
    "empty": [("invalid", "no_sample", 0)] * 5,
}


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.sampled_from(list(RUNS)), max_size=12), st.integers(1, 90))
def test_a_lot_is_as_good_as_its_worst_run_however_its_parts_are_cut_and_joined(kinds, size):
    rows = [
        Row("", 0, 0, verdict, None, flags | NEW_RUN * (not place), "A", reason=reason)
        for kind in ["good", *kinds, *["good"] * 8]
        for place, (verdict, reason, flags) in enumerate(RUNS[kind])
    ]
    whole, joined = Tally(), Tally()
    for start in range(0, len(rows), size):
        (tallies := Tallies()).add(rows[start : start + size], [], start, BASIS)
        whole.add(tallies.lots["A"])
        joined.add(tallies.lots["A"])
        join_runs(joined)
    expected = "does_not_conform" if "bad" in kinds else "incomplete" if "unfinished" in kinds else "conforms"
    assert (conclude(whole).conclusion, conclude(joined).conclusion) == (expected, expected)
    assert len(joined.run_starts) <= 3
