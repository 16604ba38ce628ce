import numpy as np
import pytest
from scipy.signal import lfilter

from spectrawatch.alarms.trend_rule import MOST_PERIODS, Course

HOURS = np.arange(24 * 60)


def follow(levels, seed, readings=60):
    """The trend after each hour, and the hours at which drift was announced."""
    rng, course, trends, found = np.random.default_rng(seed), Course(), [], []
    scores = lfilter([0.87], [1, -0.5], rng.normal(size=len(levels) * readings)).reshape(-1, readings)
    for hour, level in enumerate(levels):
        if course.add((scores[hour] + level).tolist(), 3600.0 * hour):
            found.append(hour)
        trends.append(course.trend)
    assert len(course.levels) <= MOST_PERIODS
    return trends, found


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("level", [-0.5, 0, 0.4])
def test_a_steady_line_never_drifts_whatever_its_level(seed, level):
    assert follow(np.full(len(HOURS), level), seed)[1] == []


@pytest.mark.parametrize("seed", range(10))
def test_slow_drift_is_announced_once_before_a_fifth_is_rejected(seed):
    levels = np.maximum(HOURS - 200, 0) / 600
    trends, found = follow(levels, seed)
    # At a level of 0.8, a limit for 5% rejects 20%.
    assert len(found) == 1
    assert 0.2 < levels[found[0]] < 0.8
    assert trends[-1] == "drift"


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("size", [1, 4])
def test_a_sudden_change_is_a_step_and_no_drift(seed, size):
    trends, found = follow(size * (HOURS[:600] >= 300 + 7 * seed), seed)
    assert (found, trends[-1]) == ([], "step")


def test_a_fault_that_has_gone_leaves_the_line_steady():
    trends, found = follow(4.0 * ((HOURS[:400] >= 100) & (HOURS[:400] < 130)), 0)
    assert (found, trends[-1]) == ([], "steady")


def test_a_clock_that_is_set_back_does_not_stop_the_course():
    course = Course()
    for time in (1e9, 0, 3600):
        course.add([0.0] * 30, time)
    assert course.levels == [0]
