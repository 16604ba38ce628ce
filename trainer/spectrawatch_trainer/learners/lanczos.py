"""The first principal axes of many subsets of a large table at once, in time linear in its size.

Lanczos's method with full reorthogonalisation: Golub & Van Loan, Matrix Computations, 4th ed., 10.3.
One pass over the table serves a step of every subset.
"""

import numpy as np
from scipy.linalg import eigh_tridiagonal

from spectrawatch.base.arrays import Array
from spectrawatch_trainer.data.sampling import chunks
from spectrawatch_trainer.learners.thin_products import row_products

# An axis is found when its residual is this share of its own eigenvalue, or rounding error of the first.
# The axes of all rows judge each new spectrum; those of a fold only enter a limit, where errors average out.
TOLERANCE, FOLD_TOLERANCE, ROUNDING = 1e-6, 1e-4, 1e-13
STEPS_A_CHECK, STEPS_RESERVED, DOMINANT = 3, 128, 16


class _Table:
    """The centred rows: dominant directions in float64, and the rest in float32, which is twice as fast."""

    def __init__(self, rows: Array, mean: Array, rng: np.random.Generator, several: bool) -> None:
        weights = rng.normal(size=(DOMINANT, len(rows)))
        mixtures = (weights - weights.mean(axis=1, keepdims=True)) @ rows
        self._basis, self.unit = np.linalg.qr(mixtures.T)[0].T.copy(), float(np.abs(mixtures).max()) or 1.0
        self._rest = np.empty(rows.shape, np.float32)
        scores = []
        for chunk, rest in zip(chunks(rows), chunks(self._rest), strict=True):
            centred = (chunk - mean) * (1 / self.unit)
            scores.append(centred @ self._basis.T)
            np.subtract(centred, scores[-1] @ self._basis, out=rest)
        self._scores = np.concatenate(scores)
        self._by_point = np.empty(self._rest.T.shape, np.float32) if several else self._rest.T
        if several:  # block by block, since a plain copy of the transpose misses the cache at every value
            np.concatenate([chunk.T for chunk in chunks(self._rest)], axis=1, out=self._by_point)

    def scatter(self, vectors: Array, kept: Array) -> Array:
        """Each vector times the scatter matrix of its own `kept` rows about their mean, over `unit`²."""
        along = vectors @ self._basis.T @ self._scores.T + row_products(vectors, self._rest)
        along = kept * (along - (np.vecdot(along, kept) / kept.sum(axis=1))[:, None])
        result: Array = along @ self._scores @ self._basis + row_products(along, self._by_point)
        return result


class _Search:
    """One subset's orthonormal basis, and the tridiagonal matrix that its scatter matrix has in that."""

    def __init__(self, start: Array, tolerance: float) -> None:
        self.vector, self._tolerance = start / np.linalg.norm(start), tolerance
        self._basis = np.empty((STEPS_RESERVED, len(start)))
        self._diagonal: list[float] = []
        self._beside: list[float] = []

    def advance(self, ahead: Array) -> None:
        """Take a step, given the scatter matrix times `vector`."""
        step = len(self._diagonal)
        if step == len(self._basis):
            self._basis = np.pad(self._basis, [(0, step), (0, 0)])
        self._basis[step], known = self.vector, self._basis[: step + 1]
        self._diagonal.append(ahead @ self.vector)
        ahead = ahead - (known[-2:] @ ahead) @ known[-2:]
        # In exact arithmetic that would do. Rounding errors would grow, and if they were most of the
        # vector, taking them out once leaves new ones.
        for _ in range(2):
            errors = known @ ahead
            ahead -= errors @ known
            if errors @ errors <= ahead @ ahead:
                break
        self._beside.append(float(np.linalg.norm(ahead)))
        self.vector = ahead / max(self._beside[-1], np.finfo(float).tiny)

    def found(self, count: int) -> bool:
        """Whether the first `count` axes are found."""
        values, weights = self._estimates(count)
        residuals = np.abs(self._beside[-1] * weights[-1])
        return bool((residuals <= self._tolerance * values + ROUNDING * values[-1]).all())

    def axes(self, count: int) -> tuple[Array, Array]:
        """The best estimates so far of the largest eigenvalues, and of their vectors [points, count]."""
        values, weights = self._estimates(count)
        return values, self._basis[: len(weights)].T @ weights

    def _estimates(self, count: int) -> tuple[Array, Array]:
        values, weights = eigh_tridiagonal(self._diagonal, self._beside[:-1])
        return values[-count:], weights[:, -count:]


def principal_axes(
    rows: Array, mean: Array, kept: Array, count: int, rough: int
) -> list[tuple[Array, Array]]:
    """For each mask in `kept` [subsets, n]: its `count` largest sums of squares, and axes [points, count].

    The last `rough` of them are not waited for.
    """
    rng = np.random.default_rng(0)
    table, start = _Table(rows, mean, rng, len(kept) > 1), rng.normal(size=len(mean))
    searches = [_Search(start, TOLERANCE if mask.all() else FOLD_TOLERANCE) for mask in kept]
    going = list(range(len(kept)))
    for step in range(len(mean)):
        products = table.scatter(np.array([searches[i].vector for i in going]), kept[going])
        for i, ahead in zip(going, products, strict=True):
            searches[i].advance(ahead)
        if step >= count and not step % STEPS_A_CHECK:
            going = [i for i in going if not searches[i].found(count - rough)]
        if not going:
            break
    return [(values * table.unit**2, axes) for values, axes in (search.axes(count) for search in searches)]
