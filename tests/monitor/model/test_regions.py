from itertools import pairwise

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from spectrawatch.axis import Axis
from spectrawatch.model.regions import regions


@given(st.lists(st.sampled_from([0, 0.1, -0.1, 1, -1, 10, -10]), min_size=2, max_size=60))
def test_regions_never_overlap_and_each_has_the_share_of_its_own_points(values):
    found = regions(np.array(values, float), Axis(tuple(range(len(values)))))
    assert bool(found) == any(values)
    assert all(a.last < b.first for a, b in pairwise(sorted(found, key=lambda region: region.first)))
    for region in found:
        share = np.abs(values[region.first : region.last + 1]).sum() / np.abs(values).sum()
        assert abs(region.share - share) < 0.001
