"""The five distances of the consensus model, and the vote that joins them."""

from dataclasses import dataclass

import numpy as np

from spectrawatch.base.arrays import Array
from spectrawatch_trainer.data.sampling import sample_rows
from spectrawatch_trainer.learners.pca import Pca, fit_pca
from spectrawatch_trainer.limits.outliers import most_outliers
from spectrawatch_trainer.tracing.operations import rows_of, smallest, squared_lengths

MEMBERS = ("neighbours", "pattern", "mahalanobis", "fine", "detail")
# A spectrum is averaged down to at most this many bins, and the slope view keeps this many cosines of them.
BINS, COORDINATES = 192, 48
BLOCK = 16
# The sd of the smoothing in the slope view, as a share of the axis.
SMOOTHING = 0.016
# The slope of an offset is nil; this much of it is kept so that a huge one cannot pass.
OFFSET_WEIGHT = 0.3
NEIGHBOURS = 3
# This much of the distance to the centre is added, or every thinly sampled spot would look foreign.
CENTRE_SHARE = 0.2
# The Mahalanobis ridges, as shares of the variance: small, so that a faint new constituent stands out.
RIDGE, FINE_RIDGE = 3e-6, 1e-6
# Variables have no finer view. For them `fine` is a second Mahalanobis distance, with this ridge.
VARIABLES_RIDGE = 0.003
FINE_COMPONENTS = 64
# More rows than these add time, to the fit and to every score, but no accuracy.
MOST_FITTED, MOST_STORED = 1000, 64
# Distances are in units of the reference rows' variance. Below this they are rounding error.
FLOOR = 1e-9
MOST_COMPONENTS = 10
# How far the largest standard score leads: 0 would be the members' mean, and infinity their maximum.
SHARPNESS = 2.5
# In standard scores, in the order of `MEMBERS`.
HANDICAPS = np.array([1.5, 0.75, 0, -0.25, 2.5])
# Mahalanobis and fine have a further handicap of this much over the number of groups. They see the faintest
# differences, and with few groups those between good batches are not yet known.
FEW_GROUPS, FAINT_MEMBERS = 10.0, np.array([0, 0, 1, 1, 0])
# Noise at many points is so steady that, without this, a few percent more of it would reject everything.
LEAST_SPREAD = 0.05


