import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from spectrawatch.web.spectrum_plot import MOST_POINTS, furthest_out


@given(st.integers(1, 20_000), st.floats(0, 1), st.sampled_from([-9, 9]))
def test_a_long_spectrum_is_thinned_in_order_and_keeps_its_spike(points, where, height):
    offset, spike = np.random.default_rng(0).uniform(-1, 1, points), int(where * (points - 1))
    offset[spike] = height
    shown = furthest_out(offset)
    assert spike in shown
    assert shown == sorted(set(shown) & set(range(points)))
    assert min(points, MOST_POINTS // 2) <= len(shown) <= MOST_POINTS
