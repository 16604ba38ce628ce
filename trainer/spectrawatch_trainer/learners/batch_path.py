"""The path that good batches take as they age, and what is left of a spectrum when it is taken off."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import eigh, orth
from scipy.special import stdtrit

from spectrawatch.base.arrays import Array
from spectrawatch_trainer.learners.pca import fit_pca

MOST_KNOTS, ROWS_A_KNOT, KNOT_FOLDS = 50, 10, 5
# The last segment goes on for this many times its length, for a batch that gets further than any before.
LAST_REACH = 3.0
# A batch's pace is the log of its speed. It is sought in this range, and the path is fitted again each time.
PACES, ROUNDS = np.linspace(-0.7, 0.7, 71), 4
LEAST_TOLERANCE, CANDIDATES = 0.1, 41
SOURCES = 10
# A variable's spread at any age counts as at least this share of its spread overall.
LEAST_SPREAD = 0.5


@dataclass(frozen=True)
class Curve:
    """Values [knots, m] that are linear between rising `ages`."""

    ages: Array
    values: Array

    @classmethod
    def fitted(cls, ages: Array, at: Array, rows: Array) -> "Curve":
        """The least-squares curve with knots at `ages` through `rows`, which were measured `at` these."""
        hats, mean = _hats(ages, at), rows.mean(axis=0)
        # The slight penalty on steps carries the curve across knots that have no rows.
        steps = np.diff(np.eye(len(ages)), axis=0)
        return cls(
            ages, mean + np.linalg.solve(hats.T @ hats + 1e-3 * steps.T @ steps, hats.T @ (rows - mean))
        )

    @classmethod
    def averaged(cls, ages: Array, at: Array, rows: Array) -> "Curve":
        """Each knot's value is the mean of the `rows` near it, so it is positive if they are."""
        hats = _hats(ages, at) + 1e-9
        return cls(ages, hats.T @ rows / hats.sum(axis=0)[:, None])

    def __call__(self, at: Array) -> Array:
        """The values [n, m] at ages [n]; constant beyond the ends. Traceable."""
        return self.by_ramps(_ramps(self.ages, at[:, None], 1))

    def by_ramps(self, ramps: Array) -> Array:
        """The values, from how far along each segment [n, knots - 1] they lie. Traceable."""
        values: Array = self.values[0] + ramps @ np.diff(self.values, axis=0)
        return values


