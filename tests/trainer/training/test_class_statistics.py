from pathlib import Path

import numpy as np
import pytest
from sklearn.decomposition import PCA

from made_up import axis, foreign, good
from spectrawatch.axis import Axis
from spectrawatch_trainer import ClassStatistics, Dataset, train
from spectrawatch_trainer.terminal.train_output import summary

AXIS = Axis(tuple(axis(96)))


def test_the_figures_equal_a_calculation_with_scikit_learns_pca():
    rows, components = {"a": good(30), "b": foreign(20)}, {"a": 3, "b": 2}

    def v(model, name):
        pca = PCA(components[model], svd_solver="full").fit(rows[model])
        residuals = rows[name] - pca.inverse_transform(pca.transform(rows[name]))
        return (residuals**2).sum(axis=0) / (len(residuals) - (components[model] + 1) * (model == name))

    statistics = ClassStatistics(rows, AXIS, components=components)
    across, within = v("a", "b") + v("b", "a"), v("a", "a") + v("b", "b")
    assert statistics.modelling_power("a") == pytest.approx(1 - v("a", "a") ** 0.5 / rows["a"].std(0, ddof=1))
    assert statistics.discrimination_power("a", "b") == pytest.approx(np.sqrt(across / within))
    assert statistics.distance("b", "a") == pytest.approx(np.sqrt(across.sum() / within.sum()))


def test_twins_lie_at_one_and_a_new_band_is_where_classes_differ_also_after_a_cut():
    rows = {"a": good(200), "odd": foreign(200), "twin": good(200, seed=2)}
    statistics = ClassStatistics(rows, AXIS, "cut:1200:1800")
    assert statistics.pairs()[0] == ("a", "twin")
    assert statistics.distance("a", "twin") == pytest.approx(1, abs=0.1)
    assert statistics.distance("a", "odd") > 3
    assert statistics.axis.values[statistics.discrimination_power("a", "odd").argmax()] == pytest.approx(
        1370, abs=11
    )


def test_a_constant_point_has_no_power_rather_than_nan():
    rows = {"a": good(20), "b": foreign(20)}
    for each in rows.values():
        each[:, 0] = 1
    statistics = ClassStatistics(rows, AXIS)
    assert statistics.modelling_power("a")[0] == pytest.approx(0, abs=1e-3)
    assert statistics.discrimination_power("a", "b")[0] == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize("method", ["consensus", "dd-simca"])
def test_the_summary_of_several_classes_gives_all_three_figures(method):
    data = Dataset.of(np.vstack([good(30), foreign(30)]), AXIS, classes=["a"] * 30 + ["b"] * 30)
    training = train(data, method, each_class=True)
    text = "\n".join(summary(training, Path("model")))
    assert (
        f"a and b: {training.class_statistics.distance('a', 'b'):.2f}; highest discrimination power" in text
    )
    assert f"a: mean {training.class_statistics.modelling_power('a').mean():.2f}" in text
