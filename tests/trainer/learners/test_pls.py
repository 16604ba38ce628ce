import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from spectrawatch_trainer.learners.pls import fit_pls


@given(st.integers(0, 1000), st.integers(1, 4), st.integers(-9, 9))
def test_components_stop_before_the_rank_and_have_uncorrelated_scores_in_any_unit(seed, rank, exponent):
    rng = np.random.default_rng(seed)
    rows = rng.integers(0, 3, (10, rank)) @ rng.integers(0, 2, (rank, 6)) * 10.0**exponent
    pls = fit_pls(rows, rng.integers(1, 5, 10) * 1.0, 7)
    scores = pls.project(rows)[0]
    assert len(pls) < rank
    assert np.allclose(scores.T @ scores / 9, np.eye(len(pls)), atol=1e-6)
