"""A one-class support vector machine: libsvm's solution, scored by matrix products."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
from sklearn.svm import OneClassSVM

from spectrawatch.base.arrays import Array
from spectrawatch_trainer.learners.points import Points
from spectrawatch_trainer.tracing.operations import log_sum_exp

Kernel: TypeAlias = Literal["rbf", "linear", "polynomial", "sigmoid"]
USUAL_NU = 0.1


@dataclass(frozen=True)
class RbfMachine:
    """`weights` add up to 1, and `boundary` is the score at which the machine's own decision changes."""

    gamma: float
    vectors: Points
    weights: Array
    boundary: float

    @classmethod
    def fit(cls, rows: Array, gamma: float, nu: float) -> "RbfMachine":
        """Solve for `rows` [n, points], of which about the share `nu` end up outside the boundary."""
        points = Points.of(rows)
        support, weights, offset = _solve(np.expm1(-gamma * points.squared_distances(rows)), nu)
        return cls(gamma, Points(points.mean, points.offsets[support]), weights, -float(np.log1p(offset)))

    def score(self, rows: Array) -> Array:
        """Minus the log of the weighted kernel mean, which unlike the mean never levels off. Traceable."""
        return -log_sum_exp(np.log(self.weights) - self.gamma * self.vectors.squared_distances(rows))


@dataclass(frozen=True)
class ProductMachine:
    """With a kernel that is a function of x.y. `vectors` [points, m] include gamma."""

    kernel: Kernel
    degree: int
    vectors: Array
    weights: Array
    offset: float
    boundary: float = 0.0

    @classmethod
    def fit(cls, rows: Array, gamma: float, nu: float, kernel: Kernel, degree: int) -> "ProductMachine":
        """Solve for `rows` [n, points], of which about the share `nu` end up outside the boundary."""
        support, weights, offset = _solve(_apply(kernel, degree, gamma * (rows @ rows.T)), nu)
        vectors = gamma * rows[support].T
        if kernel == "linear":
            vectors, weights = (vectors @ weights)[:, None], np.ones(1)
        return cls(kernel, degree, vectors, weights, offset)

    def score(self, rows: Array) -> Array:
        """Minus scikit-learn's decision function, over nu n. Traceable."""
        score: Array = self.offset - _apply(self.kernel, self.degree, rows @ self.vectors) @ self.weights
        return score


def _apply(kernel: Kernel, degree: int, products: Array) -> Array:
    return (
        np.tanh(products) if kernel == "sigmoid" else products**degree if kernel == "polynomial" else products
    )


def _solve(kernel: Array, nu: float) -> tuple[Array, Array, float]:
    """The support rows, their weights, and the weighted kernel mean on the boundary."""
    # libsvm keeps the kernel in float32 and stops at an absolute tolerance. A shift and a scale leave the
    # solution as it is, and make both independent of the units.
    middle, spread = kernel.mean(), kernel.std() or 1
    machine = OneClassSVM(kernel="precomputed", nu=nu, tol=1e-7).fit((kernel - middle) / spread)
    (weights,) = machine.dual_coef_
    return machine.support_, weights / weights.sum(), machine.offset_[0] / weights.sum() * spread + middle
