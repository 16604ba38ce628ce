import numpy as np
import pytest

from made_up import foreign, good
from spectrawatch_trainer import Dataset, train
from spectrawatch_trainer.report.class_figures import ClassFigures, extremes, extremes_tolerance
from spectrawatch_trainer.training.conclusion import Grade, conclude


def trained(own, others, method="consensus", **settings):
    data = Dataset.of(np.vstack([own, others]), classes=["good"] * len(own) + ["fake"] * len(others))
    return train(data, method, reference="good", **settings).classes[0]


def with_outlier():
    return np.vstack([good(100), foreign(1, height=0.1)])


@pytest.mark.parametrize(
    ("own", "others", "grade", "words"),
    [
        (good(100), foreign(30), Grade.FIT, ""),
        (good(100), foreign(0), Grade.RESERVED, "No wrong or faulty product"),
        (good(100), foreign(3), Grade.RESERVED, "that it catches fake (3)"),
        (good(15), foreign(30), Grade.RESERVED, "not confirmed"),
        (with_outlier(), foreign(30), Grade.RESERVED, "need checking: 101"),
        (
            good(100),
            np.vstack([foreign(20), good(10, seed=3)]),
            Grade.RESERVED,
            "accepts some spectra of fake",
        ),
        (good(100), good(30, seed=3), Grade.UNFIT, "accepts most spectra of fake"),
    ],
)
def test_the_grade_follows_the_evidence(own, others, grade, words):
    conclusion = conclude(trained(own, others))
    assert conclusion.grade == grade
    assert words in " ".join(text for _, text in conclusion.findings)


def test_an_overfitted_published_limit_is_not_fit_for_use_and_the_extreme_plot_shows_it():
    overfitted = trained(good(30), foreign(30), "dd-simca", limits="training", components=12)
    grade, text = conclude(overfitted).findings[0]
    assert grade == Grade.UNFIT
    assert "more than the 5% promised" in text
    alpha = np.array([0.05])
    assert extremes(ClassFigures(overfitted).held_out_p(), alpha) == overfitted.false_rejects.value
    # The band of the extreme plot is i +- 2 sqrt(i (1 - i/m)) rows.
    assert 100 * extremes_tolerance(100, alpha) == pytest.approx(2 * np.sqrt(5 * 0.95))


@pytest.mark.parametrize("limits", ["held-out", "percentile", "training"])
def test_the_points_drawn_beyond_the_limit_are_those_counted_as_rejected(limits):
    model = trained(good(60), foreign(0), "dd-simca", limits=limits, alpha=0.2)
    assert model.validation.rejected.any()
    assert np.array_equal(ClassFigures(model).held_out_ratios > 1, model.validation.rejected)
