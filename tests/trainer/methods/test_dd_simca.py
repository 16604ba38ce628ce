import numpy as np
import pandas as pd
import pytest
from ddsimca import ddsimca
from prcv.methods import pcvpca
from sklearn.datasets import load_iris

from made_up import foreign, good, rows, spectrawatch
from spectrawatch.errors import UserError
from spectrawatch_trainer import DDSimca


@pytest.mark.parametrize("estimates", ["classic", "robust"])
@pytest.mark.parametrize(("n", "points"), [(40, 96), (150, 30), (450, 420)])
def test_distances_and_limits_agree_with_ddsimca(estimates, n, points):
    train, new = 1000 * good(n, points), 1000 * np.vstack([good(10, points, 5), foreign(10, points)])
    table = pd.DataFrame(train)
    table.insert(0, "class", "own")
    theirs = ddsimca(table, 3).predict(pd.DataFrame(new), lim_type=estimates)
    ours = DDSimca(components=3, limits="training", estimates=estimates).fit(train)
    _, h, q, f = ours.results(new)
    assert h == pytest.approx(theirs.H[:, -1], rel=1e-6)
    assert q == pytest.approx(theirs.Q[:, -1], rel=1e-6)
    assert f == pytest.approx(theirs.F[:, -1], rel=1e-6)
    assert ours.limit_.accept == pytest.approx(theirs.outcomes["eCrit"].iloc[-1], rel=1e-6)
    assert ours.limit_.outlier == pytest.approx(theirs.outcomes["oCrit"].iloc[-1], rel=1e-6)


@pytest.mark.parametrize(
    ("estimates", "f", "limits", "accepted", "beta"),
    [
        ("classic", 7.596941, (9.487729, 21.993846), (49, 6), 0.153608),
        ("robust", 5.129770, (7.814728, 19.645796), (50, 7), 0.200938),
    ],
)
def test_iris_gives_the_independently_computed_values(estimates, f, limits, accepted, beta):
    own, other = np.split(load_iris().data[50:], 2)
    model = DDSimca(components=2, limits="training", estimates=estimates).fit(own)
    assert model.distance(own[:1])[0] == pytest.approx(f, abs=1e-6)
    assert (model.limit_.accept, model.limit_.outlier) == pytest.approx(limits, abs=1e-6)
    assert ((model.roles(own) == "regular").sum(), (model.predict(other) == 1).sum()) == accepted
    assert model.type_two_error(other) == pytest.approx(beta, abs=1e-6)


def test_a_far_foreign_row_is_external_and_leaves_beta_alone():
    model, aliens = DDSimca(components=3).fit(good(60)), foreign(20, height=0.02)
    with_far = np.vstack([aliens, foreign(1, height=5)])
    assert model.roles(with_far, foreign=True).tolist() == ["alien"] * 20 + ["external"]
    assert model.type_two_error(with_far) == pytest.approx(model.type_two_error(aliens))


def test_procrustes_distances_agree_with_prcv():
    train = good(43)
    model = DDSimca(components=3, preprocess="none", validation="procrustes").fit(train)
    theirs = pcvpca(train, ncomp=3, cv=np.arange(43) % 10 + 1)
    assert model.held_out_statistics_ == pytest.approx(model.statistics(theirs), rel=1e-6)


def test_robust_cleaning_names_planted_outliers_and_nothing_in_clean_data():
    train, published = good(60), {"limits": "training", "preprocess": "derivative"}
    assert DDSimca(components=3, **published).fit(train).suspects(train).tolist() == []
    train[[7, 31]] = foreign(2, height=0.08)
    assert DDSimca(components=2, **published).fit(train).suspects(train).tolist() == [7, 31]


def test_contributions_add_up_to_f():
    model, new = DDSimca(components=3, preprocess="snv").fit(good(40)), foreign(5)
    assert abs(model.contributions(new)).sum(axis=1) == pytest.approx(model.distance(new))


def test_too_many_components_are_refused_with_the_number_possible():
    with pytest.raises(UserError, match="at most 5 are possible"):
        DDSimca(components=10).fit(good(8))
    assert DDSimca(components=5).fit(good(8)).chosen_["components"] == 5


def test_the_rigorous_rule_stops_before_sensitivity_falls_short():
    model = DDSimca(limits="training").fit(good(40))
    chosen, accepted = model.chosen_["components"], model.by_components_ * 40
    # The 2.5% quantile of Binomial(40, 0.95) is 35.
    assert (accepted[:chosen] >= 35).all()
    assert accepted[chosen] < 35


def test_a_source_of_variation_that_dominates_the_residual_is_never_left_in_it():
    # Three peaks vary in the made-up spectra. Here the rigorous rule alone stops before the third.
    spectra = good(200, 128)
    assert DDSimca(limits="training", preprocess="derivative").fit(spectra).chosen_["components"] < 3
    assert DDSimca(preprocess="derivative").fit(spectra).chosen_["components"] == 3


def test_the_oregano_tutorial_is_reproduced(shared, tmp_path):
    folder = shared / "data/sets/oregano_original"
    options = "--method dd-simca --limits training --components 3 --exclude Drg12,Drg13 --no-report"
    spectrawatch("train", folder / "Target_Train.csv", "--out", tmp_path / "m", *options.split())
    scored = rows(spectrawatch("score", tmp_path / "m", folder / "All_Test.csv", "--format", "csv").stdout)
    assert sorted(r["verdict"] for r in scored if r["class"] == "Oregano") == ["accept"] * 17 + ["reject"]
    assert [r["verdict"] for r in scored if r["class"] != "Oregano"] == ["reject"] * 49
    assert {"h", "q", "f"} <= set(scored[0])