@dataclass(frozen=True)
class View:
    """Sums of `width` neighbouring points, an orthonormal `basis` of those, and each coordinate's weight."""

    width: int
    basis: Array
    weights: Array

    @classmethod
    def of_spectra(cls, points: int) -> "View":
        """Slow cosines. Weighting them so is a smoothed first derivative, at a fraction of its cost."""
        width = -(-points // BINS)
        bins = points if width == 1 else BLOCK * -(-points // (BLOCK * width))
        k, centres = np.arange(min(points // width, COORDINATES)), (np.arange(bins) + 0.5) * width / points
        basis = np.cos(np.pi * np.outer(centres.clip(max=1), k)) * (np.arange(bins) * width < points)[:, None]
        weights = np.maximum(k, OFFSET_WEIGHT) * np.exp(-0.5 * (np.pi * k * SMOOTHING) ** 2)
        return cls(width, basis / np.linalg.norm(basis, axis=0), weights / weights.max())

    @classmethod
    def of_variables(cls, rows: Array) -> "View":
        """The rows as they are, or their main components if they are long."""
        short = rows.shape[1] <= 2 * COORDINATES
        basis = np.eye(rows.shape[1]) if short else fit_pca(rows, COORDINATES).loadings
        return cls(1, basis, np.ones(basis.shape[1]))

    def bins(self, x: Array) -> Array:
        """Traceable. One small matrix serves every `BLOCK` bins, which is faster than a reduction."""
        if self.width == 1:
            return x
        count, block = len(self.basis), BLOCK * self.width
        if missing := -x.shape[1] % block:
            x = np.pad(x, [(0, 0), (0, missing)])
        sums = x.reshape(-1, block) @ np.repeat(np.eye(BLOCK), self.width, axis=0)
        bins: Array = sums.reshape(-1, count)
        return bins

    def slopes(self, bins: Array) -> Array:
        """The coordinates in the slope view. Traceable."""
        slopes: Array = bins @ (self.basis * self.weights)
        return slopes

    def on_axis(self, bins: Array, points: int) -> Array:
        """Each bin's value at each of its points. Traceable."""
        return bins[:, np.arange(points) // self.width]


@dataclass(frozen=True)
class Settings:
    """What all folds share: a fold of few groups varies too little to set its own `unit` and `ridges`."""

    view: View | None
    components: int
    unit: float
    ridges: tuple[float, float]

    @classmethod
    def choose(cls, rows: Array, spectral: bool, components: int) -> "Settings":
        """From the rows of the final fit."""
        view = View.of_spectra(rows.shape[1]) if spectral else View.of_variables(rows)
        unit = float(np.sqrt(rows.var(axis=0).sum()))
        bins = view.bins(rows / unit)
        ridges = _ridge(view.slopes(bins), RIDGE), _ridge(bins, FINE_RIDGE if spectral else VARIABLES_RIDGE)
        return cls(view if spectral else None, components, unit, ridges)


@dataclass(frozen=True)
class Members:
    """`maps` [2, K, K] take the slope view to the residuals of pattern and mahalanobis.

    `stored` holds reference rows in that view. The bins, less their `fine` components times `shrinking`,
    are the residual of the member of that name.
    """

    unit: float
    view: View
    pca: Pca
    maps: Array
    stored: Array
    fine: Array
    shrinking: Array

    @classmethod
    def fit(cls, rows: Array, settings: Settings) -> "Members":
        """Fit to preprocessed rows."""
        view, rows = settings.view or View.of_variables(rows), rows / settings.unit
        pca = fit_pca(rows, settings.components)
        bins = view.bins(rows - pca.mean)
        slopes = view.slopes(bins)
        variances, axes = np.linalg.eigh(slopes.T @ slopes / len(slopes))
        maps = [
            np.eye(len(axes)) - np.outer(axes[:, -1], axes[:, -1]),
            axes / np.sqrt(np.maximum(variances, 0) / settings.ridges[0] + 1) @ axes.T,
        ]
        fine = fit_pca(bins, FINE_COMPONENTS)
        shrinking = 1 - (fine.variances / settings.ridges[1] + 1) ** -0.5
        stored = slopes[sample_rows(len(rows), MOST_STORED)]
        return cls(settings.unit, view, pca, np.array(maps), stored, fine.loadings, shrinking)

    @property
    def floors(self) -> Array:
        """The distances that are only rounding error."""
        floors: Array = np.array([1, 1, RIDGE, FINE_RIDGE, 1]) * (FLOOR * self.unit**2)
        return floors

    def distances(self, x: Array) -> Array:
        """The squared distance of each of `MEMBERS`, as [n, 5]. Traceable."""
        slopes, residuals, fine, detail = self._project(x)
        # The row's own length is part of its distance to every neighbour, so it is added once, here.
        nearest = smallest(self._apart(slopes), min(NEIGHBOURS, len(self.stored))).mean(axis=1, keepdims=True)
        parts = [nearest + squared_lengths(slopes), np.vecdot(residuals, residuals)]
        distances: Array = (
            np.concatenate([*parts, *map(squared_lengths, (fine, detail))], axis=1) + self.floors
        )
        return distances

    def deviations(self, x: Array) -> list[Array]:
        """For each member, the row minus what it expects, [n, points]. Traceable."""
        slopes, residuals, fine, detail = self._project(x)
        from_nearest = slopes - rows_of(self.stored * self.unit, self._apart(slopes).argmin(axis=1))
        bins = [part @ self.view.basis.T for part in (from_nearest, residuals[:, 0], residuals[:, 1])]
        parts = [*(self.view.on_axis(part, x.shape[1]) for part in (*bins, fine)), detail]
        return [part / self.unit for part in parts]

    def _project(self, x: Array) -> tuple[Array, Array, Array, Array]:
        centred, loadings = x - self.pca.mean * self.unit, self.pca.loadings
        bins = self.view.bins(centred)
        slopes = self.view.slopes(bins)
        residuals = (slopes @ np.hstack(list(self.maps))).reshape(-1, *self.maps.shape[:2])
        fine = bins - bins @ self.fine @ (self.fine * self.shrinking).T
        return slopes, residuals, fine, centred - centred @ loadings @ loadings.T

    def _apart(self, slopes: Array) -> Array:
        """The part of the distance to each stored row that is not the row's own length."""
        stored, share = self.stored * self.unit, 1 / (1 + CENTRE_SHARE)
        apart: Array = slopes @ (-2 * share * stored.T) + share * np.vecdot(stored, stored)
        return apart


@dataclass(frozen=True)
class Vote:
    """A soft maximum of the members' log distances, each standardised on good product."""

    shifts: Array
    spreads: Array

    @classmethod
    def estimate(cls, distances: Array, groups: int) -> "Vote":
        """From the members' distances [n, 5] of good rows, which come from this many groups."""
        logs = np.log(distances)
        spreads = np.maximum(logs.std(axis=0), LEAST_SPREAD)
        return cls(logs.mean(axis=0) / spreads + HANDICAPS + FAINT_MEMBERS * FEW_GROUPS / groups, spreads)

    def scores(self, distances: Array) -> Array:
        """Each member's log weight in the vote, [n, 5]. Traceable."""
        scores: Array = np.log(distances) * (SHARPNESS / self.spreads) - SHARPNESS * self.shifts
        return scores

    def __call__(self, distances: Array) -> Array:
        """Scaled to grow no faster than any member, so that it cannot overflow before they do. Traceable."""
        total = np.logaddexp.reduce(self.scores(distances), axis=1)
        distance: Array = np.exp(total * (self.spreads.min() / SHARPNESS))
        return distance


def possible_components(rows: int, smallest_fit: int, points: int) -> int:
    """The most that `detail` can leave out, if the smallest fold's fit loses its outliers too."""
    return max(1, min(smallest_fit - most_outliers(rows) - 2, min(points, COORDINATES) // 2))


def usual_components(rows: int, smallest_fit: int, points: int) -> int:
    """How many it leaves out by default."""
    return min(MOST_COMPONENTS, rows // 4, possible_components(rows, smallest_fit, points))


def _ridge(rows: Array, share: float) -> float:
    """The first component is mostly scatter or path length, which says nothing of the chemistry's scale."""
    total = rows.var(axis=0).sum()
    return float(share * max(total - fit_pca(rows, 1).variances.sum() * (1 - 1 / len(rows)), 0) + FLOOR)
