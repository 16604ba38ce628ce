import numpy as np
import pytest
from scipy.signal import lfilter

from made_up import good, peak
from spectrawatch_trainer.limits.slow_lines import SlowSources, batches, widened


def one_batch(rows):
    return np.zeros(len(rows), int)


def test_the_memory_of_a_long_run_is_found_and_needs_no_widening():
    rows = good(4000, memory=0.8)
    assert SlowSources.of(rows, one_batch(rows)).correlations == pytest.approx([0.8] * 4, abs=0.04)
    assert widened(rows, one_batch(rows)) is None


def test_independent_rows_and_a_file_sorted_by_batch_stay_as_they_are():
    rows = good(200)
    assert widened(rows, one_batch(rows)) is None
    assert widened(rows + np.repeat(good(10, seed=1), 20, axis=0), np.arange(200) // 20) is None


def test_one_slow_source_is_found_among_fast_ones_of_the_same_shapes():
    rng = np.random.default_rng(0)
    slow = lfilter([np.sqrt(1 - 0.95**2)], [1, -0.95], rng.normal(size=2000))
    rows = good(2000) + 0.02 * np.outer(slow, peak(96, 1250, 60) - peak(96, 1500, 40) + peak(96, 1380, 50))
    assert SlowSources.of(rows, one_batch(rows)).correlations == pytest.approx([0.95], abs=0.03)


def test_the_lots_of_one_slow_run_are_one_batch_and_true_batches_are_not():
    lots, slow = np.arange(200) // 20, good(200, memory=0.95)
    assert not batches(slow, lots).any()
    assert np.array_equal(batches(slow + np.repeat(good(10, seed=1), 20, axis=0), lots), lots)
    assert np.array_equal(batches(good(200), lots), lots)


def test_a_short_slow_run_is_widened_towards_the_true_range_and_only_along_its_sources():
    truth, new_band = good(5000, seed=99), peak(96, 1370) - peak(96, 1340) / 2 - peak(96, 1400) / 2
    axes = np.linalg.svd(truth - truth.mean(axis=0), full_matrices=False)[2][:4].T
    new_band -= axes @ (axes.T @ new_band)
    before, after = [], []
    for seed in range(10):
        rows = good(200, seed=seed, memory=0.95)
        wider = widened(rows, one_batch(rows))
        for found, each in ((before, rows), (after, wider)):
            found.append(np.linalg.eigvalsh(np.cov((each @ axes / (truth @ axes).std(axis=0)).T)).min())
        assert (wider @ new_band).std() < 1.2 * (rows @ new_band).std()
    # Even 200 independent rows show only about 0.75 of the true variance in their narrowest direction.
    assert np.median(before) < 0.4 < 0.5 < np.median(after)
