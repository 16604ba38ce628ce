"""A linear discriminant for each foreign class, which can only add rejects to a fitted model."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d

from spectrawatch.base.arrays import Array
from spectrawatch_trainer.data.folds import Folds
from spectrawatch_trainer.data.sampling import sample_rows
from spectrawatch_trainer.limits.tails import Limit, normal_limit
from spectrawatch_trainer.methods.consensus_members import MOST_FITTED, View

# All discriminants together may reject this share of alpha, on top of what the model rejects.
ALPHA_SHARE = 0.2
# As a share of the variance.
RIDGE = 1e-4
# The sd of the smoothing, as a share of the axis. The mean of a few foreign spectra is noisy.
SMOOTHING = 0.016
MOST_POWER = 4


@dataclass(frozen=True)
class KnownFaults:
    """`(row - mean) @ weights` is 1 at each class's threshold, where the distance is `limit`."""

    mean: Array
    weights: Array
    limit: float
    power: float

    def __call__(self, rows: Array) -> Array:
        """The distance [n] of preprocessed rows, by the class that each is most like. Traceable."""
        return self.distance((rows - self.mean) @ self.weights)

    def distance(self, scores: Array) -> Array:
        """From scores [n, classes]. Traceable."""
        distance: Array = self.limit * np.maximum(scores.max(axis=1), 0) ** self.power
        return distance


class Discriminants:
    """Finds `KnownFaults` against one set of good rows, whose folds are decomposed once."""

    def __init__(self, good: Array, folds: Folds, spectral: bool, limit: Limit, alpha: float) -> None:
        self._spectral, self._folds, self._limit, self._alpha = spectral, folds, limit, alpha
        self._view = view = View.of_spectra(good.shape[1]) if spectral else View.of_variables(good)
        self._mean = good.mean(axis=0)
        self._good = self._smoothed(view.bins(good - self._mean))
        self._ridge = RIDGE * self._good.var(axis=0).sum()
        self._parts = [self._decompose(self._good[~held]) for held in folds.masks()]
        self._whole = self._decompose(self._good)

    def fit(self, classes: Sequence[Array]) -> tuple[KnownFaults, Array]:
        """From each class's preprocessed rows. Also gives each good row's held-out distance."""
        means = np.array([rows.mean(axis=0) for rows in classes])
        centres = self._smoothed(self._view.bins(means - self._mean))
        scores = np.empty((len(self._good), len(classes)))
        for held, part in zip(self._folds.masks(), self._parts, strict=True):
            scores[held] = (self._good[held] - part[0]) @ self._directions(part, centres)
        chance = ALPHA_SHARE * self._alpha / len(classes)
        # A class that lies far out needs none of that chance: its threshold is halfway to it.
        thresholds = np.maximum([normal_limit(each, self._folds.unit, chance) for each in scores.T], 0.5)
        directions = self._smoothed((self._directions(self._whole, centres) / thresholds).T)
        weights = self._view.on_axis(directions, len(self._mean))
        faults = KnownFaults(self._mean, weights.T, self._limit.accept, self._power())
        return faults, faults.distance(scores / thresholds)

    def _smoothed(self, bins: Array) -> Array:
        """The filter is symmetric, so smoothing a direction is the same as smoothing the rows."""
        width = SMOOTHING * bins.shape[1]
        return gaussian_filter1d(bins, width, axis=1) if self._spectral else bins

    def _decompose(self, rows: Array) -> tuple[Array, Array, Array]:
        """The mean, the principal axes, and how much the ridge inverse shrinks each."""
        rows = rows[sample_rows(len(rows), MOST_FITTED)]
        _, values, axes = np.linalg.svd(rows - rows.mean(axis=0), full_matrices=False)
        variances = values**2 / len(rows)
        return rows.mean(axis=0), axes, variances / (variances + self._ridge)

    def _directions(self, part: tuple[Array, Array, Array], centres: Array) -> Array:
        """Fisher's directions [bins, classes], scaled so that good rows score 0 and each centre 1."""
        mean, axes, shrinking = part
        shifts = centres - mean
        directions = shifts - shifts @ axes.T * shrinking @ axes
        scaled: Array = directions.T / np.maximum(np.vecdot(directions, shifts), 1e-300)
        return scaled

    def _power(self) -> float:
        """So that a score of half the threshold is as far as a typical good row, and counts for nothing."""
        typical = np.exp(np.interp(0, self._limit.z, np.log(self._limit.distance)))
        return float(np.clip(np.log2(self._limit.accept / typical), 1, MOST_POWER))
