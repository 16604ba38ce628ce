import numpy as np
import pytest
from scipy.stats import chi2

from made_up import axis, foreign, good, peak
from spectrawatch_trainer import Dataset, train


@pytest.fixture(scope="module")
def model():
    return train(Dataset.of(good(100), axis(96)), "dd-simca", preprocess="msc", report=False).model


@pytest.fixture(scope="module")
def several():
    spectra = np.vstack([good(40), good(40, seed=2), foreign(40)])
    data = Dataset.of(spectra, classes=["a"] * 40 + ["twin"] * 40 + ["b"] * 40)
    return train(data, "dd-simca", each_class=True, components=4, report=False).model


def test_no_row_changes_another_s_verdict(model):
    spectra = np.vstack([good(150, seed=3), 1e6 * foreign(3), np.full((1, 96), np.nan)])
    together = model.score(spectra)
    alone = [model.score(row[None])[0] for row in spectra]
    assert [v.verdict for v in together] == [v.verdict for v in alone]
    assert [v.ratio for v in together[:-1]] == pytest.approx([v.ratio for v in alone[:-1]], rel=1e-4)


@pytest.mark.parametrize(
    ("spectrum", "reason"),
    [
        (np.r_[np.nan, np.arange(95)], "non_finite"),
        (np.r_[np.arange(95), -np.inf], "non_finite"),
        (np.r_[1e39, np.arange(95)], "non_finite"),
        (np.zeros(96), "flat"),
        (np.full(96, 65535.0), "flat"),
        (np.arange(95.0), "wrong_length"),
    ],
)
def test_bad_data_is_invalid_with_a_reason_and_no_ratio(model, spectrum, reason):
    (verdict,) = model.score(spectrum[None])
    assert (verdict.verdict, verdict.reason, verdict.ratio, verdict.model) == (
        "invalid",
        reason,
        None,
        model.id,
    )


def test_reflectance_is_converted_if_the_recipe_says_so_and_otherwise_never_accepted():
    reflectance, new = 10 ** -good(60), 10 ** -good(50, seed=7)
    converting = train(reflectance, preprocess="absorbance", report=False).model
    assert np.mean([v.verdict == "accept" for v in converting.score(new)]) > 0.8
    assert converting.score(-new[:1])[0].reason == "unscorable"
    assert {v.verdict for v in train(good(60), report=False).model.score(new)} == {"reject"}


def test_p_values_from_the_table_are_the_published_distribution_s():
    training = train(good(60), "dd-simca", limits="training", components=3, report=False)
    degrees = training.classes[0].estimator.full_distance_.degrees
    for verdict in training.model.score(good(50, seed=8)):
        assert verdict.p_value == pytest.approx(chi2.sf(verdict.outputs["f"], degrees), rel=0.01)
        assert (verdict.verdict == "accept") == (verdict.ratio <= 1) == (verdict.p_value >= 0.05)


def test_classes_lists_none_one_or_several(several):
    spectra = np.array([good(50).mean(0), foreign(50).mean(0), good(1)[0] + peak(96, 1100)])
    verdicts = several.score(spectra)
    assert [sorted(v.classes) for v in verdicts] == [["a", "twin"], ["b"], []]
    assert [v.verdict for v in verdicts] == ["accept", "accept", "reject"]


def test_the_product_names_the_class_that_must_accept(several):
    spectrum = foreign(50).mean(0)[None]
    (verdict,) = several.score(spectrum, "a")
    assert (verdict.verdict, verdict.product, verdict.classes) == ("reject", "a", ["b"])
    assert several.score(spectrum, "c")[0].reason == "unknown_product"
