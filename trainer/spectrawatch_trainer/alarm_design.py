"""The quality alarm's settings, from good product's normal scores in their order."""

import numpy as np

from spectrawatch.arrays import Array
from spectrawatch.limit_file import AlarmDesign
from spectrawatch_trainer.limits import Limit

BUDGETS = [10.0**k for k in range(2, 10)]


def design_alarm(distances: Array, units: Array, limit: Limit) -> AlarmDesign:
    z = limit.normal_scores(distances)
    r = float(np.clip(np.corrcoef(z[:-1], z[1:])[0, 1], 0, 0.9))
    thresholds = [float(0.8 * np.log(budget) * (1 + r) / (1 - r)) for budget in BUDGETS]
    gross = limit.outlier / limit.accept
    return AlarmDesign(float(z.mean()), float(z.std()), r, 1.0, 4.0, gross, BUDGETS, thresholds)
