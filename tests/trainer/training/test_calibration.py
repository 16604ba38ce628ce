import numpy as np
import pytest

from made_up import axis, foreign, good, peak, write_csv
from spectrawatch.errors import UserError
from spectrawatch_trainer import Dataset, train

REFERENCE, RUN = good(30), good(40, seed=7)
MIXED = {"class": ["good"] * 40 + ["fake"] * 20}


@pytest.fixture
def calibrated(tmp_path):
    def calibrated(run, columns=None, classes=None, **settings):
        path = write_csv(tmp_path / "run.csv", run, **(columns or {}))
        data = Dataset.of(REFERENCE, axis(96), classes=classes)
        return train(data, calibrate=[str(path)], **settings).classes[0]

    return calibrated


def test_foreign_spectra_in_a_calibration_run_never_widen_the_limit(calibrated):
    run = np.vstack([RUN, foreign(20)])
    with pytest.raises(UserError, match="calibration run has several classes"):
        calibrated(run, MIXED)
    assert (
        calibrated(run, MIXED, reference="good").estimator.limit_.accept
        == calibrated(RUN).estimator.limit_.accept
    )


def test_invalid_readings_and_reference_spectra_are_left_out_of_a_calibration_run(calibrated):
    trained = calibrated(np.vstack([REFERENCE, RUN, np.full((1, 96), np.nan), np.ones((1, 96))]))
    assert trained.estimator.limit_.accept == calibrated(RUN).estimator.limit_.accept
    assert trained.notes[-2].endswith("among the reference spectra: 32.")


@pytest.mark.parametrize(
    ("run", "settings", "message"),
    [
        (REFERENCE, {}, "not among the reference spectra, and it has 0"),
        (RUN[[0] * 20], {}, "and it has 1;"),
        (RUN, {"classes": ["a", "b"] * 15, "each_class": True}, "needs a class column"),
        (RUN, {"columns": {"class": ["b"] * 40}, "reference": "a"}, "has no class 'a'"),
    ],
)
def test_a_run_that_cannot_set_the_limit_is_refused(calibrated, run, settings, message):
    with pytest.raises(UserError, match=message):
        calibrated(run, **settings)


def week(bad=slice(0), height=0.1):
    spectra = good(300, seed=9)
    spectra[bad] += height * peak(96, 1370)
    return spectra


def rejected(trained, spectra):
    return np.mean([verdict.verdict != "accept" for verdict in trained.model.score(spectra)])


@pytest.mark.parametrize("method", ["consensus", "dd-simca"])
@pytest.mark.parametrize(
    ("bad", "named"),
    [(slice(150, 250), "s150 to s249"), (slice(0, 12), "(s0 to s1"), (slice(0, 300, 5), "s0, s5")],
)
def test_bad_parts_of_a_run_are_named_and_do_not_become_good_product(calibrated, method, bad, named):
    trained = calibrated(week(bad), method=method)
    assert named in " ".join(trained.notes)
    assert rejected(trained, foreign(100)) == 1
    assert rejected(trained, good(500, seed=4)) < 0.1


@pytest.mark.parametrize(
    ("run", "message"), [(week(slice(None), 0.5), "times as large"), (week(slice(0, 180)), "s0 to s179")]
)
def test_another_product_or_a_mostly_bad_run_is_taken_only_by_force(calibrated, run, message):
    with pytest.raises(UserError, match=message):
        calibrated(run)
    assert message in " ".join(calibrated(run, force=True).warnings)


@pytest.mark.parametrize("memory", [0, 0.9])
def test_nothing_is_left_out_of_a_good_run(calibrated, memory):
    assert len(calibrated(good(300, seed=7, memory=memory)).calibration) == 300


def test_twice_the_noise_on_the_line_costs_twice_the_detection_limit_however_many_the_points():
    run = good(200, 1500, seed=7) + np.random.default_rng(0).normal(0, 0.003 * 3**0.5, (200, 1500))
    trained = train(good(100, 1500), calibrate=run, report=False).classes[0]
    factor = float(trained.notes[-1].split("must be ")[1].split()[0])
    assert factor == pytest.approx(2, abs=0.5)


@pytest.mark.parametrize("method", ["som", "ocsvm"])
def test_a_bad_day_is_left_out_also_for_a_method_that_barely_sees_it(calibrated, method):
    trained = calibrated(week(slice(150, 250), 0.04), method=method)
    assert not set(trained.calibration.ids) & {f"s{row}" for row in range(150, 250)}
    assert len(trained.calibration) > 190
