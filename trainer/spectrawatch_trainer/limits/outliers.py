"""Finding a few high values among many that are about normal, even where they mask one another.

The generalised extreme Studentised deviate test (Rosner, Technometrics 25 (1983) 165), one-sided.
"""

import math
from typing import Any

import numpy as np
from scipy.ndimage import median
from scipy.special import stdtrit

from spectrawatch.base.arrays import Array

# More than this share of the reference rows is a kind of the product, not a few outliers.
LARGEST_SHARE = 0.1


def most_outliers(rows: int) -> int:
    """How many of these rows can count as outliers."""
    return math.ceil(LARGEST_SHARE * rows)


def gross_limit(values: Array, chance: float) -> float:
    """The value that one more like these exceeds with this chance."""
    return float(_prediction_limit(values.mean(), values.var(ddof=1), len(values), chance))


def outlying(values: Array, chance: float) -> Array:
    """The mask of the outliers. `chance` is about how often it finds any among normal values."""
    n, ordered = len(values), np.sort(values)
    below = np.arange(max(n - most_outliers(n), 3), n)
    centred = ordered - ordered[n // 2]
    means = centred.cumsum()[below - 1] / below
    variances = ((centred**2).cumsum()[below - 1] - below * means**2) / (below - 1)
    beyond = below[centred[below] > _prediction_limit(means, np.maximum(variances, 0), below, chance / n)]
    return values >= ordered[beyond[0]] if len(beyond) else np.zeros(n, bool)


def outlying_batch(values: Array, units: Array, chance: float) -> Array:
    """The mask of one small group of three rows or more, most of which lie beyond the others' limit."""
    sizes = np.bincount(units)
    small = np.flatnonzero((sizes >= 3) & (sizes <= most_outliers(len(values))))
    if not len(small):
        return np.zeros(len(values), bool)
    own: Array = units == small[np.argmax(median(values, units, small))]
    return own & bool(np.median(values[own]) > gross_limit(values[~own], chance))


def _prediction_limit(mean: Any, variance: Any, count: Any, chance: float) -> Any:
    return mean - np.sqrt(variance * (1 + 1 / count)) * stdtrit(count - 1, chance)
