"""How many rows a model needs, and an even sample of rows."""

import numpy as np

from spectrawatch.base.arrays import Array

FEWEST_ROWS = 8


def evenly(count: int, most: int) -> Array:
    """At most `most` row numbers, spread over `count` rows."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)
