from functools import cache

import numpy as np
import pytest
from sklearn.neighbors import LocalOutlierFactor

from made_up import axis, foreign, good, peak
from spectrawatch.errors import UserError
from spectrawatch_trainer import Dataset, train, update
from spectrawatch_trainer.methods import METHODS
from spectrawatch_trainer.training.maintenance.change_words import remarks

SUPPLIER = 0.12 * peak(96, 1500, 40) + 0.03 * peak(96, 1900, 30)
QUICK = {"oc-cnn": {"epochs": 5}, "som": {"epochs": 20}}


def data(spectra, **labels):
    return Dataset.of(spectra, axis(96), **labels)


@cache
def usual():
    return train(data(good(300)))


def rejected(training, spectra, product=None):
    return np.mean([verdict.verdict != "accept" for verdict in training.model.score(spectra, product)])


@pytest.mark.parametrize("method", METHODS)
def test_twenty_spectra_of_a_new_supplier_count_and_the_recipe_stays(method):
    old = train(data(good(300)), method, alpha=0.04, parameters=QUICK.get(method, {}))
    new = update(old, data(good(20, seed=1) + SUPPLIER))
    assert rejected(new, good(300, seed=2) + SUPPLIER) < 0.2
    assert rejected(new, good(300, seed=3)) < 0.12
    assert rejected(new, foreign(100, height=0.3)) > 0.95
    assert new.classes[0].estimator.get_params() == old.classes[0].estimator.get_params()
    assert new.classes[0].bundle.file.lineage.parent == old.model.id


def test_faulty_invalid_and_repeated_spectra_are_left_out_and_named():
    spectra = np.vstack(
        [good(40, seed=4) + SUPPLIER, foreign(4, height=0.06), good(300)[:2], np.ones((1, 96))]
    )
    new = update(usual(), data(spectra))
    (change,) = new.changes
    assert (change.added, change.left_out) == (40, 7)
    assert "41, 42, 43, 44" in " ".join(change.notes)
    assert rejected(new, foreign(100, seed=5, height=0.06)) > 0.95


@pytest.mark.parametrize("difference", [0.4 * peak(96, 1370, 30), 0.9 * peak(96, 1500, 40)])
def test_another_product_is_taken_in_only_by_force(difference):
    other = data(good(30, seed=4) + difference)
    with pytest.raises(UserError, match="another product"):
        update(usual(), other)
    assert "another product" in " ".join(update(usual(), other, force=True).classes[0].warnings)


def test_a_much_blunter_successor_is_saved_only_by_force(tmp_path):
    noisy = good(200, seed=4) + np.random.default_rng(0).normal(0, 0.04, (200, 96))
    new = update(usual(), data(noisy), report=False)
    with pytest.raises(UserError, match="much blunter"):
        new.save(tmp_path / "next")
    assert not (tmp_path / "next").exists()
    new.save(tmp_path / "next", force=True)


def test_a_successor_that_accepts_a_known_fault_is_not_fit():
    spectra = np.vstack([good(100), foreign(20, height=0.05)])
    old = train(data(spectra, classes=["good"] * 100 + ["wet"] * 20), reference="good")
    new = update(old, data(foreign(30, seed=7, height=0.05)))
    assert [rate.value > 0.5 for rate in new.changes[0].misses["wet"]] == [False, True]
    assert "accepts most spectra of wet" in new.objections[0]
    with pytest.raises(UserError, match="not of the model's class"):
        update(old, data(foreign(30, seed=7), classes=["wet"] * 30))


def test_over_many_updates_the_reference_stays_bounded_remembers_and_shows_the_slide():
    model = update(usual(), data(good(20, seed=1) + SUPPLIER))
    for step in range(1, 7):
        model = update(model, data(good(150, seed=10 + step) + 0.02 * step * peak(96, 1250, 60)))
    (change,) = model.changes
    assert (len(change.parent.stored.good), change.dropped) == (500, 150)
    assert rejected(model, good(300, seed=2) + SUPPLIER) < 0.2
    assert change.from_first.difference.max() == pytest.approx(0.12, abs=0.015)
    assert f"first model, {usual().model.id}, 7 steps back" in " ".join(remarks(change))


def test_a_compliant_model_keeps_its_settings_and_its_foreign_spectra():
    spectra = data(np.vstack([good(60), foreign(12)]), classes=["good"] * 60 + ["wet"] * 12)
    old = train(spectra, "dd-simca", reference="good", approach="compliant", preprocess="none")
    new = update(update(old, data(good(20, seed=2))), data(good(20, seed=3)))
    assert len(new.changes[0].parent.stored.foreign) == 12
    assert new.classes[0].estimator.components == old.classes[0].estimator.components


