"""Principal components of the reference rows and of every fold, and the distances h and q."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh
from scipy.linalg.blas import dgemv, dsymv
from scipy.sparse.linalg import LinearOperator, eigsh

from spectrawatch.base.arrays import Array
from spectrawatch_trainer.data.sampling import by_chunks, rows_where
from spectrawatch_trainer.learners.lanczos import principal_axes

MOST_AUTOMATIC = 10

# An eigenvalue below this share of the first is rounding error, and does not count towards the rank.
NEGLIGIBLE = 1e-12
# Above this size, iterating for the first few eigenvectors beats a full reduction.
ITERATE_ABOVE = 400
# With more rows and more points than this, the product of the data with itself costs more than it saves.
MOST_MULTIPLIED = 1200
# A q below this share of the squared length that it was subtracted from has too few digits left.
FEW_DIGITS = 1e-8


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

    def deviations(self, x: Array, h_weight: float, q_weight: float) -> list[Array]:
        """Two signed vectors whose squares add up to `h_weight * h + q_weight * q`. Traceable."""
        scores, residuals = self.project(x)
        inside = scores @ (self.loadings * np.sqrt(h_weight / self.variances)).T
        return [inside, residuals * np.sqrt(q_weight)]


def distances_by_components(pcas: Sequence[Pca], x: Array) -> list[Array]:
    """For each PCA, h and q with 1, 2, ... A components, as [n, A, 2]. One pass over `x` serves all."""
    centre = pcas[0].mean
    shifts = [pca.mean - centre for pca in pcas]
    directions = np.vstack([part for p, s in zip(pcas, shifts, strict=True) for part in (s, p.loadings.T)])

    def measure(chunk: Array) -> Array:
        centred = chunk - centre
        return np.column_stack([np.vecdot(centred, centred), centred @ directions.T])

    lengths, *parts = np.hsplit(by_chunks(measure, x), np.cumsum([1] + [len(pca) + 1 for pca in pcas[:-1]]))
    results = []
    for pca, shift, products in zip(pcas, shifts, parts, strict=True):
        squares, total = (products[:, 1:] - shift @ pca.loadings) ** 2, lengths[:, 0] + shift @ shift
        q = total - 2 * products[:, 0] - squares.sum(axis=1)
        lost = q < FEW_DIGITS * total
        q[lost] = by_chunks(pca.distances, x[lost])[:, 1]
        later = np.column_stack([squares[:, 1:], q])[:, ::-1].cumsum(axis=1)[:, ::-1]
        results.append(np.stack([(squares / pca.variances).cumsum(axis=1), later], axis=2))
    return results


def fit_pca(rows: Array, components: int) -> Pca:
    """At most this many principal components of `rows` [n, points]."""
    return next(fit_pcas(rows, components, np.ones((1, len(rows)), bool)))


def fit_pcas(rows: Array, components: int, kept: Array, rough: int = 0) -> Iterator[Pca]:
    """The same for each mask of rows in `kept` [subsets, n], with the work shared between them.

    The last `rough` components only show that there are as many; their directions may be inexact.
    """
    mean, sizes = rows.mean(axis=0), kept.sum(axis=1)
    found = (
        principal_axes(rows, mean, kept, components, rough)
        if min(rows.shape) > MOST_MULTIPLIED
        else _axes_from_product(rows - mean, kept, components)
    )
    for (values, axes), mask, n in zip(found, kept, sizes, strict=True):
        shift = (len(rows) - n) * mean - rows_where(rows, ~mask).sum(axis=0)
        order = np.argsort(-values)[: max(n - 1, 1)]
        order = order[values[order] > NEGLIGIBLE * max(values.max(), 0)]
        loadings = axes[:, order] / np.linalg.norm(axes[:, order], axis=0)
        # An eigenvector's sign is arbitrary; fixing it makes plots and graphs repeatable.
        signs = np.sign(loadings[np.abs(loadings).argmax(axis=0), np.arange(len(order))])
        yield Pca(mean + shift / n, loadings * signs, values[order] / (n - 1))


def _axes_from_product(centred: Array, subsets: Array, count: int) -> Iterator[tuple[Array, Array]]:
    """Each subset's sums of squares and axes, of any length, from one product of the data with itself."""
    wide = len(centred) <= centred.shape[1]
    product = centred @ centred.T if wide else centred.T @ centred
    for kept in subsets:
        left_out, n = centred[~kept], int(kept.sum())
        if wide:
            gram = product[np.ix_(kept, kept)]
            means = gram.mean(axis=0)
            gram += means.mean() - means - means[:, None]
            values, vectors = _largest(gram, np.zeros((1, n)), min(count, n - 1))
            weights = np.zeros((len(kept), len(values)))
            weights[kept] = vectors - vectors.mean(axis=0)
            yield values, centred.T @ weights
        else:
            yield _largest(product, np.vstack([left_out, left_out.sum(axis=0) / np.sqrt(n)]), count)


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
    return values, vectors
