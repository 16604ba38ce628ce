"""Principal components of the reference rows and of every fold, and the distances h and q."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh
from scipy.linalg.blas import dgemv, dsymv
from scipy.sparse.linalg import LinearOperator, eigsh

from spectrawatch.base.arrays import Array

MOST_AUTOMATIC = 10

# An eigenvalue below this share of the first is rounding error, and does not count towards the rank.
NEGLIGIBLE = 1e-12
# Above this size, iterating for the first few eigenvectors beats a full reduction.
ITERATE_ABOVE = 400
ROWS_IN_CACHE = 128


@dataclass(frozen=True)
class Pca:
    """`loadings` is [points, A]; `variances` are those of the A scores. A may be less than was asked for."""

    mean: Array
    loadings: Array
    variances: Array

    def __len__(self) -> int:
        return len(self.variances)

    def first(self, components: int) -> "Pca":
        """The same PCA with only its first components."""
        return Pca(self.mean, self.loadings[:, :components].copy(), self.variances[:components])

    def project(self, x: Array) -> tuple[Array, Array]:
        """Scores [n, A] and residuals [n, points]. Traceable."""
        centred = x - self.mean
        scores = centred @ self.loadings
        return scores, centred - scores @ self.loadings.T

    def distances(self, x: Array) -> Array:
        """h and q, as [n, 2]. Traceable."""
        scores, residuals = self.project(x)
        h = (scores * scores / self.variances).sum(axis=1)
        return np.stack([h, np.vecdot(residuals, residuals)], axis=1)

    def distances_by_components(self, x: Array) -> Array:
        """h and q with 1, 2, ... A components, as [n, A, 2]."""
        result = np.empty((len(x), len(self), 2))
        for start in range(0, len(x), ROWS_IN_CACHE):
            rows = slice(start, start + ROWS_IN_CACHE)
            scores, residuals = self.project(x[rows])
            result[rows, :, 0] = (scores**2 / self.variances).cumsum(axis=1)
            # Adding the later scores to the last residual keeps the digits that subtracting would lose.
            later = np.column_stack([scores[:, 1:] ** 2, np.vecdot(residuals, residuals)])
            result[rows, :, 1] = later[:, ::-1].cumsum(axis=1)[:, ::-1]
        return result

    def deviations(self, x: Array, h_weight: float, q_weight: float) -> list[Array]:
        """Two signed vectors whose squares add up to `h_weight * h + q_weight * q`. Traceable."""
        scores, residuals = self.project(x)
        inside = scores @ (self.loadings * np.sqrt(h_weight / self.variances)).T
        return [inside, residuals * np.sqrt(q_weight)]


class Decomposition:
    """The PCA of all rows, or of all but some, from one product of the data with itself."""

    def __init__(self, rows: Array) -> None:
        self._mean = rows.mean(axis=0)
        self._centred = centred = rows - self._mean
        self._wide = len(rows) <= rows.shape[1]
        self._product = centred @ centred.T if self._wide else centred.T @ centred

    def pca(self, components: int, without: Array | None = None) -> Pca:
        """At most this many components, of all rows but those in the mask `without`."""
        kept = np.ones(len(self._centred), bool) if without is None else ~without
        left_out, n = self._centred[~kept], int(kept.sum())
        shift = -left_out.sum(axis=0) / n
        if self._wide:
            gram = self._product[np.ix_(kept, kept)]
            means = gram.mean(axis=0)
            gram += means.mean() - means - means[:, None]
            values, vectors = _largest(gram, np.zeros((1, n)), min(components, n - 1))
            weights = np.zeros((len(kept), len(values)))
            weights[kept] = (vectors - vectors.mean(axis=0)) / np.sqrt(values)
            loadings = self._centred.T @ weights
        else:
            removed = np.vstack([left_out, np.sqrt(n) * shift])
            values, loadings = _largest(self._product, removed, min(components, n - 1))
        # An eigenvector's sign is arbitrary; fixing it makes plots and graphs repeatable.
        signs = np.sign(loadings[np.abs(loadings).argmax(axis=0), np.arange(len(values))])
        return Pca(self._mean + shift, loadings * signs, values / (n - 1))


def fit_pca(rows: Array, components: int) -> Pca:
    """At most this many principal components of `rows` [n, points]."""
    return Decomposition(rows).pca(components)


def _largest(matrix: Array, removed: Array, count: int) -> tuple[Array, Array]:
    """The first eigenvalues and vectors of the symmetric `matrix - removed.T @ removed`."""
    size, total = len(matrix), matrix.trace() - np.vdot(removed, removed)
    count = max(1, min(count, size))
    if size > ITERATE_ABOVE and count < size // 10 and total > 0:
        # ARPACK's tolerance has an absolute floor, so the matrix is brought to a size that is free of units.
        def times(vector: Array) -> Array:
            back = dgemv(-1 / total, removed.T, dgemv(1, removed.T, vector, trans=True))
            product: Array = dsymv(1 / total, matrix.T, vector, 1, back)
            return product

        operator = LinearOperator(matrix.shape, times, dtype=float)
        values, vectors = eigsh(operator, count, which="LA", tol=1e-11, rng=0)
        values *= total
    else:
        ends = (size - count, size - 1)
        values, vectors = eigh(matrix - removed.T @ removed, subset_by_index=ends, check_finite=False)
    order = np.argsort(-values)
    order = order[values[order] > NEGLIGIBLE * max(values.max(), 0)]
    return values[order], vectors[:, order]
