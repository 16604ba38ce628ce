"""Taking a batch's age out of its spectra, so that any method can judge what is left."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import clone

from spectrawatch.axis import Axis
from spectrawatch.base.arrays import Array
from spectrawatch_trainer.data.folds import FOLDS
from spectrawatch_trainer.learners.batch_path import MOST_KNOTS, BatchPath, Curve, knots_for, spread_factors
from spectrawatch_trainer.limits.tails import clip_outliers
from spectrawatch_trainer.methods.base import OneClassModel

# The limit is levelled over this many stretches of age at most, each of at least this many rows.
MOST_STRETCHES, ROWS_A_STRETCH = 12, 70
LEVELLING_ROUNDS = 2
# The level that is matched lies this many standard deviations above the mean log distance.
LEVEL = 1.5


@dataclass(frozen=True)
class AgeCorrection:
    """Replaces the path by the `centre` of good rows, and divides the rest by its `spread` at that age."""

    path: BatchPath
    centre: Array
    spread: Curve

    def __call__(self, rows: Array, ages: Array) -> Array:
        """Traceable."""
        return self.restored(rows - self.path.expected(rows, ages), ages)

    def restored(self, residuals: Array, ages: Array) -> Array:
        """The corrected rows, from their residuals to the path. Traceable."""
        rows: Array = self.centre + residuals / self.spread(ages)
        return rows


def fit_correction(
    rows: Array, ages: Array, batch: Array, axis: Axis, estimator: OneClassModel[Any], variables: bool
) -> tuple[AgeCorrection, Array]:
    """The correction, and the rows as a path that was fitted without their batch corrects them.

    Each of several `variables` has its own spread at each age. Beyond that, all are scaled alike until the
    `estimator`'s held-out distances are as large early as late.
    """
    path, paced = BatchPath.fitted(rows, ages, batch, estimator.alpha)
    residuals = np.empty_like(rows)
    for fold in range(min(FOLDS, batch.max() + 1)):
        held = batch % FOLDS == fold
        residuals[held] = rows[held] - path.without(held, rows, paced).expected(rows[held], ages[held])
    stretches = knots_for(ages, min(MOST_STRETCHES, len(rows) // ROWS_A_STRETCH) + 1)
    spread = Curve(stretches, np.ones((len(stretches), 1)))
    if variables:
        spread = spread_factors(
            ages, residuals, knots_for(ages, min(MOST_KNOTS, len(rows) // ROWS_A_STRETCH))
        )
    correction = AgeCorrection(path, rows.mean(axis=0), spread)
    for _ in range(LEVELLING_ROUNDS):
        trial = clone(estimator).fit(correction.restored(residuals, ages), groups=batch, axis=axis)
        excess = _levels(stretches, ages, np.log(trial.held_out_))(spread.ages)
        # A distance is a square.
        spread = Curve(spread.ages, spread.values * np.exp(excess / 2))
        correction = replace(correction, spread=spread)
    return correction, correction.restored(residuals, ages)


def _levels(knots: Array, ages: Array, logs: Array) -> Curve:
    """How far the larger of these log distances lie above their usual level, at each age."""
    middle = Curve.averaged(knots, ages, logs[:, None])(ages)[:, 0]
    counted, clipped = clip_outliers(logs - middle)
    ages, logs = ages[counted], (clipped + middle[counted])[:, None]
    mean = Curve.averaged(knots, ages, logs)
    levels = mean.values + LEVEL * np.sqrt(Curve.averaged(knots, ages, (logs - mean(ages)) ** 2).values)
    return Curve(knots, levels - levels.mean())
