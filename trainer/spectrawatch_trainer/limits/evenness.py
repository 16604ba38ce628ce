"""The limit on how much a finished blend varies from one reading to the next."""

import numpy as np

from spectrawatch.model.evenness import BLOCK, unevenness
from spectrawatch.model.limit_file import LimitFile
from spectrawatch_trainer.data.dataset import Dataset
from spectrawatch_trainer.data.folds import units
from spectrawatch_trainer.data.sampling import evenly
from spectrawatch_trainer.data.values import rounded

MARGIN, MOST_BLOCKS = 2.0, 100


def most_unevenness(good: Dataset, file: LimitFile) -> float:
    """From blocks of successive rows, which lie within groups if those are long enough."""
    unit = units(good.groups)
    runs = [np.flatnonzero(unit == each) for each in np.flatnonzero(np.bincount(unit) >= BLOCK)]
    if 2 * sum(map(len, runs)) < len(good):
        runs = [np.arange(len(good))]
    blocks = [
        run[start : start + BLOCK] for run in runs for start in range(0, max(len(run) - BLOCK, 0) + 1, 3)
    ]
    found = [unevenness(good.spectra[blocks[i]], file) for i in evenly(len(blocks), MOST_BLOCKS)]
    return rounded(MARGIN * np.quantile(found, 0.9), 4)
