import numpy as np
import pytest
from scipy.interpolate import CubicSpline

from made_up import axis, foreign, good, peak
from spectrawatch.model import Model


@pytest.fixture(scope="module", params=["consensus", "dd-simca"])
def knows_wet(request, train):
    spectra = np.vstack([good(150), good(10, seed=1) + 0.1 * peak(96, 1930, 30)])
    names = ["good"] * 150 + ["wet"] * 10
    return Model.open(train(spectra, "--reference", "good", "--method", request.param, **{"class": names}))


def causes(model, spectra):
    assert {verdict.verdict for verdict in model.score(spectra)} == {"reject"}
    return {model.cause(spectrum[None]).name for spectrum in spectra}


@pytest.mark.parametrize("shift", [-25, -6, 12])
def test_a_shifted_axis_is_named_with_its_size(knows_wet, shift):
    spectra = CubicSpline(axis(96), good(10, seed=2), axis=1)(np.clip(axis(96) + shift, 1000, 2000))
    assert causes(knows_wet, spectra) == {"axis_shift"}
    assert float(knows_wet.cause(spectra).words.split()[-1]) == pytest.approx(abs(shift), rel=0.15)


def test_noise_is_named_unless_the_product_is_far_out_too(knows_wet):
    noise = np.random.default_rng(0).normal(0, 0.015, (10, 96))
    assert causes(knows_wet, good(10, seed=2) + noise) == {"noise"}
    assert causes(knows_wet, foreign(10, height=1) + noise) == {"product"}


@pytest.mark.parametrize("height", [0.07, 0.1, 1])
def test_a_known_fault_is_recognised_when_weaker_or_stronger(knows_wet, height):
    spectra = good(10, seed=3) + height * peak(96, 1930, 30)
    assert causes(knows_wet, spectra) == {"wet"}
    assert knows_wet.cause(spectra).words == "looks like: wet"


@pytest.mark.parametrize(("centre", "height"), [(1370, 0.1), (1860, 0.1), (1930, -0.1)])
def test_another_fault_is_neither_the_known_one_nor_the_instrument_s(knows_wet, centre, height):
    assert causes(knows_wet, good(10, seed=4) + height * peak(96, centre, 30)) == {"product"}
