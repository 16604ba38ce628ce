from functools import cache

import numpy as np
import pytest
from scipy.interpolate import CubicSpline

from made_up import axis, foreign, good, peak
from spectrawatch.axis import align
from spectrawatch.errors import UserError
from spectrawatch_trainer import Dataset, train, transfer, update
from spectrawatch_trainer.methods import METHODS

NEW_AXIS = np.linspace(2050, 1040, 140)
QUICK = {"oc-cnn": {"epochs": 5}, "som": {"epochs": 20}}
OTHER = 0.5 * peak(96, 1370, 30)


def old(spectra, **labels):
    return Dataset.of(spectra, axis(96), **labels)


def new(spectra, **labels):
    """Another axis, which is 3 nm off, with another unit of signal, a sloping response and its own noise."""
    signal = CubicSpline(axis(96), spectra, axis=1)((NEW_AXIS + 3).clip(1000, 2000)) * NEW_AXIS / 15 + 8
    noise = np.random.default_rng(len(spectra)).normal(0, 0.3, signal.shape)
    return Dataset.of(signal + noise, NEW_AXIS, **labels)


def rejected(training, data, product=None):
    verdicts = training.model.score(align(data.spectra, data.axis, training.model.axis), product)
    return np.mean([verdict.verdict != "accept" for verdict in verdicts])


@cache
def usual():
    spectra = np.vstack([good(100), foreign(20, height=0.2)])
    return train(old(spectra, classes=["good"] * 100 + ["wet"] * 20), reference="good")


@pytest.mark.parametrize("method", METHODS)
def test_ten_spectra_move_every_method_to_another_instrument(method):
    model = train(old(good(100)), method, parameters=QUICK.get(method, {}))
    moved = transfer(model, new(good(10, seed=1)))
    assert rejected(moved, new(good(400, seed=2))) < 0.15
    assert rejected(moved, new(foreign(100, height=0.3))) > 0.95


@pytest.mark.parametrize("paired", [False, True])
def test_the_limit_keeps_alpha_on_average_and_known_faults_are_carried_over(paired):
    shares = []
    for seed in range(5):
        samples, order = good(10, seed=20 + seed), np.arange(10)[::-1]
        moved = transfer(usual(), new(samples), old(samples).take(order) if paired else None)
        shares.append(rejected(moved, new(good(400, seed=2))))
        assert (moved.objections, moved.changes[0].misses["wet"][1].count) == ([], 0)
    assert np.mean(shares) < 0.08
    assert moved.classes[0].false_rejects.total == 9


def test_a_transferred_model_can_be_updated_and_the_instrument_is_not_counted_as_drift():
    moved = transfer(usual(), new(good(10, seed=1)))
    later = update(moved, new(good(60, seed=2)))
    assert moved.changes[0].from_parent.size > 100
    assert later.changes[0].from_first.size < 1
    assert rejected(later, new(good(400, seed=3))) < 0.1


@pytest.mark.parametrize("measured", [(10, 10), (5, 5), (10, 0)])
def test_several_classes_share_what_was_measured(measured):
    model = train(
        old(np.vstack([good(60), good(60, seed=1) + OTHER]), classes=np.repeat(["a", "b"], 60)),
        each_class=True,
    )
    samples = good(sum(measured), seed=2) + np.repeat([0, 1], measured)[:, None] * OTHER
    moved = transfer(model, new(samples, classes=np.repeat(["a", "b"], measured)))
    assert rejected(moved, new(good(200, seed=3)), "a") < 0.15
    assert rejected(moved, new(good(200, seed=3)), "b") == 1
    if measured[1]:
        assert rejected(moved, new(good(200, seed=3) + OTHER), "b") < 0.15
    else:
        assert "not confirmed" in " ".join(moved.classes[1].warnings)


@pytest.mark.parametrize(
    ("data", "pairs", "message"),
    [
        (new(good(4)), None, "at least 6"),
        (new(good(10)), old(good(9)), "no valid spectrum for 10"),
        (new(good(10)), old(good(11), ids=[1, *range(1, 11)]), "several spectra for 1"),
        (new(2 - good(10)), None, "hardly resemble"),
        (Dataset.of(good(10), axis(96) + 700), None, "less than half"),
    ],
)
def test_spectra_that_cannot_carry_the_model_are_refused(data, pairs, message):
    with pytest.raises(UserError, match=message):
        transfer(usual(), data, pairs)


def test_pairs_that_the_model_rejects_do_not_make_their_fault_good_product():
    samples = foreign(10, height=0.06)
    with pytest.raises(UserError, match="rejects 10 of the 10 spectra"):
        transfer(usual(), new(samples), old(samples))
    assert "--pairs" in " ".join(
        transfer(usual(), new(samples), old(samples), force=True).classes[0].warnings
    )


def wavy(spectra, seed):
    """The same axis, on an instrument whose baseline changes from scan to scan."""
    waves = np.cos(np.pi * np.outer(np.arange(1, 4), np.linspace(0, 1, 96)))
    return old(spectra + np.random.default_rng(seed).normal(0, 0.04, (len(spectra), 3)) @ waves)


@pytest.mark.parametrize(("count", "faulty"), [(10, 3), (10, 1), (20, 6)])
def test_a_few_similar_faulty_spectra_are_left_out_beside_the_new_instruments_own_variation(count, faulty):
    model, samples = train(old(good(100))), good(count, seed=3)
    samples[:faulty] += 0.3 * peak(96, 1370, 20)
    moved = transfer(model, wavy(samples, 1))
    assert moved.changes[0].left_out == faulty
    assert rejected(moved, wavy(good(100, seed=4) + 0.3 * peak(96, 1370, 20), 2)) > 0.95
    assert transfer(model, wavy(samples, 1), keep_all=True).changes[0].left_out == 0


def test_a_faulty_spectrum_among_six_is_named():
    with pytest.raises(UserError, match=r"at least 6.*far from the other new spectra: 6"):
        transfer(usual(), new(np.vstack([good(5, seed=3), foreign(1, height=0.2)])))


def test_replicates_of_good_samples_are_no_faulty_minority():
    samples = np.repeat(wavy(good(8, seed=3), 1).spectra, 3, axis=0)
    scans = old(samples + np.random.default_rng(0).normal(0, 0.001, samples.shape))
    assert not any("far from" in note for note in transfer(usual(), scans).changes[0].notes)


def test_samples_whose_pairs_are_gross_outliers_are_left_out():
    samples = np.vstack([good(7, seed=3), foreign(3, height=0.03)])
    noisy = old(samples + np.random.default_rng(0).normal(0, 0.01, samples.shape))
    (change,) = transfer(train(old(good(100))), noisy, old(samples)).changes
    assert change.left_out == 3
    assert change.notes[0].endswith("their pairs far beyond its limit: 8, 9, 10.")


def test_the_graded_rows_stand_for_all_simulated_ones():
    model = train(old(good(400)))
    moved = [transfer(model, new(good(10, seed=s)), old(good(10, seed=s))) for s in range(100, 106)]
    assert np.mean([each.classes[0].false_rejects.value for each in moved]) < 0.1


def test_after_a_transfer_the_drift_is_judged_by_the_first_model_on_the_new_instrument():
    moved = transfer(update(usual(), old(good(20, seed=5))), new(good(10, seed=1)))
    later = update(update(moved, new(good(20, seed=2))), new(good(21, seed=3)))
    assert f"{moved.model.id}, the first on this instrument" in later.changes[0].notes[-1]
