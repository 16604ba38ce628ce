"""Every method is fitted without the same suspects, which still count as good product that was rejected."""

import numpy as np
import pandas as pd
import pytest

from made_up import foreign, good, peak
from spectrawatch_trainer import Dataset, train
from spectrawatch_trainer.methods import METHODS, method_class
from spectrawatch_trainer.terminal.train_output import summary

QUICK = {"oc-cnn": {"epochs": 5}, "som": {"epochs": 20}}


def rejected(model, spectra):
    return np.mean(model.predict(spectra) == -1)


def mixed(count, height=0.1, rows=100):
    """A reference with `count` spectra of a similar product, and their places."""
    places = np.sort(np.random.default_rng(count).permutation(rows)[:count])
    spectra = good(rows)
    spectra[places] = foreign(count, seed=5, height=height)
    return spectra, places.tolist()


@pytest.mark.parametrize("method", METHODS)
def test_no_method_learns_a_similar_product_from_a_few_of_its_spectra(method):
    spectra, places = mixed(5, height=0.15)
    dirty, clean = (
        method_class(method)(**QUICK.get(method, {})).fit(rows)
        for rows in (spectra, np.delete(spectra, places, 0))
    )
    assert dirty.suspects(spectra).tolist() == places
    other = foreign(200, height=0.15)
    assert rejected(dirty, other) >= rejected(clean, other) - 0.1
    assert rejected(dirty, good(500, seed=3)) < 0.1


@pytest.mark.parametrize("count", [18, 19, 20, 21, 22, 30])
def test_at_no_share_is_a_similar_product_learnt_without_a_word(count):
    spectra, places = mixed(count, rows=200)
    (trained,) = train(spectra, "dd-simca", report=False).classes
    if count <= 20:
        assert trained.suspect_rows.tolist() == places
    else:
        assert any(f"{count} spectra form a separate kind" in warning for warning in trained.warnings)


def test_suspects_count_as_false_rejects():
    spectra, places = mixed(8)
    (trained,) = train(spectra, "simca", report=False).classes
    assert trained.false_rejects.total == 100
    assert trained.validation.rejected[places].all()


@pytest.mark.parametrize("settings", [{"limits": "training"}, {"keep_all": True}])
def test_a_published_rule_and_a_reference_declared_good_are_fitted_on_every_row(settings):
    spectra = mixed(5)[0]
    (trained,) = train(spectra, "dd-simca", preprocess="none", report=False, **settings).classes
    assert trained.estimator.fit_.mean == pytest.approx(spectra.mean(axis=0))


@pytest.mark.parametrize("method", ["dd-simca", "simca"])
def test_alpha_holds_on_a_real_product_with_a_long_tail(shared, method):
    table = pd.read_csv(shared / "data/sets/strawberry_ftir.csv")
    spectra = table[table["class"] == "Strawberry"].filter(regex=r"^\d").to_numpy()
    halves = [np.array_split(np.random.default_rng(seed).permutation(spectra), 2) for seed in range(4)]
    models = [method_class(method)().fit(known) for known, _ in halves]
    assert all((~model.kept_).sum() > 3 for model in models)
    assert np.mean([rejected(model, new) for model, (_, new) in zip(models, halves, strict=True)]) < 0.075


def test_more_suspects_than_alpha_do_not_draw_a_percentile_limit_out_to_them():
    model = method_class("consensus")(limits="percentile").fit(mixed(16, rows=200)[0])
    assert rejected(model, foreign(200, height=0.03)) > 0.95


@pytest.mark.parametrize("method", ["consensus", "dd-simca"])
@pytest.mark.parametrize("lots", [3, 5, 8])
def test_one_odd_lot_is_named_and_does_not_widen_the_limit(method, lots):
    spectra, lot = good(30 * lots), np.repeat(list("abcdefgh"[:lots]), 30)
    spectra[:30] += 0.1 * peak(96, 1900)
    (trained,) = train(Dataset.of(spectra, groups=lot), method, report=False).classes
    assert any("separate kind, which the model accepts: 1 to 30." in text for text in trained.warnings)
    assert rejected(trained.estimator, foreign(200, height=0.04)) > 0.95
    assert rejected(trained.estimator, good(500, seed=3)) < 0.1


def test_lots_that_all_differ_keep_a_limit_for_the_next_lot():
    def lots(count, seed):
        heights = np.random.default_rng(seed).normal(0, 0.03, (count, 3)).repeat(20, axis=0)
        return good(20 * count, seed=seed) + heights @ np.array([peak(96, at) for at in (1100, 1370, 1900)])

    groups = np.repeat(list("abcdefgh"), 20)
    models = [method_class("consensus")().fit(lots(8, seed), groups=groups) for seed in range(5)]
    assert all(model.kinds_ is None for model in models)
    assert np.mean([rejected(model, lots(50, 9)) for model in models]) < 0.1


def test_the_summary_tells_how_to_learn_a_rare_supplier_that_it_took_for_suspects(tmp_path):
    spectra, places = mixed(10)
    training, supplier = train(spectra, report=False), foreign(200, seed=6, height=0.1)
    assert training.classes[0].suspect_rows.tolist() == places
    assert any("If they are good, --keep-all" in line for line in summary(training, tmp_path))
    assert rejected(train(spectra, keep_all=True, report=False).classes[0].estimator, supplier) < 0.15
