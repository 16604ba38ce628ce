from functools import cache

import numpy as np
import pytest
from scipy.interpolate import CubicSpline

from made_up import axis, good, peak
from spectrawatch.alarms.quality_rule import QualityChart, QualitySettings
from spectrawatch.errors import UserError
from spectrawatch_trainer import Dataset, challenge, train

CONTAMINANT = 0.3 + peak(96, 1370, 30)
NEW = good(600, seed=5)
FAULTS = {
    "melamine": lambda size: [(1 - size) * NEW + size * CONTAMINANT],
    "band at 1378.95": lambda size: [NEW + size * peak(96, 1378.95, 0.02 * 96 / 95 * 1000)],
    "offset": lambda size: [NEW + size, NEW - size],
    "slope": lambda size: [NEW + sign * size * np.linspace(-0.5, 0.5, 96) for sign in (1, -1)],
    "scale": lambda size: [NEW * (1 + size), NEW * (1 - size)],
    "noise": lambda size: [NEW + np.random.default_rng(1).normal(0, size, NEW.shape)],
    "axis_shift": lambda size: [
        CubicSpline(axis(96), NEW, axis=1)(axis(96) + sign * size) for sign in (1, -1)
    ],
}


@cache
def challenged(method="consensus", **settings):
    training = train(Dataset.of(good(150), axis(96)), method, **settings)
    found = challenge(training, Dataset.of(CONTAMINANT[None], axis(96), ids=["melamine"]))
    return training.model, {each.fault: each for each in found}


@pytest.mark.parametrize("fault", FAULTS)
def test_new_spectra_are_rejected_at_the_stated_size_and_not_at_a_third_of_it(fault):
    model, found = challenged()

    def caught(size):
        return min(
            np.mean([v.verdict != "accept" for v in model.score(rows)]) for rows in FAULTS[fault](size)
        )

    assert caught(found[fault].limit) > 0.88
    assert caught(found[fault].limit / 3) < 0.7


def test_the_alarm_rises_in_time_at_the_stated_size_and_not_at_half_of_it():
    model, found = challenged()

    def raised(size):
        verdicts = model.score(FAULTS["melamine"](size)[0])
        runs = (verdicts[start : start + 10] for start in range(0, 600, 10))
        return np.mean([any(map(QualityChart(QualitySettings(), model).update, run)) for run in runs])

    assert raised(found["melamine"].alarm_limit) > 0.85
    assert raised(found["melamine"].alarm_limit / 2) < 0.5


def test_what_the_preprocessing_removes_has_no_limit():
    _, found = challenged("dd-simca", preprocess="cut:1200:2000,snv")
    assert {name for name, each in found.items() if each.limit is None} >= {
        "offset",
        "scale",
        "band at 1042.11",
    }
    assert found["noise"].limit


def test_each_class_and_each_named_variable_has_its_own_limit():
    values = (np.random.default_rng(0).normal(size=(120, 3)) + np.repeat([0, 20], 60)[:, None]) * [1, 1000, 1]
    data = Dataset.of(values, list("xyz"), classes=np.repeat(["a", "b"], 60))
    found = {(f.product, f.fault): f.limit for f in challenge(train(data, each_class=True))}
    assert len(found) == 6
    assert 500 < found["b", "step in y"] / found["b", "step in x"] < 2000


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"readings": 0}, "from 1 to 100"),
        ({"budget": 5}, "alarm setting"),
        ({"contaminants": np.ones((1, 5))}, "does not fit"),
        ({"contaminants": np.full((1, 96), np.nan)}, "no number"),
    ],
)
def test_mistakes_are_refused(options, message):
    with pytest.raises(UserError, match=message):
        challenge(train(good(20), "dd-simca"), **options)
