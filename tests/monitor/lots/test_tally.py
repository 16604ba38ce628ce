from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spectrawatch.lots import outline
from spectrawatch.lots.rows import AT_PEAK, DATA, DECISIVE, QUALITY, RISING, Basis, Gap, Row
from spectrawatch.lots.tallies import Tallies
from spectrawatch.lots.tally import MOST_LISTED, Tally

BASIS = Basis(100_000, "m", alphas={"good": 0.25})


def rows_of(states):
    """`.` calm, `r` rising, `q` under the quality alarm, `d` invalid under the data alarm."""
    rows = []
    for n, (before, state) in enumerate(pairwise("." + states)):
        flags = {".": 0, "r": RISING, "d": DATA, "q": QUALITY | (AT_PEAK if before == "q" else DECISIVE)}[
            state
        ]
        verdict, ratio = {"q": ("reject", 2.0 + n), "d": ("invalid", None)}.get(state, ("accept", 0.5))
        rows.append(Row(f"r{n}", n, n, verdict, ratio, flags, reason="flat" if state == "d" else None))
    return rows


def test_suspect_product_starts_where_the_chart_left_zero():
    quality, data = Tally.of(rows_of("r..rrqqq..dd"), 100, BASIS).stretches
    assert (quality.first.id, quality.raised.id, quality.last.id, quality.readings) == ("r3", "r5", "r7", 5)
    assert (data.kind, data.first.number, data.last.number) == ("data", 110, 111)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.text(".rrqqd", min_size=1, max_size=40), st.sets(st.integers(1, 39)))
def test_parts_add_up_to_the_whole_wherever_it_is_cut(states, cuts):
    rows = rows_of(states)
    edges = [0, *sorted(cut for cut in cuts if cut < len(rows)), len(rows)]
    assert Tally.total(Tally.of(rows[a:b], a, BASIS) for a, b in pairwise(edges)) == Tally.of(rows, 0, BASIS)


def test_lots_that_run_in_turn_under_one_alarm_count_it_once():
    rows, tallies = rows_of(".." + "q" * 400), Tallies()
    for number, row in enumerate(rows):
        row.lot = "AB"[number % 2]
    tallies.add(rows, [], 0, BASIS)
    assert [(lot.alarms, len(lot.stretches), lot.at_peak) for lot in tallies.lots.values()] == [(1, 1, 1)] * 2


def test_a_tally_counts_all_gaps_and_lists_the_first_and_the_latest():
    tally = Tally()
    for n in range(1000):
        tally.add_gap(Gap("missing", n, n + 1, 2))
    assert (tally.missing, tally.gap_count, len(tally.gaps)) == (2000, 1000, MOST_LISTED)
    assert (tally.gaps[0].first, tally.gaps[-1].first) == (0, 999)


@pytest.mark.parametrize("seed", range(5))
def test_a_thinned_chart_keeps_every_excursion_and_says_which_reading_it_was(seed):
    rng = np.random.default_rng(seed)
    ratios = rng.uniform(0.1, 0.9, 5000)
    peaks = np.arange(100, 5000, 500) + rng.integers(0, 100, 10)
    ratios[peaks] = rng.uniform(2, 50, 10)
    rows = [Row("", n, n, "reject" if ratio > 1 else "accept", ratio) for n, ratio in enumerate(ratios)]
    rows[:60] = [Row("", n, n, "invalid") for n in range(60)]
    points = outline.thinned(outline.thinned(outline.points_of(rows, 7), 700), 100)
    assert len(points) <= 100
    assert [points[name].sum() for name in ("readings", "rejected", "invalid")] == [5000, 10, 60]
    assert list(points["worst"][points["high"] > 1]) == list(peaks + 7)
    assert points["high"][points["high"] > 1] == pytest.approx(ratios[peaks])
