"""What `train` leaves out of a reference, whatever the method."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.neighbors import LocalOutlierFactor

from made_up import foreign, good, peak
from spectrawatch.errors import UserError
from spectrawatch_trainer import Dataset, train
from spectrawatch_trainer.demo.example import fermentation
from spectrawatch_trainer.demo.lots import GOOD, training_data
from spectrawatch_trainer.methods.consensus import Consensus
from spectrawatch_trainer.training.screening import screen


def belt(n, points=96):
    return 0.03 + 0.02 * peak(points, 1500, 400) + np.random.default_rng(7).normal(0, 0.003, (n, points))


def spiked(n, points=96):
    spectra, rng = good(n, points, seed=8), np.random.default_rng(8)
    spectra[np.arange(n), rng.integers(0, points, n)] += rng.uniform(0.5, 3, n)
    return spectra


def other_material(n, points=96):
    return (
        good(n, points, seed=9) - good(200, points).mean(axis=0) + peak(points, 1080, 50) + peak(points, 1620)
    )


def clipped(n, points=96):
    spectra = good(n, points, seed=6)
    return np.minimum(spectra, 0.7 * spectra.max())


def noisy(n, points=96):
    return good(n, points, seed=5) + np.random.default_rng(5).normal(0, 0.04, (n, points))


def dim(n, points=96):
    """A belt that is 25% to 70% covered, seen with the instrument's usual noise."""
    rng = np.random.default_rng(4)
    cover = rng.uniform(0.25, 0.7, (n, 1))
    noise = np.sqrt(2 * cover * (1 - cover)) * rng.normal(0, 0.003, (n, points))
    return cover * good(n, points, seed=4) + (1 - cover) * belt(n, points) + noise


def other_product(n, height=0.5):
    """It correlates above 0.9 with the product."""
    return good(n, seed=2) + height * peak(96, 1370, 25)


def screened(spectra, axis=None, **parameters):
    return screen(Dataset.of(spectra, axis), Consensus(**parameters))


def rejected(training, spectra):
    return np.mean([verdict.verdict != "accept" for verdict in training.model.score(spectra)])


@settings(max_examples=10)
@given(count=st.integers(1, 49), points=st.sampled_from([64, 96, 500]), seed=st.integers(0, 99))
@pytest.mark.parametrize(
    ("stray", "reason"),
    [
        (belt, "empty belt"),
        (dim, "fouled window"),
        (spiked, "spike"),
        (other_material, "another material"),
        (clipped, "saturated"),
        (noisy, "noise"),
    ],
)
def test_strays_are_left_out_at_any_share_below_a_half(stray, reason, count, points, seed):
    order = np.random.default_rng(seed).permutation(100)
    found = screened(np.vstack([stray(count, points), good(100 - count, points, seed + 10)])[order])
    assert np.array_equal(found.kept, order >= count)
    (note,) = found.notes
    assert reason in note


@pytest.mark.parametrize("method", ["consensus", "dd-simca", "som"])
def test_a_dirty_reference_gives_the_model_of_its_clean_rows(method):
    dirty = train(np.vstack([good(60), belt(20), spiked(15)]), method, report=False)
    clean = train(good(60), method, report=False)
    assert dirty.classes[0].files["model.onnx"] == clean.classes[0].files["model.onnx"]
    assert dirty.classes[0].bundle.file.limits == clean.classes[0].bundle.file.limits
    assert len(dirty.classes[0].bundle.file.settings["excluded"]) == 35


@pytest.mark.parametrize(
    "spectra",
    [
        np.vstack([good(50), other_material(50)]),
        np.vstack([belt(70), good(30)]),
        np.vstack([good(80), good(20, seed=1) + 0.9 * peak(96, 1370, 25)]),
        np.vstack([good(70), other_product(30)]),
        np.vstack([good(70), other_product(30, np.linspace(0.05, 0.6, 30)[:, None])]),
    ],
    ids=["half and half", "mostly belt", "a clearly different group", "new bands", "more or less of them"],
)
def test_an_ambiguous_reference_is_refused_until_all_of_it_is_declared_good(spectra):
    with pytest.raises(UserError, match=r"cannot tell whether \d+ of the 100 .*\(\d+, \d+.*--keep-all"):
        train(spectra, report=False)
    assert rejected(train(spectra, keep_all=True, report=False), spectra) < 0.1


def test_a_doubtful_minority_is_left_out_when_asked():
    spectra = np.vstack([good(70), other_product(30)])
    training = train(spectra, drop_outliers=True, report=False)
    assert training.classes[0].reference.ids.tolist() == [str(row) for row in range(1, 71)]
    assert rejected(training, other_product(50)) == 1


def test_a_few_spectra_with_strong_new_bands_are_left_out():
    found = screened(np.vstack([other_product(10), good(90)]))
    assert np.flatnonzero(~found.kept).tolist() == list(range(10))
    assert "bands that the others lack" in found.notes[0]


def test_a_kind_that_may_be_good_is_accepted_and_named_until_it_is_declared_good():
    spectra = np.vstack([good(80), other_product(20, 0.08)])
    training = train(spectra, report=False)
    (warning,) = training.classes[0].warnings
    assert "20 spectra form a separate kind, which the model accepts: 81 to 100." in warning
    assert rejected(training, foreign(200, height=0) + 0.08 * peak(96, 1370, 25)) < 0.15
    assert not train(spectra, keep_all=True, report=False).classes[0].warnings


