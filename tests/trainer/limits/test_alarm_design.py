"""The quality alarm from end to end: designed by the trainer, run by the monitor's chart."""

from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from made_up import axis, foreign, good, write_csv
from spectrawatch.alarms.quality_rule import QualityChart, QualitySettings
from spectrawatch.model.verdict import Verdict, invalid
from spectrawatch_trainer import Dataset, train
from spectrawatch_trainer.limits.alarm_design import _thresholds


@cache
def trained(memory=0.0, seed=0, method="consensus"):
    return train(good(200, seed=seed, memory=memory), method, report=False).model


def alarm(model, spectra, **settings):
    chart = QualityChart(QualitySettings(**settings), model)
    return np.array([chart.update(verdict) for verdict in model.score(spectra)])


def rises(active):
    return int((np.diff(active.astype(int), prepend=0) == 1).sum())


def test_with_a_known_centre_and_spread_the_threshold_is_the_markov_chain_s():
    # The exact thresholds of a CUSUM with an allowance of 0.5, for run lengths of 370 and 1,000.
    assert _thresholds(np.array([370, 1000]), 0.5, 1e9) == pytest.approx([4.095, 5.071], abs=0.02)


@pytest.mark.parametrize("memory", [0, 0.8])
@pytest.mark.parametrize("budget", [1000, 10_000])
def test_a_budget_is_kept(budget, memory):
    line = good(50_000, seed=99, memory=memory)
    alarms = sum(rises(alarm(trained(memory, seed), line, budget=budget)) for seed in range(8))
    # With memory, the model allows for more drift than most lines turn out to have.
    assert (0.05 if memory else 0.1) <= alarms / (8 * len(line) / budget) <= 1.5


def test_a_slow_line_keeps_its_budget_when_calibrated_on_a_long_run(tmp_path):
    line, alarms = good(50_000, seed=99, memory=0.95), 0
    for seed in range(4):
        run = write_csv(tmp_path / "run.csv", good(2000, seed=seed + 10, memory=0.95))
        model = train(Dataset.of(good(100, seed=seed), axis(96)), calibrate=[str(run)], report=False).model
        alarms += rises(alarm(model, line, budget=10_000))
    assert 1 / 3 <= alarms / (4 * len(line) / 10_000) <= 3


def test_a_shift_too_faint_to_reject_every_reading_raises_one_lasting_alarm():
    def rejected(height):
        return np.mean([v.verdict == "reject" for v in trained().score(foreign(500, height=height))])

    faint = next(height for height in np.arange(0.002, 0.03, 0.0005) if rejected(height) > 0.5)
    active = alarm(trained(), foreign(500, height=faint))
    assert rejected(faint) < 0.7
    assert (rises(active), active[50:].all()) == (1, True)


@pytest.mark.parametrize("method", ["consensus", "dd-simca"])
@pytest.mark.parametrize("memory", [0, 0.8, 0.99])
def test_a_wrong_product_alarms_within_five_readings_and_clears_soon_after(memory, method):
    usual = good(200, memory=memory)[np.random.default_rng(0).permutation(200)[:40]]
    active = alarm(trained(memory, method=method), np.vstack([foreign(300, height=0.2), usual]))
    assert active[4:300].all()
    assert not active[325:].any()


def test_a_file_sorted_by_batch_is_not_taken_for_a_slow_line():
    spectra = good(200) + np.repeat(good(10, seed=1) - good(10, seed=2), 20, axis=0)
    design = (
        train(Dataset.of(spectra, groups=np.arange(200) // 20), report=False).classes[0].bundle.file.alarm
    )
    assert design.correlation == 0
    assert trained(0.8).judges(None)[0].file.alarm.correlation == pytest.approx(0.8, abs=0.1)


def test_a_short_run_of_a_slow_line_keeps_alpha_and_the_budget_and_sees_a_new_band():
    line, models = good(30_000, seed=99, memory=0.95), [trained(0.95, seed) for seed in range(8)]
    assert np.mean([v.verdict == "reject" for model in models for v in model.score(line[::10])]) < 0.07
    assert sum(rises(alarm(model, line, budget=10_000)) for model in models) <= 8 * 3
    assert all(v.verdict == "reject" for model in models for v in model.score(foreign(50, height=0.03)))


@pytest.mark.parametrize("method", ["dd-simca", "simca", "uneq", "pls-dm"])
def test_a_distance_made_of_the_slow_sources_keeps_both_promises_without_a_cautious_limit(method):
    line, models = good(25_000, seed=99, memory=0.95), [trained(0.95, seed, method) for seed in range(8)]
    assert 0.01 < np.mean([v.verdict == "reject" for model in models for v in model.score(line[::20])]) < 0.06
    # The budget allows 2 on average, and chance seldom makes that more than 5.
    assert sum(rises(alarm(model, line)) for model in models) <= 5
    assert all(alarm(model, foreign(10, height=0.05))[-1] for model in models)


def test_an_overfitted_published_limit_rejects_much_but_does_not_alarm():
    model = train(good(30), "dd-simca", limits="training", components=10, report=False).model
    line = good(2000, seed=3)
    assert np.mean([v.verdict == "reject" for v in model.score(line)]) > 0.5
    assert rises(alarm(model, line)) <= 1
    assert alarm(model, foreign(5))[-1]


@given(
    st.lists(st.sampled_from(["accept", "reject", "invalid"]), max_size=60),
    st.integers(1, 5),
    st.integers(0, 5),
)
def test_a_fixed_rule_counts_the_last_valid_readings(words, rejects, more):
    chart, valid, before = (
        QualityChart(QualitySettings(rejects=rejects, of_last=rejects + more), trained()),
        [],
        False,
    )
    for word in words:
        valid += [word] * (word != "invalid")
        count = valid[-rejects - more :].count("reject")
        active = chart.update(invalid("flat", "") if word == "invalid" else Verdict(word, 1.0, 0.5, 0.0))
        assert active == (count >= rejects or (before and count > rejects / 2))
        before = active