@dataclass(frozen=True)
class BatchPath:
    """The mean path at the usual pace. A batch may be ahead or behind by `tolerance`, and by one `step`."""

    curve: Curve
    projection: Array
    """[points, few]: the directions in which the path moves, in units of the residuals' spread."""
    tolerance: float
    step: float

    @classmethod
    def fitted(cls, rows: Array, ages: Array, batch: Array, alpha: float) -> tuple["BatchPath", Array]:
        """The path of rows from numbered batches, and each row's age at the usual pace."""
        count, paced = int(batch.max()) + 1, ages
        knots = min(MOST_KNOTS, max(len(rows) // ROWS_A_KNOT, 2), len(np.unique(ages)))
        for _ in range(ROUNDS):
            path = cls._through(knots_for(paced, knots), paced, rows)
            costs = np.column_stack(
                [
                    np.bincount(batch, path._costs(rows, ages[:, None] * np.exp(pace))[0][:, 0])
                    for pace in PACES
                ]
            )
            paces = PACES[costs.argmin(axis=1)]
            paced = ages * np.exp(paces - paces.mean())[batch]
        # A batch of a pace beyond the tolerance is rejected throughout, so that must be rarer than alpha.
        reach = stdtrit(count - 1, 1 - alpha / 8) * paces.std(ddof=1) * np.sqrt(1 + 1 / count)
        step = np.median(np.concatenate([np.diff(np.unique(ages[batch == each])) for each in range(count)]))
        path = cls._through(_best_knots(paced, rows, batch, knots), paced, rows)
        return replace(path, tolerance=float(np.clip(reach, LEAST_TOLERANCE, PACES[-1])), step=step), paced

    @classmethod
    def _through(cls, knots: Array, ages: Array, rows: Array) -> "BatchPath":
        curve = Curve.fitted(knots, ages, rows)
        return cls(curve, _discriminant(curve(ages), rows - curve(ages), len(knots)), 0, 0)

    def without(self, held: Array, rows: Array, paced: Array) -> "BatchPath":
        """The same path, fitted without the `held` rows."""
        path = self._through(self.curve.ages, paced[~held], rows[~held])
        return replace(path, tolerance=self.tolerance, step=self.step)

    def expected(self, rows: Array, ages: Array) -> Array:
        """The point of the path nearest to each row, among the ages that its own allows. Traceable."""
        sides = np.linspace(-1, 1, CANDIDATES)
        costs, ramps = self._costs(
            rows, ages[:, None] * np.exp(sides * self.tolerance) + sides * self.step / 2
        )
        weights = np.exp(np.maximum((costs.min(axis=1, keepdims=True) - costs) / 2, -60))
        weights = weights / weights.sum(axis=1, keepdims=True)
        return self.curve.by_ramps((weights[:, :, None] * ramps).sum(axis=1))

    def progress(self, rows: Array) -> Array:
        """Each row's place [n] in the path's main direction, where that spans 0 to 1. Traceable."""
        direction = self.projection[:, -1:]
        along = (self.curve.values @ direction)[:, 0]
        start, end = (along.min(), along.max())[:: 1 if along[-1] >= along[0] else -1]
        places: Array = ((rows - self.curve.values[0]) @ direction + (along[0] - start))[:, 0] / (
            end - start or 1
        )
        return places

    def _costs(self, rows: Array, ages: Array) -> tuple[Array, Array]:
        """The squared distance from each row to the path at each of its `ages` [n, m]."""
        ramps = _ramps(self.curve.ages, ages[:, :, None], LAST_REACH)
        along = Curve(self.curve.ages, (self.curve.values - self.curve.values[0]) @ self.projection)
        apart = ((rows - self.curve.values[0]) @ self.projection)[:, None, :] - along.by_ramps(ramps)
        return (apart * apart).sum(axis=2), ramps


def _best_knots(ages: Array, rows: Array, batch: Array, most: int) -> Array:
    """Those that best predict held-out batches. Each needless knot puts the reference's noise in the path."""

    def errors(knots: Array) -> Array:
        folds = (batch % KNOT_FOLDS == fold for fold in range(KNOT_FOLDS))
        left = [rows[held] - Curve.fitted(knots, ages[~held], rows[~held])(ages[held]) for held in folds]
        squares: Array = (np.vstack(left)[:, _varies(rows)] ** 2).mean(axis=0)
        return squares

    tried = [knots_for(ages, count) for count in np.unique(np.geomspace(2, most, 8).round().astype(int))]
    return min(tried, key=lambda knots: float(np.log(errors(knots) + 1e-300).mean()))


def _discriminant(path: Array, residuals: Array, knots: int) -> Array:
    """The directions [points, few] in which the `path` moves by more than chance, scaled to the residuals."""
    size = np.maximum(residuals.std(axis=0), 1e-3 * path.std(axis=0))
    size = np.where(_varies(path + residuals), size, np.inf)
    path, residuals = (path - path.mean(axis=0)) / size, residuals / size
    # The residuals' main directions are included so that the result can avoid them.
    basis = orth(np.hstack([fit_pca(part, SOURCES).loadings for part in (path, residuals)]))
    between, within = ((part @ basis).T @ (part @ basis) / len(part) for part in (path, residuals))
    ratios, directions = eigh(between, within + 1e-6 * np.eye(len(within)))
    # The largest ratio that the noise in the knots would give by itself.
    chance = (np.sqrt(knots) + np.sqrt(path.shape[1])) ** 2 / len(path)
    kept = ratios >= min(chance, ratios.max())
    projection: Array = basis @ directions[:, kept] / size[:, None]
    return projection


def _varies(rows: Array) -> Array:
    """The mask of the columns that are not constant."""
    mask: Array = np.ptp(rows, axis=0) > 1e-10 * np.abs(rows).max(axis=0)
    return mask


def knots_for(ages: Array, count: int) -> Array:
    """At most `count` ages, from the first to the last, with about as many rows between each two."""
    return np.unique(np.quantile(ages, np.linspace(0, 1, max(count, 2))))


def path_to_scatter(rows: Array, ages: Array) -> float:
    """The variance of the path through these rows, over that of the rows around it."""
    path = Curve.fitted(knots_for(ages, min(MOST_KNOTS, len(rows) // ROWS_A_KNOT)), ages, rows)(ages)
    return float(path.var(axis=0).sum() / (rows - path).var(axis=0).sum())


def spread_factors(ages: Array, residuals: Array, knots: Array) -> Curve:
    """By how much each variable's spread at each age exceeds its spread overall."""
    squares = residuals**2
    local = Curve.averaged(knots, ages, squares).values / np.maximum(squares.mean(axis=0), 1e-300)
    return Curve(knots, np.maximum(np.sqrt(local), LEAST_SPREAD))


def _ramps(knots: Array, ages: Array, last: float) -> Array:
    """How far along each segment an age lies, from 0 to 1, or to `last` in the last segment. Traceable."""
    ends = np.r_[np.ones(len(knots) - 2), last]
    ramps: Array = np.minimum(np.maximum((ages - knots[:-1]) / np.diff(knots), 0), ends)
    return ramps


def _hats(knots: Array, ages: Array) -> Array:
    """The weight [n, knots] of each knot at each age."""
    return -np.diff(_ramps(knots, ages[:, None], 1), prepend=1, append=0)
