"""A distance modelled as a scaled chi-square, with its degrees of freedom estimated from the data.

Pomerantsev & Rodionova, J. Chemom. 28 (2014) 429.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtri

from spectrawatch.base.arrays import Array

MOST_DEGREES = 250


@dataclass(frozen=True)
class ScaledChiSquare:
    """`degrees * u / scale` follows a chi-square with `degrees` degrees of freedom."""

    scale: float
    degrees: int

    @classmethod
    def classic(cls, u: Array) -> "ScaledChiSquare":
        """From the mean and variance."""
        relative_variance = max((u / u.mean()).var(ddof=1), 2 / MOST_DEGREES)
        return cls(float(u.mean()), max(1, round(2 / relative_variance)))

    @classmethod
    def robust(cls, u: Array) -> "ScaledChiSquare":
        """From the median and interquartile range, which a few outliers do not move."""
        lower, median, upper = np.quantile(u, [0.25, 0.5, 0.75])
        ratio = (upper - lower) / median
        if ratio > 2.685592117:
            degrees = 1
        elif ratio < 0.194565995:
            degrees = 100
        else:
            degrees = round(np.exp((1.380948 * np.log(2.68631 / ratio)) ** 1.185785))
        low, middle, high = chdtri(degrees, [0.75, 0.5, 0.25])
        return cls(float(degrees / 2 * (median / middle + (upper - lower) / (high - low))), degrees)

    @property
    def weight(self) -> float:
        """The factor that turns the distance into a chi-square value."""
        return self.degrees / self.scale
