"""How many rows and points a model needs, and samples of rows and of points."""

import numpy as np

from spectrawatch.base.arrays import Array

FEWEST_ROWS = 8
# With fewer points than this the columns are no spectrum, and the steps meant for spectra do harm.
FEWEST_POINTS = 16


def evenly(count: int, most: int) -> Array:
    """At most `most` row numbers, spread over `count` rows."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)


def sample_rows(count: int, most: int) -> Array:
    """At most `most` row numbers, drawn with a fixed seed. A stride could match a sampler's cycle."""
    return np.sort(np.random.default_rng(0).permutation(count)[:most])


def binned(spectra: Array, most: int) -> Array:
    """The means of at most `most` stretches of neighbouring points."""
    edges = evenly(spectra.shape[1] + 1, most + 1)
    means: Array = np.add.reduceat(spectra, edges[:-1], axis=1) / np.diff(edges)
    return means
