import numpy as np
import pytest

from spectrawatch.base.arrays import median, quantile


@pytest.mark.parametrize("rows", [1, 2, 5, 8])
def test_quantiles_are_those_of_numpy(rows):
    values = np.random.default_rng(rows).normal(size=(rows, 7))
    values[0, 3] = np.nan
    np.testing.assert_allclose(median(values), np.median(values, axis=0))
    for share in (0, 0.3, 0.75, 1):
        np.testing.assert_allclose(quantile(values, share, axis=1), np.quantile(values, share, axis=1))
