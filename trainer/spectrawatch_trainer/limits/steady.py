"""Which readings of a run are steady good product, by their distances in time order."""

import numpy as np
from scipy.ndimage import maximum_filter1d, median_filter

from spectrawatch.base.arrays import Array

# In standard deviations of the lower values: a value beyond this does not belong with them.
APART = 4.0
# A fitted tail copes with this share of single odd readings, and real product has some.
ODD_SHARE = 0.03
# A stretch counts as bad only if its readings lie this many standard deviations above the others.
STRETCH_APART = 3.0
SHORTEST_STRETCH, STRETCHES = 5, 30


def apart(values: Array, least_spread: float = 0) -> Array:
    """The mask of the high values that do not join the lowest third, however many they are.

    A forward search: values join, lowest first, while they lie within `APART` of those before them.
    """
    ordered = np.sort(values) - values.min()
    counts = np.arange(1, len(values))
    means = ordered.cumsum()[:-1] / counts
    spreads = np.sqrt(np.maximum((ordered**2).cumsum()[:-1] / counts - means**2, least_spread**2))
    # Few values, and the lowest at that, understate the spread.
    beyond = (ordered[1:] > means + APART * spreads * (1 + 10 / counts)) & (3 * counts >= len(values))
    beyond &= counts >= 3
    return values > np.sort(values)[beyond.argmax()] if beyond.any() else np.zeros(len(values), bool)


def unsteady(distances: Array, accept: float) -> Array:
    """The mask of the readings in bad stretches, and of scattered bad ones if there are many.

    What the model accepts as it stands, with its limit `accept`, is never bad.
    """
    logs = np.log(distances)
    scatter = float(np.median(np.abs(np.diff(logs)))) / 0.954
    window = max(SHORTEST_STRETCH, len(logs) // STRETCHES | 1)
    level = median_filter(logs, window, mode="mirror")
    stretches = apart(level, scatter * np.sqrt(2 / window)) & (level > np.log(accept))
    if stretches.any():
        usual = logs[~stretches]
        centre, spread = np.median(usual), np.subtract(*np.quantile(usual, [0.75, 0.25])) / 1.349
        stretches &= np.median(logs[stretches]) > centre + STRETCH_APART * spread
        # A moving median blurs the ends of a stretch.
        stretches |= maximum_filter1d(stretches, window) & (logs > centre + 2 * spread)
    scattered = np.zeros(len(logs), bool)
    scattered[~stretches] = apart(logs[~stretches]) & (distances[~stretches] > accept)
    bad: Array = stretches | scattered if scattered.mean() > ODD_SHARE else stretches
    return bad
