"""The six distances that the consensus model weighs. All but the last start from one short projection."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from spectrawatch.base.arrays import Array
from spectrawatch_trainer.data.sampling import sample_rows
from spectrawatch_trainer.learners.pca import Pca, fit_pca
from spectrawatch_trainer.tracing.operations import rows_of, smallest

MEMBERS = ("neighbours", "pattern", "shape", "mahalanobis", "bands", "detail")
COORDINATES = 48
# The sd of the smoothing in the slope view, as a share of the axis.
SMOOTHING = 0.016
# The slope of an offset is nil; this much of it is kept so that a huge one cannot pass.
OFFSET_WEIGHT = 0.3
NEIGHBOURS = 3
# This much of the distance to the centre is added, or every thinly sampled spot would look foreign.
CENTRE_SHARE = 0.2
# The Mahalanobis ridge, as a share of the variance: small, so that a faint new constituent stands out.
RIDGE = 0.003
# More rows than these add time, to the fit and to every score, but no accuracy.
MOST_FITTED, MOST_STORED = 1000, 144
# Distances are in units of the reference rows' variance. Below this they are rounding error.
FLOOR = 1e-9


class View(NamedTuple):
    """An orthonormal `basis` [points, K], and the weight of each coordinate in the slope view."""

    basis: Array
    weights: Array

    @classmethod
    def spectral(cls, points: int) -> "View":
        """Slow cosines. Weighting them so is a smoothed first derivative, at a fraction of its cost."""
        k = np.arange(min(points, COORDINATES))
        basis = np.cos(np.pi * np.outer(np.arange(points) + 0.5, k) / points)
        weights = np.maximum(k, OFFSET_WEIGHT) * np.exp(-0.5 * (np.pi * k * SMOOTHING) ** 2)
        return cls(basis / np.linalg.norm(basis, axis=0), weights)

    @classmethod
    def plain(cls, rows: Array) -> "View":
        """The rows as they are, or their main components if they are long."""
        short = rows.shape[1] <= 2 * COORDINATES
        basis = np.eye(rows.shape[1]) if short else fit_pca(rows, COORDINATES).loadings
        return cls(basis, np.ones(basis.shape[1]))


@dataclass(frozen=True)
class Settings:
    """What all folds share: a fold of few groups varies too little to set its own `unit` and `ridge`."""

    spectral: View | None
    components: int
    unit: float
    ridge: float

    @classmethod
    def choose(cls, rows: Array, spectral: bool, components: int) -> "Settings":
        view = View.spectral(rows.shape[1]) if spectral else View.plain(rows)
        variances = _axes(rows @ view.basis * view.weights)[0]
        total = rows.var(axis=0).sum()
        # The first component is mostly scatter or path length, which says nothing of the chemistry's scale.
        ridge = RIDGE * variances[1:].sum() / total + FLOOR
        return cls(view if spectral else None, components, float(np.sqrt(total)), float(ridge))


@dataclass(frozen=True)
class Members:
    """`maps` [4, K, K] take the slope view to the residuals of the members from pattern to bands.

    `stored` holds reference rows in that view.
    """

    pca: Pca
    unit: float
    view: View
    maps: Array
    stored: Array

    @classmethod
    def fit(cls, rows: Array, settings: Settings) -> "Members":
        view = basis, weights = settings.spectral or View.plain(rows)
        pca = fit_pca(rows / settings.unit, settings.components)
        coordinates = (rows / settings.unit - pca.mean) @ basis
        slopes = coordinates * weights
        variances, axes = _axes(slopes)
        maps = [
            _without(axes[:, :1]),
            _without(np.linalg.qr((pca.mean @ basis * weights + FLOOR)[:, None])[0]),
            axes / np.sqrt(variances + settings.ridge) @ axes.T,
            _without(_axes(coordinates)[1][:, : len(pca)]) / weights[:, None],
        ]
        return cls(pca, settings.unit, view, np.array(maps), slopes[sample_rows(len(rows), MOST_STORED)])

    def distances(self, x: Array) -> Array:
        """The squared distance of each of `MEMBERS`, as [n, 6]. Traceable."""
        slopes, residuals, detail = self._project(x)
        # The row's own length is part of its distance to every neighbour, so it is added once, below.
        nearest = smallest(self._apart(slopes), min(NEIGHBOURS, len(self.stored))).mean(axis=1, keepdims=True)
        own, middle, last = (np.vecdot(part, part) for part in (slopes[:, None], residuals, detail[:, None]))
        parts = [nearest + (1 + CENTRE_SHARE) * own, middle, last / self.unit**2]
        distances: Array = np.concatenate(parts, axis=1) + FLOOR
        return distances

    def deviations(self, x: Array) -> list[Array]:
        """For each member, the row minus what it expects, [n, points], on any scale. Traceable."""
        slopes, residuals, detail = self._project(x)
        from_nearest = slopes - rows_of(self.stored, self._apart(slopes).argmin(axis=1))
        short = [from_nearest, *(residuals[:, i] for i in range(len(self.maps)))]
        return [*(part @ self.view.basis.T for part in short), detail / self.unit]

    def _project(self, x: Array) -> tuple[Array, Array, Array]:
        centred = x - self.pca.mean * self.unit
        slopes = centred @ (self.view.basis * (self.view.weights / self.unit))
        residuals = (slopes @ np.hstack(list(self.maps))).reshape(-1, *self.maps.shape[:2])
        return slopes, residuals, centred - centred @ self.pca.loadings @ self.pca.loadings.T

    def _apart(self, slopes: Array) -> Array:
        apart: Array = slopes @ (-2 * self.stored.T) + np.vecdot(self.stored, self.stored)
        return apart


def _axes(rows: Array) -> tuple[Array, Array]:
    """All variances and principal axes of short rows, the largest first."""
    variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(rows, rowvar=False, ddof=0)))
    return np.maximum(variances[::-1], 0), axes[:, ::-1]


def _without(directions: Array) -> Array:
    projector: Array = np.eye(len(directions)) - directions @ directions.T
    return projector
