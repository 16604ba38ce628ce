import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from spectrawatch.lots.outline import POINT, gathered


@settings(max_examples=25)
@given(st.integers(1, 40_000), st.integers(1, 300), st.integers(1, 2000))
def test_a_chart_gathered_from_parts_keeps_every_count_and_its_worst_reading(readings, parts, most):
    rng, points = np.random.default_rng(readings), np.zeros(readings, POINT)
    points["first"] = points["last"] = np.arange(readings)
    points["low"] = points["high"] = rng.permutation(readings)
    points["worst"], points["readings"] = np.arange(readings), 1
    within = points[readings // 3 :]
    chart = gathered(np.array_split(points, parts), readings // 3, np.inf, most)
    assert (len(chart) <= most, chart["readings"].sum()) == (True, len(within))
    assert chart["worst"][chart["high"].argmax()] == within["worst"][within["high"].argmax()]
    assert (points["high"][chart["worst"]] == chart["high"]).all()
