import numpy as np
import pytest

from made_up import good, peak
from spectrawatch_trainer.learners.kinds import find_kinds


def test_three_kinds_are_told_apart_also_in_new_rows():
    shifts = np.array([np.zeros(96), 0.3 * peak(96, 1500, 40), 0.05 * peak(96, 1100, 30)])
    truth = np.repeat([0, 1, 2], [120, 50, 30])
    kinds = find_kinds(good(200) + shifts[truth], 21)
    assert len(kinds) == 3
    assert len(set(zip(truth, kinds(good(200, seed=1) + shifts[truth]), strict=True))) == 3


@pytest.mark.parametrize("memory", [0, 0.95])
@pytest.mark.parametrize("rows", [30, 200])
def test_one_product_is_one_kind_even_if_it_drifts(rows, memory):
    assert not any(find_kinds(good(rows, seed=seed, memory=memory), max(8, rows // 10)) for seed in range(10))
