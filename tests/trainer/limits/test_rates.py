import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from spectrawatch_trainer.limits.rates import Rate


@given(st.lists(st.booleans(), min_size=1, max_size=60))
def test_the_interval_of_independent_spectra_is_scipys_exact_one(wrong):
    rate = Rate.of(np.array(wrong), np.arange(len(wrong)))
    assert rate.interval == pytest.approx(tuple(binomtest(sum(wrong), len(wrong)).proportion_ci()), abs=1e-9)


def test_replicates_that_always_agree_count_about_once():
    wrong = np.arange(100) < 10
    repeated = Rate.of(wrong.repeat(5), np.arange(100).repeat(5))
    assert (repeated.count, repeated.total) == (50, 500)
    assert repeated.interval == pytest.approx(Rate(10, 100).interval, abs=0.001)


def test_the_interval_holds_the_true_rate_where_batches_differ():
    rng, batch = np.random.default_rng(0), np.arange(20).repeat(20)
    rates = [Rate.of(rng.random(400) < rng.beta(0.6, 2.4, 20)[batch], batch) for _ in range(400)]

    def covered(rates):
        return np.mean([rate.interval[0] <= 0.2 <= rate.interval[1] for rate in rates])

    assert covered(rates) > 0.9
    assert covered([Rate(rate.count, rate.total) for rate in rates]) < 0.7
