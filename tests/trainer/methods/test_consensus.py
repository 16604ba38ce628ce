import numpy as np
import pandas as pd
import pytest
from chemotools.datasets import load_coffee
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import norm

from made_up import foreign, good, peak
from spectrawatch.errors import UserError
from spectrawatch.model.runtime import Graph
from spectrawatch_trainer.export.graphs import export_graphs
from spectrawatch_trainer.methods import DEFAULT_METHOD, method_class
from spectrawatch_trainer.methods.consensus import Consensus


@pytest.fixture(scope="module")
def model():
    return Consensus().fit(good(200, 256))


def rejected(model, spectra):
    return (model.predict(spectra) == -1).mean()


def test_it_is_the_default_method():
    assert method_class(DEFAULT_METHOD) is Consensus


def test_asked_for_a_training_limit_it_keeps_the_held_out_one_and_says_so():
    asked, usual = (Consensus(limits=kind).fit(good(40)) for kind in ("training", "held-out"))
    assert asked.decision_function(good(20, seed=1)) == pytest.approx(
        usual.decision_function(good(20, seed=1))
    )
    assert "held-out one is used" in asked.notes_[-1]


def test_normal_scores_of_new_good_spectra_are_standard_normal_into_the_tail():
    new = good(4000, seed=99)
    models = [Consensus().fit(good(200, seed=seed)) for seed in range(12)]
    z = np.concatenate([model.limit_.normal_scores(model.distance(new)) for model in models])
    assert (z.mean(), z.std()) == pytest.approx((0, 1), abs=0.08)
    for alpha in (0.2, 0.05, 0.01, 0.002):
        assert alpha / 3 < (z > norm.isf(alpha)).mean() < 2 * alpha


@pytest.mark.parametrize("alpha", [0.01, 0.2])
def test_false_rejects_follow_the_alpha_asked_for(alpha):
    new = good(4000, 128, seed=98)
    rates = [rejected(Consensus(alpha=alpha).fit(good(200, 128, seed)), new) for seed in range(6)]
    assert alpha / 2 < np.mean(rates) < 2 * alpha


def test_the_limit_allows_for_new_batches():
    def batches(count, seed):
        return np.repeat(good(count, seed=seed), 5, axis=0) + (good(5 * count, seed=seed + 50) - mean) / 3

    mean, groups = good(500).mean(axis=0), np.repeat(np.arange(12), 5)
    rates = [
        rejected(Consensus().fit(batches(12, seed), groups=groups), batches(200, 30)) for seed in range(8)
    ]
    assert np.mean(rates) < 0.07


def test_fifteen_coffees_tell_their_origin_from_the_others():
    spectra = load_coffee()[0].to_numpy().reshape(3, 20, -1)
    shares = np.zeros((3, 3))
    for held in np.arange(20) % 4 == np.arange(4)[:, None]:
        models = [Consensus().fit(origin[~held]) for origin in spectra]
        shares += np.array([[rejected(model, origin[held]) for origin in spectra] for model in models]) / 4
    assert shares.diagonal().mean() < 0.15
    assert (shares[~np.eye(3, dtype=bool)] == 1).all()


@pytest.mark.parametrize(
    "spoil",
    [
        lambda x: 5 * x,
        lambda x: x + 1000,
        lambda x: 0 * x,
        lambda x: x + 0.012 * peak(256, 1370),
        lambda x: x + 0.1 * (np.arange(256) == 77),
        lambda x: x + 0.01 * (-1) ** np.arange(256),
        lambda x: x + 0.3 * peak(256, 1500, 40),
    ],
    ids=["scaled", "offset", "dark", "faint band", "spike", "ripple", "too much of a known band"],
)
def test_every_kind_of_fault_is_rejected(model, spoil):
    assert rejected(model, spoil(good(100, 256, seed=5))) >= 0.97


def test_the_exported_distance_keeps_growing_far_from_the_class(model):
    graph = Graph(export_graphs(model, good(200, 256))[0]["model.onnx"])
    spectra = good(1, 256) * 10.0 ** np.arange(10)[:, None]
    assert graph(spectra)[0] == pytest.approx(model.distance(spectra), rel=1e-2)
    assert (np.diff(model.distance(spectra)) > 0).all()


def test_a_blend_of_two_good_kinds_is_not_good():
    shift = 0.4 * peak(96, 1500, 40)
    model = Consensus().fit(good(200) + shift * (np.arange(200) % 2)[:, None] * 2)
    assert rejected(model, good(100, seed=1) + shift) > 0.9


@settings(max_examples=8)
@given(exponent=st.integers(-25, 25), seed=st.integers(0, 99))
def test_the_units_change_no_verdict(exponent, seed):
    train, new, factor = good(25, seed=seed), foreign(20, height=0.01), 10.0**exponent
    plain, scaled = Consensus().fit(train), Consensus().fit(train * factor)
    expected = plain.distance(new) / plain.limit_.accept
    graph = Graph(export_graphs(scaled, train * factor)[0]["model.onnx"])
    assert graph(new * factor)[0] / scaled.limit_.accept == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("preprocess", [None, "autoscale"])
