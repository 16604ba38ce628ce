import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from made_up import axis, foreign, good, peak
from spectrawatch.axis import Axis, align
from spectrawatch.model import Model


@pytest.fixture(scope="module")
def opened(model):
    return Model.open(model)


def reasons(model, spectra):
    return {verdict.reason or verdict.verdict for verdict in model.score(spectra)}


@given(st.integers(0, 94), st.integers(1, 2), st.floats(0.5, 1000), st.sampled_from([1, -1]))
def test_a_spike_of_one_or_two_points_is_invalid_and_located(opened, point, width, height, sign):
    spectrum = good(1, seed=point)
    spectrum[0, point : point + width] += sign * height * np.array([1, 0.7])[:width]
    (verdict,) = opened.score(spectrum)
    assert (verdict.verdict, verdict.reason, verdict.ratio) == ("invalid", "spike", None)
    assert float(verdict.detail.split()[-1]) == pytest.approx(axis(96)[point], abs=22)


@pytest.mark.parametrize("width", [11, 20, 50])
def test_a_new_band_however_narrow_is_a_matter_of_the_product(opened, width):
    bands = np.array([peak(96, centre, width) for centre in np.linspace(1100, 1900, 50)])
    assert reasons(opened, good(50) + 2 * bands) == {"reject"}


def test_a_spike_that_is_not_why_the_spectrum_is_rejected_does_not_excuse_the_product(opened):
    assert reasons(opened, foreign(20, height=1) + 0.15 * np.eye(96)[70:90]) == {"reject"}


def test_a_clipped_top_is_invalid_also_after_interpolation(opened):
    assert reasons(opened, np.minimum(good(20), 1.1)) == {"clipped"}
    finer = align(np.minimum(good(20, 400), 1.0), Axis(axis(400)), opened.axis)
    assert reasons(opened, finer) == {"clipped"}


def test_the_rounding_and_the_sharp_lines_of_the_reference_are_no_fault(train):
    def line(n, seed):
        heights = np.random.default_rng(seed).uniform(0.2, 0.4, (n, 1))
        return (good(n, seed=seed) + heights * (np.arange(96) == 5)).round(2)

    assert reasons(Model.open(train(line(100, 0))), line(2000, 1)) == {"accept", "reject"}


def test_what_happens_in_a_range_that_is_cut_out_is_no_fault(train):
    model = Model.open(train(good(100), "--preprocess", "cut:1000:1550:1700:2000"))
    spectra = foreign(20)
    spectra[:, 56:62], spectra[:, 64] = 9, 5
    assert reasons(model, spectra) == {"reject"}


@pytest.mark.parametrize("width", [150, 400])
def test_the_rounded_top_of_another_product_s_broad_band_is_not_clipped(train, width):
    model = Model.open(train((good(100) + 2 * peak(96, 1100, 20)).round(2)))
    broad = np.linspace(0.5, 2, 50)[:, None] * peak(96, 1500, width)
    assert reasons(model, broad.round(2)) == {"reject"}
    assert reasons(model, np.minimum(broad, 0.8 * broad.max(axis=1, keepdims=True)).round(2)) == {"clipped"}