@pytest.mark.parametrize("preprocess", [None, "snv", "normalise", "msc"])
def test_dim_spectra_are_left_out_with_and_without_scatter_correction(preprocess):
    found = screened(np.vstack([dim(30), good(70)]), preprocess=preprocess)
    assert np.flatnonzero(~found.kept).tolist() == list(range(30))


def test_ten_spectra_may_differ_in_path_length_but_an_empty_belt_is_still_left_out():
    assert screened(np.repeat([[0.6], [1]], 5, axis=0) * good(10)).kept.all()
    assert screened(np.vstack([belt(3), good(7)])).kept.tolist() == [False] * 3 + [True] * 7


def test_the_weaker_bands_of_a_young_fermentation_are_no_dimming():
    broth = training_data(fermentation())
    assert screened(broth.spectra[broth.classes == GOOD]).kept.all()


@settings(max_examples=20)
@given(scatter=st.floats(0, 0.4), seed=st.integers(0, 99))
def test_ordinary_scatter_of_path_length_stays_good(scatter, seed):
    lengths = np.random.default_rng(seed + 100).lognormal(0, scatter, (200, 1))
    spectra = lengths * good(200, seed=seed) + np.random.default_rng(seed).normal(0, 0.006, (200, 96))
    assert screened(spectra).kept.mean() > 0.97


@pytest.mark.parametrize("count", [15, 45])
def test_many_spectra_with_three_times_the_noise_are_left_out(count):
    spectra = good(100)
    spectra[:count] += np.random.default_rng(1).normal(0, 0.009, (count, 96))
    assert np.flatnonzero(~screened(spectra).kept).tolist() == list(range(count))


@pytest.mark.parametrize("count", [30, 80])
def test_many_different_foreign_bodies_do_not_blind_the_model(count):
    spectra, rng = good(200), np.random.default_rng(count)
    spectra[:count] += 0.1 * np.array([peak(96, place, 20) for place in rng.uniform(1000, 2000, count)])
    training = train(rng.permutation(spectra), report=False)
    assert rejected(training, foreign(100, height=0.03)) > 0.9


def test_what_the_user_cuts_away_is_not_held_against_a_row():
    spectra = good(60)
    spectra[:10, 3] += np.arange(1, 11)
    assert screened(spectra, preprocess="cut:10:96,snv").kept.all()


def test_a_narrow_band_of_many_spectra_is_no_spike():
    spectra = good(100)
    spectra[::3, 40] += 0.2
    assert screened(spectra).kept.all()


def test_fine_structure_that_a_second_kind_shares_is_no_noise():
    spectra = good(100)
    spectra[:20] += 0.03 * np.sin(2 * np.arange(96))
    assert screened(spectra).kept.all()


def test_a_stopped_plant_and_a_wild_value_are_left_out_in_any_units():
    rows = 50 + np.random.default_rng(0).normal(size=(100, 5))
    rows[:30], rows[40, 2] = rows[:30] - 50, -9999
    found = screened(rows * np.logspace(-6, 6, 5), list("abcde"))
    assert np.flatnonzero(~found.kept).tolist() == [*range(30), 40]


@pytest.mark.parametrize("method", ["consensus", "simca", LocalOutlierFactor()], ids=str)
@pytest.mark.parametrize(
    "copies", [good(60).round(4), np.tile(good(60)[:1], (50, 1))], ids=["rounded", "frozen"]
)
def test_copies_count_once(method, copies):
    training = train(np.vstack([good(60), copies]), method, report=False)
    assert len(training.classes[0].reference) == 60
    assert rejected(training, good(500, seed=3)) < 0.12


@pytest.mark.parametrize(
    ("name", "label"),
    [
        ("sets/tablets_5makers_nir.csv", "Q1"),
        ("sets/tablets_dyrby_raman.csv", "A"),
        ("harder/mayonnaise_nir.csv.gz", "soybean"),
        ("harder/chlorinated_raman.csv.gz", "chlorinated"),
    ],
)
def test_real_classes_of_several_kinds_or_with_narrow_bands_stay_whole(shared, name, label):
    table = pd.read_csv(shared / "data" / name)
    assert screened(table[table["class"] == label].filter(regex=r"^\d").to_numpy()).kept.mean() > 0.97


@pytest.mark.parametrize("n", [12, 30, 200])
def test_spectra_that_were_centred_or_autoscaled_before_are_all_kept(n):
    centred = good(n) - good(n).mean(axis=0)
    for spectra in (centred, centred / centred.std(axis=0), np.random.default_rng(0).normal(size=(n, 40))):
        assert screened(spectra).kept.all()


@pytest.mark.parametrize("n", [30, 200])
def test_a_product_without_bands_is_kept_and_a_band_in_it_is_left_out(n):
    clear = 1 + np.random.default_rng(0).normal(0, 0.001, (n, 96))
    assert screened(clear).kept.all()
    clear[:2] -= 0.05 * peak(96, 1370, 25)
    assert np.flatnonzero(~screened(clear).kept).tolist() == [0, 1]
