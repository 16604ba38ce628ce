import numpy as np
import pytest

from made_up import axis, batches, maturing, peak, rows, write_csv
from spectrawatch.cli import main
from spectrawatch.errors import UserError
from spectrawatch_trainer import Dataset, challenge, train, transfer, update


def dataset(count=12, seed=0):
    spectra, lots, ages = batches(count, seed)
    return Dataset.of(spectra, axis(96), lot=lots, elapsed=ages)


@pytest.fixture(scope="module")
def training():
    return train(dataset(), trajectory=True)


def rejected(model, spectra, ages):
    return np.array([verdict.verdict != "accept" for verdict in model.score(spectra, ages=ages)])


def test_alpha_holds_early_and_late_though_batches_vary_by_a_fifth_in_pace(training):
    spectra, _, ages = batches(100, seed=1)
    out = rejected(training.model, spectra, ages)
    assert 0.015 < out.mean() < 0.07
    assert max(out[ages // 150 == quarter].mean() for quarter in range(4)) < 0.09


@pytest.mark.parametrize(
    ("method", "steps"),
    [
        ("dd-simca", None),
        ("som", "cut:1100:1900,snv"),
        ("simca", "derivative,autoscale"),
        ("ocsvm", "despike"),
    ],
)
def test_any_method_with_any_steps_sees_a_stall_and_locates_a_new_band(method, steps):
    model = train(dataset(8), method, trajectory=True, preprocess=steps, report=False).model
    ages = np.linspace(400, 600, 60)
    assert rejected(model, maturing(ages, seed=2), ages).mean() < 0.2
    assert rejected(model, maturing(np.full(60, 150)), ages).all()
    first = model.explain(maturing(ages) + 0.3 * peak(96, 1150), ages=ages)[0]
    assert (axis(96)[first.first] <= 1150 <= axis(96)[first.last], first.direction) == (True, "higher")


@pytest.mark.parametrize(
    ("stage", "band", "name", "words"),
    [(100, 0, "behind", "is behind"), (550, 0, "ahead", "is ahead"), (280, 0.1, "product", "off the path")],
)
def test_the_cause_says_behind_ahead_or_off_the_path(training, stage, band, name, words):
    cause = training.model.cause(maturing([stage] * 3) + band * peak(96, 1150), ages=280)
    assert (cause.name, words in cause.words) == (name, True)
    if not band:
        assert float(cause.words.split()[-1]) == pytest.approx(stage, rel=0.25)


def test_an_age_that_is_unknown_or_beyond_the_oldest_good_batch_is_said(training):
    oldest = batches(12)[2].max()
    verdicts = training.model.score(maturing([600] * 4), ages=[np.nan, -1, 1.05 * oldest, 2 * oldest])
    assert [verdict.reason for verdict in verdicts] == ["unknown_age", "unknown_age", None, "too_old"]
    assert all("beyond the oldest good batch" in verdict.detail for verdict in verdicts[2:])
    assert training.model.score(maturing([0]))[0].reason == "unknown_age"


def test_timestamps_give_the_ages_that_elapsed_would(training, tmp_path, capsys):
    training.save(tmp_path / "model")
    ages, found = np.tile(np.arange(0, 600, 50), 2), []
    for name, cells in (("elapsed", ages), ("timestamp", ages + 1_790_000_000 + np.repeat([0, 5000], 12))):
        table = write_csv(tmp_path / "run.csv", maturing(ages), lot=np.repeat([*"AB"], 12), **{name: cells})
        assert main(["score", str(tmp_path / "model"), str(table), "--format", "csv"]) == 0
        found.append([float(row["ratio"]) for row in rows(capsys.readouterr().out)])
    assert found[0] == found[1]
    assert "Batches in their tunnel" in (tmp_path / "model" / "report.html").read_text()


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (dataset(3), "at least 5 good batches.*add 2 more"),
        (Dataset.of(maturing(range(50)), elapsed=range(50)), "`lot` column"),
        (Dataset.of(maturing(range(50)), lot=np.arange(50) // 5), "`elapsed` column"),
    ],
)
def test_data_that_gives_no_trajectory_is_refused_with_what_it_needs(data, message):
    with pytest.raises(UserError, match=message):
        train(data, trajectory=True)


def test_challenge_works_in_mid_batch_and_update_and_transfer_refuse(training):
    limits = [found.limit for found in challenge(training) if "band" in found.fault]
    assert 0.003 < np.median(limits) < 0.1
    for successor in (update, transfer):
        with pytest.raises(UserError, match="train --trajectory"):
            successor(training, dataset(seed=1))


@pytest.mark.parametrize("fault", ["empty belt", "spike"])
def test_what_is_not_the_product_does_not_bend_the_path(fault):
    data, rng = dataset(), np.random.default_rng(0)
    bad = rng.random(len(data)) < 0.15
    if fault == "spike":
        data.spectra[bad, rng.integers(0, 96, bad.sum())] += rng.uniform(0.5, 3, bad.sum())
    else:
        data.spectra[bad] = 0.03 + 0.02 * peak(96, 1500, 400) + rng.normal(0, 0.003, (bad.sum(), 96))
    dirty, clean = (train(rows, trajectory=True, report=False).model for rows in (data, data.take(~bad)))
    spectra, _, ages = batches(5, seed=1)
    ratios = [[verdict.ratio for verdict in model.score(spectra, ages=ages)] for model in (dirty, clean)]
    assert ratios[0] == pytest.approx(ratios[1], rel=0.03)


def test_a_calibration_run_loses_its_bad_batches_and_another_product_is_refused():
    run = dataset(seed=9)
    run.spectra[:160] += 0.08 * peak(96, 1900, 20)
    training = train(dataset(), trajectory=True, calibrate=run, report=False)
    assert "(1 to 16" in " ".join(training.classes[0].notes)
    spectra, _, ages = batches(100, seed=1)
    assert rejected(training.model, spectra, ages).mean() < 0.1
    assert rejected(training.model, spectra + 0.03 * peak(96, 1900, 20), ages).mean() > 0.95
    run.spectra[:] += 0.5 * peak(96, 1100, 20)
    with pytest.raises(UserError, match="times as large"):
        train(dataset(), trajectory=True, calibrate=run, report=False)
