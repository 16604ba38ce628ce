"""Euclidean distances from spectra to a fixed set of points."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spectrawatch.base.arrays import Array
from spectrawatch_trainer.tracing.operations import rows_of


@dataclass(frozen=True)
class Points:
    """`offsets` [m, points] are measured from `mean`: without that, one matrix product would lose digits."""

    mean: Array
    offsets: Array

    @classmethod
    def of(cls, rows: Array) -> "Points":
        """The points `rows` [m, points]."""
        mean = rows.mean(axis=0)
        return cls(mean, rows - mean)

    def squared_distances(self, rows: Array) -> Array:
        """[n, m]. Traceable."""
        centred = rows - self.mean
        squares: Array = np.maximum(np.vecdot(centred, centred)[:, None] + self._partial_squares(centred), 0)
        return squares

    def residuals(self, rows: Array) -> Array:
        """Each row minus its nearest point. Traceable."""
        centred = rows - self.mean
        residuals: Array = centred - rows_of(self.offsets, self._partial_squares(centred).argmin(axis=1))
        return residuals

    def _partial_squares(self, centred: Array) -> Array:
        """The squared distances, but for the part that is the same for every point."""
        squares: Array = self._lengths - 2 * (centred @ self.offsets.T)
        return squares

    @cached_property
    def _lengths(self) -> Array:
        lengths: Array = np.vecdot(self.offsets, self.offsets)
        return lengths
