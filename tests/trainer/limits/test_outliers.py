import numpy as np
import pytest
from scipy.stats import t

from spectrawatch_trainer.limits.outliers import gross_limit, outlying


def test_the_gross_limit_is_student_s_prediction_limit():
    values = np.array([1.0, 2, 4, 7, 11])
    assert gross_limit(values, 0.01) == pytest.approx(5 + t.isf(0.01, 4) * np.sqrt(16.5 * 1.2))


def test_normal_values_seldom_have_an_outlier():
    samples = np.random.default_rng(0).normal(size=(2000, 60))
    assert 0.025 < np.mean([outlying(values, 0.05).any() for values in samples]) < 0.1


@pytest.mark.parametrize(("count", "found"), [(1, 1), (5, 5), (10, 0)])
def test_equal_outliers_do_not_hide_each_other_until_they_are_a_kind_of_their_own(count, found):
    values = np.r_[np.full(count, 8.0), np.random.default_rng(0).normal(size=50 - count)]
    assert np.flatnonzero(outlying(values, 0.01)).tolist() == list(range(found))


def test_equal_values_are_no_outliers():
    assert not outlying(np.ones(20), 0.01).any()
