import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from made_up import good
from spectrawatch_trainer.data.copies import first_copies, first_near_copies
from spectrawatch_trainer.data.folds import make_folds


@settings(max_examples=15)
@given(
    rows=st.integers(12, 80), times=st.integers(2, 4), points=st.integers(16, 300), seed=st.integers(0, 99)
)
def test_rounded_copies_are_found_and_held_out_together(rows, times, points, seed):
    spectra = np.vstack([good(rows, points, seed).round(4 + i) for i in range(times)])
    assert first_near_copies(spectra).tolist() == list(range(rows)) * times
    assert np.ptp(make_folds(spectra).number.reshape(times, rows), axis=0).max() == 0


@pytest.mark.parametrize(
    "rows",
    [
        good(1000, memory=0.999),
        np.repeat(good(20), 5, axis=0) + np.random.default_rng(1).normal(0, 0.003, (100, 96)),
        np.random.default_rng(0).normal(size=(1000, 2)),
        np.random.default_rng(0).normal(size=(2000, 2)).round(1),
    ],
    ids=["a slow line", "replicates", "two variables", "two variables of one decimal"],
)
def test_separate_measurements_are_no_copies(rows):
    assert np.array_equal(first_near_copies(rows), np.arange(len(rows)))


def test_copies_are_found_however_far_apart_they_stand_in_a_long_table():
    spectra, expected = good(700), np.arange(700)
    expected[[1, 300, 699]] = 0, 255, 3
    rounded = np.where(np.c_[expected != np.arange(700)], spectra[expected].round(4), spectra)
    assert np.array_equal(first_near_copies(rounded), expected)


def test_rows_with_the_same_sum_are_not_therefore_identical():
    rows = np.array([[1, 2], [2, 1], [np.nan, 0], [1, 2], [np.nan, 0], [0, np.nan], [np.inf, -np.inf]])
    assert first_copies(rows).tolist() == [0, 1, 2, 0, 2, 5, 6]


def test_a_frozen_instrument_s_rows_of_a_few_variables_are_copies():
    rows = np.random.default_rng(0).normal(size=(100, 3)).round(2)
    assert first_near_copies(np.vstack([rows, np.tile(rows[-1], (80, 1))])).tolist() == [
        *range(100),
        *[99] * 80,
    ]
