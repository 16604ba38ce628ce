"""A second test for scores that are blind in some direction, or level off, so that nothing gross passes."""

from dataclasses import dataclass
from typing import Generic

import numpy as np
from scipy.special import ndtri

from spectrawatch.base.arrays import Array
from spectrawatch_trainer.methods.base import Fit
from spectrawatch_trainer.methods.sampled import SampledModel

# The fence stands this many standard deviations farther out than the score's own limit.
MARGIN = 1.0
STEEPEST = 2.0
# A score has no zero of its own, so it is counted from this quantile of the good rows' scores.
ORIGIN = 0.05


@dataclass(frozen=True)
class Fence:
    """Turns a size that sees everything into a distance, which takes over where it is the larger."""

    size: float
    distance: float
    power: float

    @classmethod
    def around(cls, distances: Array, sizes: Array, alpha: float) -> "Fence":
        """From the distances and sizes of good rows, both about log-normal."""
        logs = np.log(np.column_stack([distances, sizes]).clip(1e-300))
        spread = logs.std(axis=0, ddof=1).clip(1e-3)
        distance, size = np.exp(logs.mean(axis=0) + spread * (np.array([0, MARGIN]) - ndtri(alpha)))
        return cls(float(size), float(distance), min(float(spread[0] / spread[1]), STEEPEST))

    def __call__(self, distances: Array, sizes: Array) -> Array:
        """Traceable."""
        fenced: Array = np.maximum(distances, self.distance * (sizes / self.size) ** self.power)
        return fenced


@dataclass(kw_only=True, eq=False, repr=False)
class FencedModel(SampledModel[Fit], Generic[Fit]):
    """The statistics are a score of any sign and scale, higher when abnormal, and the radius.

    A score that rises without end in every direction needs no fence, and comes without the radius.
    """

    def _scale(self, statistics: Array) -> None:
        scores = statistics[:, 0]
        self.origin_, median = np.quantile(scores, [ORIGIN, 0.5]).tolist()
        # Outliers swell the standard deviation; in steps of that alone, all other rows would look alike.
        step = min(scores.std() / 6, (median - self.origin_) / 2 or np.inf)
        self.step_ = float(max(step, 1e-9 * abs(median)) or 1)
        fenced = statistics.shape[1] > 1
        self.fence_ = Fence.around(self._positive(scores), statistics[:, 1], self.alpha) if fenced else None

    def _combine(self, statistics: Array) -> Array:
        distance = self._positive(statistics[:, 0])
        return self.fence_(distance, statistics[:, 1]) if self.fence_ else distance

    def _positive(self, scores: Array) -> Array:
        """A hyperbola: straight for high scores, and above 0 for all."""
        x = np.maximum((scores - self.origin_) / self.step_, -3)
        positive: Array = (x + np.sqrt(x * x + 4)) / 2
        return positive


def with_radius(scores: Array, rows: Array, mean: Array) -> Array:
    """The statistics [n, 2]: `scores`, and each row's distance from the class mean. Traceable."""
    centred = rows - mean
    return np.stack([scores, np.sqrt(np.vecdot(centred, centred))], axis=1)
