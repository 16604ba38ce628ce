"""How much a block of successive spectra varies: the moving-block variance of a blend."""

import numpy as np

from spectrawatch.base.arrays import Array, median, quantile
from spectrawatch.model.limit_file import LimitFile

BLOCK = 15


def unevenness(block: Array, file: LimitFile) -> float:
    """The mean squared departure of spectra [n, points] from their median, at the points that the model uses.

    It is the upper quartile over the spectra, so that a spike now and then does not count.
    """
    if file.signal:
        block = np.hstack([block[:, start:stop] for start, stop in file.signal.ranges])
        # A powder scatters differently at every turn, however even it is.
        block = (block - block.mean(axis=1, keepdims=True)) / np.maximum(block.std(axis=1), 1e-300)[:, None]
    else:
        widths = np.subtract(file.band.high, file.band.low)
        block = block / np.where(widths > 0, widths, np.inf)
    return float(quantile(((block - median(block)) ** 2).mean(axis=1), 0.75))
