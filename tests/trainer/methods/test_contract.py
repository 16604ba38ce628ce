"""What every method promises, whatever is inside it."""

import doctest
import inspect
from functools import cache

import numpy as np
import pytest
from chemotools.datasets import load_coffee
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace
from sklearn.utils.estimator_checks import check_estimator

from made_up import axis, foreign, good, peak, write_csv
from spectrawatch.alarms.quality_rule import QualityChart, QualitySettings
from spectrawatch.cli import main
from spectrawatch.errors import UserError
from spectrawatch.model import Model
from spectrawatch_trainer import Dataset, read, train
from spectrawatch_trainer.methods import METHODS, method_class

pytestmark = pytest.mark.parametrize("method", METHODS)

POINTS = 96
REFERENCE = good(80)
# From well inside the class to well outside it.
NEW = np.vstack([good(40, seed=3), foreign(40, height=np.geomspace(0.003, 0.3, 40)[:, None])])
# No promise depends on how long a network trains.
QUICK = {"oc-cnn": {"epochs": 5}, "som": {"epochs": 20}}


def estimator(method, **parameters):
    return method_class(method)(**QUICK.get(method, {}), **parameters)


def trained(method, spectra=REFERENCE, groups=None, **parameters):
    data = Dataset.of(spectra, np.linspace(1000, 2000, spectra.shape[1]), groups=groups)
    return train(data, estimator(method, **parameters), report=False).classes[0]


usual = cache(trained)


def ratios(model, spectra):
    """Infinite for an invalid spectrum."""
    return np.array([verdict.ratio or np.inf for verdict in model.score(spectra)])


def fitted_ratios(fitted, spectra):
    return fitted.distance(spectra) / fitted.limit_.accept


def raises_the_alarm(model, verdicts):
    chart = QualityChart(QualitySettings(), model)
    return any(map(chart.update, verdicts))


def gross(spectra):
    """Kinds of spectrum that nobody would take for `spectra`."""
    rng, size, points = np.random.default_rng(0), np.ptp(spectra.mean(axis=0)), spectra.shape[1]
    return {
        "five times too intense": 5 * spectra,
        "a thousand times too intense": 1000 * spectra,
        "upside down": -spectra,
        "a band as high as all others": spectra + 3 * size * peak(points, 1370),
        "noise": spectra + rng.normal(0, 3 * size, spectra.shape),
    }


@pytest.mark.filterwarnings("ignore:fit ignores y")
def test_it_is_a_scikit_learn_estimator(method):
    check_estimator(estimator(method), on_skip=None)


