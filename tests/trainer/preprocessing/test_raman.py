import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import median_filter

from made_up import axis, foreign, good, peak
from spectrawatch_trainer import Dataset, train
from spectrawatch_trainer.preprocessing.raman import Baseline, Despike, _running_median


@given(st.integers(5, 40), st.integers(0, 1000))
def test_the_running_median_is_scipy_s(points, seed):
    x = np.random.default_rng(seed).integers(0, 6, (3, points)).astype(float)
    assert (_running_median(x) == median_filter(x, (1, 5)))[:, 2:-2].all()


@pytest.mark.parametrize("points", [[0], [30], [47, 48], [94, 95]])
def test_a_spike_is_removed_and_a_sharp_line_of_the_reference_stays(points):
    line = 2 * (np.arange(96) == 70)
    clean = good(10, seed=1) + line
    spiked = clean + 5 * np.isin(np.arange(96), points)
    assert Despike().fit(good(50) + line).transform(spiked) == pytest.approx(clean, abs=0.025)


def test_with_despike_a_spike_neither_fails_good_product_nor_hides_bad():
    model = train(Dataset.of(good(100), axis(96)), preprocess="despike", report=False).model
    spikes = 3 * np.eye(96)[np.random.default_rng(0).integers(0, 96, 200)]
    assert np.mean([v.verdict == "accept" for v in model.score(good(200, seed=1) + spikes)]) > 0.85
    assert {v.verdict for v in model.score(foreign(200) + spikes)} == {"reject"}


@pytest.mark.parametrize("strength", [0, 5, 50])
def test_the_baseline_step_leaves_the_lines_whatever_the_fluorescence(strength):
    lines = (peak(500, 1300, 8) + 0.5 * peak(500, 1600, 10) + 0.8 * peak(500, 1750, 6))[None]
    corrected = Baseline().fit_transform(lines + strength * peak(500, 1200, 700))
    assert corrected == pytest.approx(lines, abs=0.05)