def test_one_lot_of_a_new_kind_is_learnt_with_a_warning():
    new = update(usual(), data(good(30, seed=1) + SUPPLIER, lot=["L1"] * 30))
    assert rejected(new, good(300, seed=2) + SUPPLIER) < 0.2
    assert "only 1 of the 3 lots" in " ".join(new.classes[0].warnings)


def test_a_slow_line_keeps_its_alarm_threshold():
    old = train(data(good(600, memory=0.9)))
    before, after = (m.classes[0].bundle.file.alarm for m in (old, update(old, data(good(20, seed=1)))))
    assert after.correlation >= before.correlation > 0.8
    assert after.threshold[5] >= 0.9 * before.threshold[5]


def test_of_several_classes_only_those_with_new_spectra_change():
    other = 0.5 * peak(96, 1370, 30)
    old = train(
        data(np.vstack([good(60), good(60, seed=1) + other]), classes=np.repeat(["a", "b"], 60)),
        each_class=True,
    )
    new = update(old, data(good(20, seed=2) + SUPPLIER, classes=["a"] * 20))
    assert new.model.bundles["b"].id == old.model.bundles["b"].id
    assert rejected(new, good(200, seed=3) + SUPPLIER, "a") < 0.2
    assert "Old beside new: a" in new.report()
    with pytest.raises(UserError, match="accepted as class b"):
        update(old, data(good(20, seed=2) + other, classes=["a"] * 20))
    with pytest.raises(UserError, match="class or product column"):
        update(old, data(good(20, seed=2)))


def test_named_variables_are_judged_in_their_own_units():
    def plant(n, seed, shift=0):
        values = (np.random.default_rng(seed).normal(size=(n, 5)) + shift) * [1, 1000, 0.01, 5, 50]
        return Dataset.of(values + 10, list("abcde"))

    old = train(plant(100, 0))
    new = update(old, plant(40, 1, [0, 0, 5, 0, 0]))
    assert rejected(new, plant(300, 2, [0, 0, 5, 0, 0]).spectra) < 0.2
    assert "c higher" in new.report()
    with pytest.raises(UserError, match="another product"):
        update(old, plant(40, 1, 30))


def test_a_user_s_own_detector_must_be_given_again():
    old, new = train(data(good(60)), LocalOutlierFactor(5)), data(good(20, seed=1))
    with pytest.raises(UserError, match="your own LocalOutlierFactor"):
        update(old, new)
    assert update(old, new, method=LocalOutlierFactor(5)).changes[0].added == 20
    with pytest.raises(UserError, match="keeps its model's method"):
        update(usual(), new, method=LocalOutlierFactor(5))


@pytest.mark.parametrize(("faulty", "count"), [(4, 20), (6, 20), (7, 40)])
def test_a_few_spectra_with_the_same_fault_are_no_kind_of_the_product(faulty, count):
    new = update(usual(), data(np.vstack([good(count - faulty, seed=3), foreign(faulty, height=0.06)])))
    assert new.changes[0].left_out == faulty
    assert rejected(new, foreign(100, seed=5, height=0.06)) > 0.95


def test_a_minority_that_the_old_model_rejects_is_named_when_it_is_added():
    spectra = np.vstack([good(30, seed=3), good(10, seed=4) + SUPPLIER])
    (change,) = update(usual(), data(spectra)).changes
    assert "although the old model rejects them" in change.notes[-1]
    assert "31, 32, 33" in change.notes[-1]


def test_an_unusual_week_in_the_reference_does_not_block_later_updates():
    rng = np.random.default_rng(0)
    odd = good(13, seed=1) + [0.03 * peak(96, centre, 20) for centre in rng.uniform(1050, 1950, 13)]
    model = update(train(data(good(80))), data(odd), keep_all=True)
    for successor in (model, update(model, data(good(15, seed=2)))):
        assert successor.classes[0].false_rejects.value <= 0.1
        assert successor.classes[0].bundle.file.grade != "unfit"


def test_the_first_model_shows_a_slide_that_is_small_beside_the_usual_variation():
    model = usual()
    for step in range(1, 5):
        model = update(model, data(good(30, seed=step) + 0.008 * step * peak(96, 1370, 15)))
    (change,) = model.changes
    assert change.from_first.size < 1
    assert f"{usual().model.id}, the first on this instrument, rejects 30 of the 30" in change.notes[-1]


def test_updates_that_each_blunt_a_little_are_stopped_in_the_end():
    model, objections = usual(), []
    for step, noise in enumerate((0.005, 0.012, 0.03, 0.07)):
        spectra = good(150, seed=step + 1) + np.random.default_rng(step).normal(0, noise, (150, 96))
        model = update(model, data(spectra))
        objections.append(" ".join(model.objections))
        assert model.changes[0].bluntness < 4
    assert (objections[0], "Step by step" in objections[-1]) == ("", True)
