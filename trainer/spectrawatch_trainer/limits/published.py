"""The textbook limits of T2 and Q, each as a function of the share of good rows beyond it."""

import numpy as np
from scipy import stats
from scipy.special import chdtri, ndtri

from spectrawatch.base.arrays import Array
from spectrawatch_trainer.limits.tails import Tail


def each_of_two(p: Array) -> Array:
    """The level at which two independent tests together reject the share `p`: 1 - sqrt(1 - p)."""
    level: Array = -np.expm1(np.log1p(-p) / 2)
    return level


def hotelling(n: int, components: int) -> Tail:
    """T2 of a new row. Tracy, Young & Mason, J. Qual. Technol. 24 (1992) 88."""
    factor = components * (n**2 - 1) / (n * (n - components))
    return lambda p: np.asarray(factor * stats.f.isf(p, components, n - components))


def box(q: Array) -> Tail:
    """The scaled chi-square with the mean and variance of `q`."""
    degrees = 2 / max((q / q.mean()).var(ddof=1), 1e-12)
    return lambda p: np.asarray(q.mean() * chdtri(degrees, p) / degrees)


def residual_moments(residuals: Array) -> tuple[float, float]:
    """The sums of squares and of cubes of the eigenvalues left in `residuals`, scaled to add up to 1."""
    n, points = residuals.shape
    product = residuals @ residuals.T if n <= points else residuals.T @ residuals
    product /= product.trace()
    return float(np.vdot(product, product)), float(np.vdot(product @ product.T, product))


def jackson_mudholkar(q: Array, second: float, third: float) -> Tail:
    """The limit of `q` from its `residual_moments`. Technometrics 21 (1979) 341."""
    total = q.sum() / (len(q) - 1)
    power = max(0.001, 1 - 2 * third / (3 * second**2))

    def tail(p: Array) -> Array:
        base = 1 - ndtri(p) * power * np.sqrt(2 * second) + second * power * (power - 1)
        return np.asarray(total * np.maximum(base, 0) ** (1 / power))

    return tail
