import numpy as np
import pytest

from made_up import axis, foreign, good, write_csv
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
    assert trained.notes[-1].endswith("among the reference spectra: 32.")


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
