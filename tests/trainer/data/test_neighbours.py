import numpy as np
import pytest

from made_up import good, peak
from spectrawatch_trainer import Consensus
from spectrawatch_trainer.data.neighbours import blocks_of_like_rows


def replicated(samples, times, seed):
    """Each sample has many faint bands of its own, and is measured several times in a row."""
    rng = np.random.default_rng(seed)
    bands = np.array([peak(96, centre, 20) for centre in np.linspace(1120, 1680, 20)])
    own = good(samples, seed=seed) + rng.normal(0, 0.01, (samples, 20)) @ bands
    return np.repeat(own, times, axis=0) + rng.normal(0, 0.003, (samples * times, 96))


@pytest.mark.parametrize(("samples", "times"), [(15, 2), (13, 3), (7, 9)])
def test_no_cut_parts_the_replicates_of_a_sample(samples, times):
    blocks = blocks_of_like_rows(replicated(samples, times, 0))
    assert blocks.max() >= 3
    assert not np.ptp(blocks.reshape(samples, times), axis=1).any()


@pytest.mark.parametrize("rows", [20, 40, 150])
def test_independent_rows_are_seldom_taken_for_like_ones(rows):
    assert sum(blocks_of_like_rows(good(rows, seed=seed)) is not None for seed in range(40)) <= 1


def test_replicates_that_nobody_named_keep_alpha():
    new = replicated(300, 1, 99)
    models = [Consensus().fit(replicated(15, 3, seed)) for seed in range(6)]
    assert np.mean([model.predict(new) == -1 for model in models]) < 0.08
