"""Tells slow drift from a sudden change, by the line's course since its model went live.

The course is the mean normal score of each period. Good product stays near 0; the quality alarm starts to
gather evidence at about 0.5. A rise is fitted both as a step and as a ramp, and the better fit names it.
"""

from typing import Literal, get_args

import msgspec
import numpy as np

from spectrawatch.base.arrays import Array, median

Trend = Literal["steady", "drift", "step"]
TRENDS: tuple[Trend, ...] = get_args(Trend)

# Periods start at an hour. When the course is full they double, so that it covers up to six weeks.
FIRST_SECONDS, LONGEST_SECONDS = 3600.0, 32 * 3600.0
MOST_PERIODS, FEWEST_PERIODS, FEWEST_READINGS = 32, 8, 20
# A level, and a rise, at which a promise of 5% false rejects has become 9%.
LEVEL = 0.3
STANDARD_ERRORS = 5.0
SHORTEST_RAMP, SHORTEST_STEP = 6, 3
DRIFT_MESSAGE = (
    "The line has drifted slowly from its model. Check the instrument; if the laboratory passes the recent "
    "lots, export them with `history --spectra` and give them to `update`."
)


class Course(msgspec.Struct):
    """The finished periods' mean scores, and the sum of the period that is running."""

    levels: list[float] = []
    seconds: float = FIRST_SECONDS
    start: float | None = None
    total: float = 0.0
    count: int = 0
    trend: Trend = "steady"

    def add(self, scores: list[float], time: float) -> bool:
        """Take the normal scores of product made at `time`. True if slow drift has just been found."""
        if self.start is None or time < self.start:
            self.start = time
        self.total += sum(scores)
        self.count += len(scores)
        if time - self.start < self.seconds or self.count < FEWEST_READINGS:
            return False
        self.levels.append(round(self.total / self.count, 3))
        self.start, self.total, self.count = time, 0.0, 0
        if len(self.levels) >= MOST_PERIODS:
            self._shorten()
        before, self.trend = self.trend, _classify(np.array(self.levels), self.trend)
        return self.trend == "drift" != before

    def _shorten(self) -> None:
        if self.seconds < LONGEST_SECONDS:
            self.levels = np.reshape(self.levels, (-1, 2)).mean(axis=1).round(3).tolist()
            self.seconds *= 2
        else:
            del self.levels[1]  # the first stays, as the level at which the model began


def _classify(levels: Array, before: Trend) -> Trend:
    if len(levels) < FEWEST_PERIODS:
        return "steady"
    # Once found, a rise stands until it has clearly gone, so that the warning does not come and go.
    if median(levels[-SHORTEST_STEP:]) < (LEVEL if before == "steady" else LEVEL / 2):
        return "steady"
    noise = 1.05 * float(median(np.abs(np.diff(levels))))
    # A fault that came and went, or has only just begun, is no part of a trend.
    padded = np.r_[levels[1], levels, levels[-2]]
    levels = median([padded[:-2], padded[1:-1], padded[2:]])
    periods = np.arange(len(levels))
    ramps = np.maximum(periods - periods[:-SHORTEST_RAMP, None], 0)
    fits: dict[Trend, tuple[float, float]] = {
        "drift": _best_fit(levels, ramps / ramps[:, -1:]),
        "step": _best_fit(levels, (periods >= periods[1:, None]).astype(float)),
    }
    trend = max(fits, key=lambda name: fits[name][0])
    size, rise = fits[trend]
    return trend if rise >= LEVEL and size >= STANDARD_ERRORS * noise else before


def _best_fit(levels: Array, shapes: Array) -> tuple[float, float]:
    """The length of the levels' projection on the best of `shapes`, which run from 0 to 1, and its rise."""
    shapes = shapes - shapes.mean(axis=1, keepdims=True)
    lengths = np.linalg.norm(shapes, axis=1)
    sizes = shapes @ levels / lengths
    best = sizes.argmax()
    return float(sizes[best]), float(sizes[best] / lengths[best])
