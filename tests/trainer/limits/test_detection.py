import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import brentq
from scipy.stats import chi2, ncx2

from made_up import axis
from spectrawatch.axis import Axis
from spectrawatch.model.replacement import bluntness
from spectrawatch_trainer.limits.detection import band, band_detection, detection_limit, smallest_size

AXIS = Axis(tuple(axis(64)))
MEAN = np.sin(np.linspace(0, 3, 64))


def noisy(n, sd=0.01):
    return MEAN + np.random.default_rng(0).normal(0, sd, (n, 64))


def squares(spectra):
    return ((spectra - MEAN) ** 2).sum(axis=1)


def test_a_detection_limit_agrees_with_the_non_central_chi_square():
    good, limit = noisy(4000), chi2.isf(0.05, 64)
    fault = band(good, AXIS, 30)
    energy = ((fault.spectra(1) - good)[0] ** 2).sum()
    expected = 0.01 * np.sqrt(brentq(lambda shift: ncx2.sf(limit, 64, shift) - 0.95, 1, 500) / energy)
    assert detection_limit(squares, limit * 1e-4, fault) == pytest.approx(expected, rel=0.07)


@given(st.lists(st.floats(1e-4, 3), min_size=100, max_size=100))
def test_the_size_found_detects_96_of_100_cases_and_a_smaller_one_does_not(thresholds):
    thresholds = np.array(thresholds)
    size, needed = smallest_size(lambda size, rows: thresholds[rows] <= size, 100, 2), np.sort(thresholds)[95]
    assert size is None if needed > 2 else needed <= size <= 1.06 * needed


def test_bluntness_follows_the_noise_and_not_the_unit_or_the_direction_of_the_axis():
    def detection(sd, unit=1, axis=AXIS):
        limit = chi2.isf(0.05, 64) * sd**2
        return band_detection(lambda spectra: squares(spectra / unit), limit, unit * noisy(100, sd), axis)

    old, falling = detection(0.01), Axis(AXIS.values[::-1])
    assert bluntness(detection(0.03), old, AXIS, AXIS) == pytest.approx(3, rel=0.06)
    assert bluntness(detection(0.01, 1000, falling), old, falling, AXIS) == pytest.approx(1, rel=0.06)
    assert bluntness(old, old, Axis(tuple(range(64))), AXIS) is None
