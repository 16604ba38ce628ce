from pathlib import Path

import numpy as np
import pytest
from sklearn.cross_decomposition import PLSRegression

from made_up import foreign, good, peak, rows, spectrawatch, write_csv
from spectrawatch.cli import main
from spectrawatch.errors import UserError
from spectrawatch_trainer import Dataset, DDSimca, compare, train
from spectrawatch_trainer.comparison.baselines import BASELINES, PlsDa
from spectrawatch_trainer.comparison.ranking import advice
from spectrawatch_trainer.comparison.running import ComparedMethods, Result
from spectrawatch_trainer.comparison.trials import Key
from spectrawatch_trainer.data.splits import Splitter
from spectrawatch_trainer.limits.rates import Rate
from spectrawatch_trainer.methods import METHODS
from spectrawatch_trainer.training.conclusion import Grade
from spectrawatch_trainer.training.recipe import Recipe

CLASSES = ["good"] * 40 + ["near"] * 20 + ["far"] * 20


@pytest.fixture
def data():
    far = good(20, seed=2) + 0.3 * peak(96, 1650)
    return Dataset.of(np.vstack([good(40), foreign(20, height=0.02), far]), classes=CLASSES)


@pytest.fixture
def file(data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return str(write_csv(Path("data.csv"), data.spectra, **{"class": CLASSES}))


def test_the_figures_equal_those_of_a_model_fitted_by_hand_on_the_same_splits(data):
    expected = []
    own = data.classes == "good"
    for held in Splitter(data, "good").masks(3):
        model = DDSimca().fit(data.spectra[own & ~held])
        d, limit = model.distance(data.spectra), model.limit_.accept
        sensitivity, specificity = (d[own & held] <= limit).mean(), (d[~own & held] > limit).mean()
        expected.append(
            {
                Key("sensitivity"): sensitivity,
                Key("training_sensitivity"): (d[own & ~held] <= limit).mean(),
                Key("efficiency"): np.sqrt(sensitivity * specificity),
                Key("specificity", "near"): (d[held & (data.classes == "near")] > limit).mean(),
                Key("auc"): (d[~own & held][:, None] > d[own & held]).mean(),
            }
        )
    result = compare(data, ["uneq", "dd-simca"], 3, reference="good").results[1]
    for key in expected[0]:
        values = [split[key] for split in expected]
        assert result.spread(*key)[:2] == pytest.approx((np.mean(values), np.std(values, ddof=1)))


def test_a_discriminant_takes_a_stranger_for_good_product_where_a_one_class_model_does_not(data):
    one_class, *discriminants = compare(data, ["dd-simca", "lda", "knn"], 2, reference="good").results
    assert one_class.spread("unseen_accepted", "far").mean == 0
    for result in discriminants:
        assert result.spread("specificity", "far").mean == 1
        assert result.spread("unseen_accepted", "far").mean > 0.3


def test_one_method_refusing_leaves_the_others_and_says_why(data):
    refused, fitted = compare(data, ["dd-simca", "som"], 2, reference="good", components=35).results
    assert "no result on 2 of 2 splits: 35 components are too many" in refused.note
    assert refused.spread("sensitivity") is None
    assert len(fitted.splits) == 2
    with pytest.raises(UserError, match="no method could be fitted; dd-simca: 35 components"):
        compare(data, ["dd-simca"], 1, reference="good", components=35)


def test_one_foreign_spectrum_tests_a_one_class_method_but_trains_no_discriminant(data):
    one_class, lda = compare(data.take(np.arange(41)), ["dd-simca", "lda"], 1, reference="good").results
    assert one_class.spread("specificity", "near")
    assert "leaves none to train on" in lda.note


def test_the_baselines_give_the_same_figures_in_other_units(data):
    small = Dataset.of(data.spectra * 1e-7, classes=CLASSES)
    first, second = (compare(each, list(BASELINES), 1, reference="good").results for each in (data, small))
    for a, b in zip(first, second, strict=True):
        assert a.spread("accuracy").mean == pytest.approx(b.spread("accuracy").mean)
        assert a.spread("accuracy").mean > 0.6


def test_pls_da_takes_the_components_that_separate_refits_would(data):
    columns, fold = (data.classes[:, None] == np.unique(data.classes)) * 1.0, np.arange(80) % 3

    def error(components, held):
        pls = PLSRegression(components, scale=False).fit(data.spectra[~held], columns[~held])
        return ((pls.predict(data.spectra[held]) - columns[held]) ** 2).sum()

    errors = [sum(error(a, fold == k) for k in range(3)) for a in range(1, 11)]
    assert PlsDa().fit(data.spectra, data.classes, data.groups).pls_.n_components == np.argmin(errors) + 1


def test_a_tie_among_the_neighbours_goes_to_the_nearest():
    assert BASELINES["knn"]().fit([[3], [2], [1]], ["a", "b", "c"]).predict([[0]]) == ["c"]


def result(method, sensitivity, *specificities, near=None, stated=None):
    """`near` is the specificity for that class, where it differs from the pooled one."""
    splits = [
        {Key("sensitivity"): sensitivity, Key("specificity"): s, Key("efficiency"): np.sqrt(sensitivity * s)}
        | {Key("specificity", "near"): s if near is None else near, Key("specificity", "far"): s}
        for s in specificities
    ]
    return Result(method, splits, [], stated)


def advised(data, *results):
    headline, reasons, grade = advice(ComparedMethods(data, Recipe(), "good", 0.05, 2, list(results), [], ""))
    return headline, " ".join(reasons), grade


def test_the_advice_names_each_more_efficient_method_that_it_passes_over(data):
    som, lda = result("som", 0.8, 1, 1), result("lda", 1, 1, 1)
    uneq, simca = result("uneq", 0.95, 0.7, 0.8), result("simca", 0.95, 0.75, 0.7)
    headline, reasons, _ = advised(data, som, lda, uneq, simca)
    assert headline == "No clear winner; first is uneq"
    assert "Not shown to be worse: simca." in reasons
    assert "passed over: som (rejects too much good product)" in reasons
    assert "passed over: lda (for contrast only" in reasons
    assert advised(data, uneq, result("ocsvm", 0.95, 0.3, 0.4))[0] == "Best method on this data: uneq"
    assert advised(data, som)[0].startswith("No method keeps")


def test_a_class_that_the_first_method_misses_is_in_the_headline(data):
    headline, reasons, grade = advised(data, result("uneq", 1, 0.9, 0.9, near=0), result("som", 1, 0.7, 0.7))
    assert (headline, grade) == ("First is uneq, but it does not detect near", Grade.UNFIT)
    assert "near (100%)" in reasons
    assert "though they do worse overall: som." in reasons


def test_a_method_whose_model_would_break_the_promise_is_not_recommended(data):
    headline, reasons, _ = advised(data, result("uneq", 0.99, 1, 1, stated=Rate(12, 100)))
    assert headline.startswith("No method keeps")
    assert "rejects 12.0% of good product" in reasons


def test_a_rate_that_train_would_call_unconfirmed_is_a_reservation(data):
    assert advised(data, result("uneq", 1, 1, 1, stated=Rate(2, 100)))[2] == Grade.FIT
    _, reasons, grade = advised(data, result("uneq", 1, 1, 1, stated=Rate(0, 10)))
    assert grade == Grade.RESERVED
    assert f"up to {1 - 0.025**0.1:.1%}" in reasons


@pytest.mark.parametrize("rows", [40, 80], ids=["good product alone", "with foreign classes"])
def test_a_rate_that_is_shown_to_exceed_alpha_is_a_reservation(data, rows):
    _, reasons, grade = advised(data.take(np.arange(rows)), result("uneq", 1, 1, 1, stated=Rate(24, 268)))
    assert grade == Grade.RESERVED
    assert "uneq rejects more good product than the 5% promised" in reasons


def test_drift_shows_in_the_splits_as_it_does_in_training():
    # Rows drawn singly would have their neighbours to vouch for them, and next to none would be rejected.
    data = Dataset.of(good(120) + np.outer(np.linspace(0, 1, 120) ** 4, 0.3 * peak(96, 1370)))
    stated = train(data, "uneq", components=4).classes[0].false_rejects
    (compared,) = compare(data, "uneq", components=4).results
    assert compared.false_rejects == stated
    assert 1 - compared.spread("sensitivity").mean > stated.value / 2 > 0.02


def test_a_spectrum_that_training_leaves_out_is_named_and_is_no_false_reject(data):
    data.spectra[3, 50] += 5
    comparison = compare(data, "uneq", 1, reference="good")
    assert "4" not in comparison.data.ids
    assert "since they have a spike: 4." in comparison.notes[0]


def test_without_foreign_rows_there_is_sensitivity_alone_and_invalid_ones_are_named(data):
    data.spectra[40:] = np.nan
    comparison = compare(data, ["dd-simca"], 1, reference="good")
    assert comparison.results[0].spread("specificity") is None
    assert "41, 42" in comparison.notes[0]
    assert "cannot be ranked" in comparison.report()


def test_the_command_runs_every_method_and_prints_nothing_but_csv(file):
    done = spectrawatch("compare", file, "--reference", "good", "--repeats", 1, "--format", "csv")
    table = rows(done.stdout)
    assert [row["method"] for row in table] == [*METHODS, *BASELINES]
    for row in table:
        assert (row["splits"], row["note"]) == ("1", "")
        assert float(row["specificity:far"]) > 0.5
        assert float(row["microseconds"]) > 0
    assert f"Report: {Path('comparison/report.html')}" in done.stderr


def test_the_report_overwrites_nothing(file, capsys):
    Path("comparison").mkdir()
    Path("comparison/report.html").write_text("mine")
    words = ["compare", file, "--reference", "good", "--repeats", "1", "--methods", "UNEQ"]
    assert main(words) == 0
    assert str(Path("comparison-2/report.html")) in capsys.readouterr().out
    assert "Method comparison" in Path("comparison-2/report.html").read_text(encoding="utf-8")
    assert main([*words, "--out", "comparison"]) == 1
    assert main([*words, "--no-report"]) == 0
    assert Path("comparison/report.html").read_text() == "mine"
    assert not Path("comparison-3").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "name the good class with --reference"),
        ("--reference best", "there is no class 'best'"),
        ("--reference good --methods svm", "there is no method 'svm'"),
        ("--reference good --repeats 0", "--repeats must be from 1"),
        ("--reference good --preprocess snw", "no preprocessing step 'snw'"),
    ],
)
def test_a_mistake_gets_its_cause(file, capsys, options, message):
    assert main(["compare", file, *options.split()]) == 1
    assert message in capsys.readouterr().err


def test_a_recipe_for_a_trajectory_is_not_compared_as_if_it_had_no_ages():
    with pytest.raises(UserError, match="batch's age"):
        compare(good(30), "uneq", recipe=Recipe(trajectory=True))
