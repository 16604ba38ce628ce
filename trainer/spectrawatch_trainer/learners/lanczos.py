"""The first principal axes of many subsets of a large table at once, in time linear in its size.

Lanczos's method with full reorthogonalisation: Golub & Van Loan, Matrix Computations, 4th ed., 10.3.
One pass over the table serves a step of every subset.
"""

import numpy as np
from scipy.linalg import eigh_tridiagonal

from spectrawatch.base.arrays import Array

# An axis is found when its residual is this share of its own eigenvalue, or rounding error of the first.
TOLERANCE, ROUNDING = 1e-4, 1e-13
STEPS_A_CHECK, DOMINANT, ROWS_IN_CACHE = 6, 16, 64


class _Table:
    """Its dominant directions in float64, and the rest in float32, which halves the time of a pass."""

    def __init__(self, centred: Array, rng: np.random.Generator) -> None:
        self._basis = np.linalg.qr(centred.T @ rng.normal(size=(len(centred), DOMINANT)))[0]
        scores = centred @ self._basis
        self.unit = float(np.abs(scores).max()) or 1.0
        self._scores, self._rest = scores / self.unit, np.empty(centred.shape, np.float32)
        for start in range(0, len(centred), ROWS_IN_CACHE):
            rows = slice(start, start + ROWS_IN_CACHE)
            self._rest[rows] = (centred[rows] - scores[rows] @ self._basis.T) / self.unit

    def scatter(self, vectors: Array, kept: Array) -> Array:
        """Each vector times the scatter matrix of its own `kept` rows about their mean, over `unit`²."""
        along = vectors @ self._basis @ self._scores.T + (self._rest @ vectors.astype(np.float32).T).T
        along = kept * (along - along.mean(axis=1, where=kept, keepdims=True))
        result: Array = along @ self._scores @ self._basis.T + along.astype(np.float32) @ self._rest
        return result


def principal_axes(centred: Array, kept: Array, count: int) -> list[tuple[Array, Array]]:
    """For each mask in `kept` [subsets, n]: its `count` largest sums of squares, and axes [points, count]."""
    rng, most = np.random.default_rng(0), centred.shape[1]
    table, start = _Table(centred, rng), rng.normal(size=most)
    vectors = np.tile(start / np.linalg.norm(start), (len(kept), 1))
    basis, diagonal, beside = np.empty((len(kept), 0, most)), [], []
    for step in range(most):
        if step == basis.shape[1]:
            basis = np.pad(basis, [(0, 0), (0, max(step, 16 * STEPS_A_CHECK)), (0, 0)])
        basis[:, step] = vectors
        ahead = table.scatter(vectors, kept)
        diagonal.append(np.vecdot(ahead, vectors))
        for vector, known in zip(ahead, basis[:, : step + 1], strict=True):
            for _ in range(2):  # once leaves rounding errors, which would grow
                vector -= (known @ vector) @ known
        beside.append(np.linalg.norm(ahead, axis=1))
        vectors = ahead / np.maximum(beside[-1], np.finfo(float).tiny)[:, None]
        if step + 1 == most or (step >= count and not step % STEPS_A_CHECK):
            pairs = zip(np.transpose(diagonal), np.transpose(beside), strict=True)
            found = [_ritz(*pair, count) for pair in pairs]
            if all(converged for _, _, converged in found):
                break
    return [
        (values * table.unit**2, known[: len(weights)].T @ weights)
        for (values, weights, _), known in zip(found, basis, strict=True)
    ]


def _ritz(diagonal: Array, beside: Array, count: int) -> tuple[Array, Array, bool]:
    """The best estimates so far: eigenvalues, their vectors in the basis, and whether all are found."""
    values, weights = eigh_tridiagonal(diagonal, beside[:-1])
    values, weights = values[-count:], weights[:, -count:]
    residuals = np.abs(beside[-1] * weights[-1])
    return values, weights, bool((residuals <= TOLERANCE * values + ROUNDING * values[-1]).all())