@pytest.mark.parametrize("places", [[0, 1, 2, 3], [3, 25, 48, 70]])
def test_outliers_that_are_alike_are_named_and_widen_nothing(places, preprocess):
    train, faint = good(80), foreign(300, height=0.04)
    clean = Consensus(preprocess=preprocess).fit(np.delete(train, places, axis=0))
    train[places] += 0.5 * peak(96, 1370)
    model = Consensus(preprocess=preprocess).fit(train)
    assert model.suspects(train).tolist() == places
    assert rejected(model, faint) >= rejected(clean, faint) - 0.02 > 0.9
    assert rejected(model, good(1000, seed=3)) > 0.01


@pytest.mark.parametrize("memory", [0, 0.9])
def test_a_faulty_stretch_is_not_taken_for_drift(memory):
    train = good(200, memory=memory)
    train[100:118] += 0.06 * peak(96, 1370)
    model = Consensus().fit(train)
    assert model.suspects(train).tolist() == list(range(100, 118))
    assert rejected(model, foreign(100, height=0.06)) == 1


def test_clean_rows_and_a_sizeable_second_kind_are_no_suspects():
    train = good(100)
    assert not len(Consensus().fit(train).suspects(train))
    train[::4] += 0.5 * peak(96, 1370)
    model = Consensus().fit(train)
    assert not len(model.suspects(train))
    assert rejected(model, foreign(200, height=0.5)) < 0.25


@pytest.mark.parametrize("grouped", [False, True])
def test_the_amlodipine_outliers_are_named_and_foreign_tablets_still_rejected(shared, grouped):
    table = pd.read_csv(shared / "data/sets/amlodipine_nir.csv")
    train = table[(table.split == "train") | (table["class"] == "outlier")]
    spectra = train.iloc[:, 4:].to_numpy()
    model = Consensus().fit(spectra, groups=train.group if grouped else None)
    assert train["class"].iloc[model.suspects(spectra)].tolist() == ["outlier"] * 3
    others, kept = table[table["class"].isin(["A4", "A5"])].iloc[:, 4:].to_numpy(), model.kept_
    # Until they are removed, suspects widen the limit, and with five groups it is wide already.
    assert rejected(model, others) >= (0.85 if grouped else 1)
    cleaned = Consensus().fit(spectra[kept], groups=train.group[kept] if grouped else None)
    assert rejected(cleaned, others) == 1


def test_autoscaling_replaces_the_views_so_that_columns_need_no_order():
    rng = np.random.default_rng(0)
    train, new = (rng.normal(size=(n, 30)) * np.logspace(-3, 3, 30) for n in (200, 50))
    new[:, 0] += 0.012
    order = rng.permutation(30)
    model = Consensus(preprocess="autoscale").fit(train)
    shuffled = Consensus(preprocess="autoscale").fit(train[:, order])
    assert shuffled.distance(new[:, order]) == pytest.approx(model.distance(new), rel=1e-2)
    assert rejected(model, new) == 1


def test_the_views_are_kept_after_a_cut():
    train, new = good(60), foreign(5)
    cut = Consensus(preprocess="cut:11:90").fit(train)
    assert cut.distance(new) == pytest.approx(Consensus().fit(train[:, 10:90]).distance(new[:, 10:90]))


@pytest.mark.parametrize(
    ("train", "groups"),
    [
        (good(8), None),
        (good(15), ["a"] * 10 + ["b"] * 5),
        (good(60), ["a"] * 55 + ["b"] * 5),
        (np.repeat(good(10), 4, axis=0), None),
        (good(30) * (np.arange(96) > 40), None),
        (np.outer(np.linspace(1, 1.1, 30), peak(96, 1500, 90)), None),
        (good(30)[:, 34:36], None),
    ],
    ids=["8 rows", "2 groups", "a tiny group", "copies", "dead points", "no noise", "2 points"],
)
def test_awkward_reference_rows_give_a_model_that_exports_and_works(train, groups):
    model = Consensus().fit(train, groups=groups)
    graph = Graph(export_graphs(model, train)[0]["model.onnx"])
    assert (graph(train)[0] <= model.limit_.accept).mean() >= 0.85
    assert (graph(5 * train)[0] > model.limit_.accept).all()


def test_too_many_components_are_refused_with_the_number_possible():
    with pytest.raises(UserError, match="at most 4 are possible"):
        Consensus(components=10).fit(good(8))


@pytest.mark.parametrize("points", [193, 200, 777, 1025])
def test_the_graph_sees_the_last_points_of_an_axis_that_fills_no_whole_bin(points):
    train, new = good(60, points), good(20, points, seed=1)
    model = Consensus().fit(train)
    new[10:, -3:] += 0.2
    found = Graph(export_graphs(model, train)[0]["model.onnx"])(new)[0]
    assert found == pytest.approx(model.distance(new), rel=1e-3)
    assert np.median(found[:10]) < model.limit_.accept < found[10:].min()


def test_alpha_of_one_percent_holds_on_a_small_real_set(shared):
    table = pd.read_csv(shared / "data/sets/tablets_5makers_nir.csv")
    rng, rates = np.random.default_rng(0), []
    for _, own in table.groupby("class"):
        for _ in range(4):
            spectra, held = own.iloc[:, 3:].to_numpy(), rng.random(len(own)) < 0.3
            rates.append(rejected(Consensus(alpha=0.01).fit(spectra[~held]), spectra[held]))
    assert np.mean(rates) < 0.02
