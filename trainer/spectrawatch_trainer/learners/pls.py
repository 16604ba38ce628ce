"""Partial least squares with one response, with no more components than the data holds."""

import warnings
from dataclasses import dataclass

import numpy as np
from sklearn.cross_decomposition import PLSRegression

from spectrawatch.base.arrays import Array

# Below this share of where it began, a covariance or a residual is rounding error.
NEGLIGIBLE = 1e-7
ROUNDING = 1e-15


@dataclass(frozen=True)
class Pls:
    """`rotation` and `loadings` are [points, A], scaled so that each training score has variance 1."""

    mean: Array
    rotation: Array
    loadings: Array

    def __len__(self) -> int:
        return int(self.rotation.shape[1])

    def first(self, components: int) -> "Pls":
        """The same model with only its first components."""
        return Pls(self.mean, self.rotation[:, :components].copy(), self.loadings[:, :components].copy())

    def project(self, x: Array) -> tuple[Array, Array]:
        """Scores [n, A] and residuals [n, points]. Traceable."""
        centred = x - self.mean
        scores = centred @ self.rotation
        return scores, centred - scores @ self.loadings.T


def fit_pls(rows: Array, response: Array, components: int) -> Pls:
    """Fewer `components` come back where the response is spent, or no residual would be left."""
    mean, target = rows.mean(axis=0), response - response.mean()
    centred = rows - mean
    size = np.linalg.norm(centred)
    least = NEGLIGIBLE * np.linalg.norm(response)
    if np.linalg.norm(centred.T @ target) <= least * size:
        return Pls(mean, np.empty((len(mean), 0)), np.empty((len(mean), 0)))
    # The library's tolerances are absolute. It goes on past the rank, where an exact zero would give NaN.
    scaled = centred / size + ROUNDING * np.eye(*rows.shape)
    with warnings.catch_warnings(action="ignore"):
        pls = PLSRegression(min(components, *rows.shape), scale=False)
        pls.fit(scaled, target / target.std())
    scores, loadings = pls.x_scores_, pls.x_loadings_
    residual = 1 - (np.vecdot(scores.T, scores.T) * np.vecdot(loadings.T, loadings.T)).cumsum()
    count = int(np.logical_and.accumulate((abs(target @ scores) > least) & (residual >= NEGLIGIBLE)).sum())
    weights, loadings = pls.x_weights_[:, :count], loadings[:, :count]
    spread = size * scores[:, :count].std(axis=0, ddof=1)
    return Pls(mean, weights @ np.linalg.inv(loadings.T @ weights) / spread, loadings * spread)