def test_groups_given_as_y_are_not_dropped_in_silence(method):
    with pytest.warns(UserWarning, match="groups="):
        estimator(method).fit(REFERENCE[:20], np.arange(20) // 2)


def test_recalibrating_gives_a_copy_whose_limit_suits_the_new_spectra(method):
    fitted, run = usual(method).estimator, good(200, seed=5)
    before, copy = fitted.limit_, fitted.recalibrated(run)
    assert fitted.limit_ is before
    assert copy.limit_.accept != before.accept
    assert np.array_equal(copy.statistics(run), fitted.statistics(run))
    assert 0.01 < (copy.predict(run) == -1).mean() < 0.1


def test_the_example_in_its_docstring_runs(method):
    kind = method_class(method)
    (example,) = doctest.DocTestFinder(recurse=False).find(kind, globs=dict(vars(inspect.getmodule(kind))))
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted
    assert not failed


@pytest.mark.parametrize("limits", ["held-out", "percentile", "training"])
def test_the_graph_equals_python(method, limits):
    one = usual(method, limits=limits)
    expected = fitted_ratios(one.estimator, NEW)
    assert expected.min() < 1 < expected.max()
    assert ratios(one.model, NEW) == pytest.approx(expected, rel=1e-4, abs=1e-4)
    contributions = one.estimator.contributions(NEW[-5:])
    assert one.bundle.contributions(NEW[-5:]) == pytest.approx(
        contributions, abs=2e-3 * abs(contributions).max()
    )


@settings(max_examples=10)
@given(rows=st.lists(st.integers(0, len(NEW) - 1), min_size=1, max_size=200))
@pytest.mark.parametrize("preprocess", [None, "msc,autoscale"])
def test_a_result_is_the_same_alone_in_a_batch_and_in_any_order(method, preprocess, rows):
    one = usual(method, preprocess=preprocess)
    for score in (lambda x: ratios(one.model, x), one.estimator.distance):
        together = score(NEW)
        assert score(NEW[rows]) == pytest.approx(together[rows], rel=1e-4)
        assert score(NEW[rows[:1]]) == pytest.approx(together[rows[:1]], rel=1e-4)


@pytest.mark.parametrize("factor", [1e-12, 37, 1e12])
def test_other_units_give_the_same_verdicts(method, factor):
    expected = ratios(usual(method).model, NEW)
    found = ratios(trained(method, factor * REFERENCE).model, factor * NEW)
    assert found == pytest.approx(expected, rel=1e-3)
    assert np.array_equal(found <= 1, expected <= 1)


def test_a_second_fit_gives_the_same_bytes_and_leaves_the_data_alone(method):
    spectra = REFERENCE.copy()
    assert trained(method, spectra).files == usual(method).files
    assert np.array_equal(spectra, REFERENCE)


@pytest.mark.parametrize("limits", ["held-out", "percentile"])
def test_about_alpha_of_new_good_spectra_are_rejected(method, limits):
    fitted = estimator(method, limits=limits).fit(good(300))
    assert 0.015 < (fitted.predict(good(3000, seed=9)) == -1).mean() < 0.085


@pytest.mark.parametrize("limits", ["held-out", "percentile", "training"])
def test_a_gross_outlier_is_rejected_and_raises_the_alarm(method, limits):
    one = usual(method, limits=limits)
    assert not raises_the_alarm(one.model, one.model.score(NEW[:40]))
    for kind, spectra in gross(NEW[:5]).items():
        verdicts = one.model.score(spectra)
        assert all(v.verdict == "reject" and v.ratio > 1 and v.outlier for v in verdicts), kind
        assert raises_the_alarm(one.model, verdicts), kind
        assert (one.estimator.predict(spectra) == -1).all(), kind


@cache
def real(path):
    return read([path])


@pytest.mark.parametrize(
    ("name", "label"),
    [("oregano_nir", "Oregano"), ("tablets_dyrby_nir", "A"), ("olive_oil_ftir", "Italy")],
)
def test_a_gross_outlier_is_rejected_and_raises_the_alarm_on_real_sets(method, shared, name, label):
    data = real(shared / f"data/sets/{name}.csv")
    own = data.take(data.classes == label)
    model = trained(method, own.spectra, own.groups).model
    for kind, spectra in gross(own.spectra[:10]).items():
        verdicts = model.score(spectra)
        assert {v.verdict for v in verdicts} == {"reject"}, kind
        assert raises_the_alarm(model, verdicts), kind


def test_a_distance_exactly_at_the_limit_is_accepted(method, monkeypatch):
    one, spectrum = usual(method), NEW[50:51]
    limit = type(one.estimator.limit_)
    monkeypatch.setattr(one.estimator, "limit_", limit(one.estimator.distance(spectrum)[0], 0, None, None))
    assert one.estimator.predict(spectrum) == [1]
    limits = type(one.bundle.file.limits)("held-out", 0.05, float(one.bundle.graph(spectrum)[0][0]), 1e300)
    monkeypatch.setattr(one.bundle, "file", replace(one.bundle.file, limits=limits))
    (verdict,) = one.model.score(spectrum)
    assert (verdict.verdict, verdict.ratio) == ("accept", 1)


def test_a_broken_spectrum_is_never_accepted_and_spoils_no_other(method):
    one, spectra = usual(method), NEW[:6].copy()
    spectra[1, 7], spectra[2, 7], spectra[3], spectra[4] = np.nan, np.inf, 0.5, 1e37 * spectra[4]
    verdicts = one.model.score(spectra)
    assert [v.verdict for v in verdicts[1:4]] == ["invalid"] * 3
    assert verdicts[4].verdict != "accept"
    assert [v.ratio for v in verdicts[::5]] == pytest.approx(ratios(one.model, spectra[::5]), rel=1e-4)
    with pytest.raises(ValueError, match="NaN"):
        one.estimator.predict(spectra[:2])


def test_reflectance_is_never_accepted_as_absorbance_unless_it_is_converted(method):
    assert ratios(usual(method).model, 10 ** -NEW[:40]).min() > 1
    converting = trained(method, 10**-REFERENCE, preprocess="absorbance,msc,autoscale")
    expected = ratios(usual(method, preprocess="msc,autoscale").model, NEW)
    assert ratios(converting.model, 10**-NEW) == pytest.approx(expected, rel=1e-2)


@pytest.mark.parametrize(("height", "direction"), [(0.3, "higher"), (-0.3, "lower")])
def test_a_new_band_is_named(method, height, direction):
    first, *_ = usual(method).model.explain(foreign(4, height=height))
    assert axis(POINTS)[first.first] <= 1370 <= axis(POINTS)[first.last]
    assert first.last - first.first < POINTS / 5
    assert first.direction == direction


@pytest.mark.parametrize("groups", [None, ["one"] * 15, ["a"] * 8 + ["b"] * 7, ["a"] * 10 + list("bcdef")])
def test_fifteen_rows_train_at_the_defaults(method, groups, tmp_path, capsys):
    spectra = load_coffee()[0].to_numpy()[:15, ::8]
    table = write_csv(tmp_path / "few.csv", spectra, **({"group": groups} if groups else {}))
    assert main(["train", str(table), "--method", method, "--out", str(tmp_path / "m"), "--no-report"]) == 0
    assert "too few to confirm a reject rate" in "".join(capsys.readouterr())
    model = Model.open(tmp_path / "m")
    assert np.median(ratios(model, spectra)) < 1 < ratios(model, 5 * spectra).min()


@pytest.mark.parametrize(
    ("spectra", "message"),
    [
        (good(7), "at least 8 different reference spectra, and there are 7"),
        (np.tile(good(3), (10, 1)), "at least 8 different reference spectra, and there are 3"),
        (good(1) + np.arange(20)[:, None], "all the same after preprocessing"),
    ],
    ids=["few", "copies", "offsets"],
)
def test_too_little_to_learn_from_is_refused(method, spectra, message):
    with pytest.raises(UserError, match=message):
        trained(method, spectra, preprocess="snv")


def test_too_many_components_are_refused(method):
    expected = "at most [1-5] are possible" if hasattr(estimator(method), "components") else "no parameter"
    with pytest.raises(UserError, match=expected):
        train(good(8), method, components=10)


@pytest.mark.parametrize(
    "order", [np.arange(200), np.random.default_rng(0).permutation(200)], ids=["last", "mixed"]
)
def test_a_second_kind_of_good_product_gets_no_more_than_its_share_of_rejects(method, order):
    second = 0.2 * peak(POINTS, 1500, 40) + 0.03 * peak(POINTS, 1900, 30)
    one = trained(method, (good(200) + second * (np.arange(200) >= 160)[:, None])[order])
    assert "2 separate kinds" in " ".join(one.notes)
    for spectra in (good(1000, seed=9), good(1000, seed=9) + second):
        assert (ratios(one.model, spectra) > 1).mean() < 0.13
    assert ratios(one.model, foreign(20, height=0.3) + second).min() > 1


@pytest.mark.parametrize("set_point", [0, 5])
def test_no_verdict_depends_on_the_unit_of_another_column(method, set_point):
    rng = np.random.default_rng(0)
    rows = 12 + rng.normal(size=(160, 2)) @ rng.normal(size=(2, 6)) + rng.normal(0, 0.2, (160, 6))
    rows[:, 2], rows[140:, 2] = set_point, set_point + 1
    found = []
    for units in (np.ones(6), np.array([1e3, 1e-12, 1, 1e6, 1e3, 1e3])):
        data = Dataset.of(rows[:100] * units, list("abcdef"))
        found.append(ratios(train(data, estimator(method), report=False).model, rows[100:] * units))
    assert found[1] == pytest.approx(found[0], rel=1e-2)
    assert np.median(found[0][:40]) < 1 < found[0][40:].min()


def test_near_copies_of_rows_do_not_tighten_the_limit(method):
    fitted = estimator(method).fit(np.vstack([good(60).round(digits) for digits in (4, 6, 6, 9)]))
    assert (fitted.predict(good(1000, seed=9)) == -1).mean() < 0.12
    assert (fitted.predict(foreign(20, height=0.3)) == -1).all()


@pytest.mark.parametrize("preprocess", [None, "autoscale"])
def test_constant_columns_are_harmless_until_they_move(method, preprocess):
    def saturated(spectra, level=0.7):
        return np.hstack([np.full((len(spectra), 12), level), spectra, np.zeros((len(spectra), 12))])

    model = trained(method, saturated(REFERENCE), preprocess=preprocess).model
    assert (ratios(model, saturated(good(300, seed=9))) > 1).mean() < 0.12
    assert ratios(model, saturated(foreign(20, height=0.3))).min() > 1
    assert ratios(model, saturated(NEW[:20], level=2)).min() > 1


@pytest.mark.parametrize("ways", [1, 2])
def test_spectra_without_noise_give_a_working_model_or_a_refusal(method, ways):
    shapes = np.array([peak(POINTS, 1250, 60), peak(POINTS, 1700, 60)])[:ways]
    spectra = good(1) + np.random.default_rng(0).normal(0, 0.05, (260, ways)) @ shapes
    try:
        model = trained(method, spectra[:60]).model
    except UserError as error:
        assert "use measured spectra, with their noise" in str(error)  # noqa: PT017
    else:
        assert (ratios(model, spectra[60:]) > 1).mean() < 0.15
        assert ratios(model, spectra[60:] + 0.5 * peak(POINTS, 1450)).min() > 1
