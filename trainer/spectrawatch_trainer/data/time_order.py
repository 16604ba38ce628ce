"""Spectra in the order in which they were measured."""

import numpy as np

from spectrawatch_trainer.data.dataset import Dataset
from spectrawatch_trainer.data.reading_labels import seconds


def in_time_order(data: Dataset) -> Dataset:
    """With each class sorted by its timestamps, if all its rows have one. Only that order shows a drift."""
    if "timestamp" not in data.columns:
        return data
    times, order = (
        np.array([seconds(cell) for cell in data.columns["timestamp"]], float),
        np.arange(len(data)),
    )
    for name in set(data.classes):
        if np.isfinite(times[rows := np.flatnonzero(data.classes == name)]).all():
            order[rows] = rows[np.argsort(times[rows], kind="stable")]
    return data.take(order)
