"""Partial least squares with one response, as far as the data carries it."""

from dataclasses import dataclass

import numpy as np

from spectrawatch.base.arrays import Array

# Below this share of where it began, a covariance or a residual is rounding error.
NEGLIGIBLE = 1e-7


@dataclass(frozen=True)
class Pls:
    """`rotation` and `loadings` are [points, A], scaled so that each training score has variance 1."""

    mean: Array
    rotation: Array
    loadings: Array

    def __len__(self) -> int:
        return int(self.rotation.shape[1])

    def first(self, components: int) -> "Pls":
        return Pls(self.mean, self.rotation[:, :components].copy(), self.loadings[:, :components].copy())

    def project(self, x: Array) -> tuple[Array, Array]:
        """Scores [n, A] and residuals [n, points]. Traceable."""
        centred = x - self.mean
        scores = centred @ self.rotation
        return scores, centred - scores @ self.loadings.T


def fit_pls(rows: Array, response: Array, components: int) -> Pls:
    """Fewer `components` come back where the response is spent, or no residual would be left.

    Only the covariance is deflated, not the rows, which gives the components of NIPALS at less cost.
    """
    mean, free = rows.mean(axis=0), len(rows) - 1
    centred = rows - mean
    covariance = centred.T @ (response - response.mean())
    total = left = float(np.vdot(centred, centred))
    least = NEGLIGIBLE * np.sqrt(total) * np.linalg.norm(response)
    rotation = loadings = np.empty((rows.shape[1], 0))
    while rotation.shape[1] < components and np.linalg.norm(covariance) > least:
        weights = covariance - rotation @ (loadings.T @ covariance)
        scores = centred @ weights
        spread = np.sqrt(scores @ scores / free)
        weights, loading = weights / spread, centred.T @ (scores / (spread * free))
        left -= free * loading @ loading
        if left < NEGLIGIBLE * total:
            break
        covariance = covariance - loading * (weights @ covariance)
        rotation, loadings = np.column_stack([rotation, weights]), np.column_stack([loadings, loading])
    return Pls(mean, rotation, loadings)
