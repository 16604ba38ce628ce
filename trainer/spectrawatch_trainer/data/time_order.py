"""Spectra in the order in which they were measured."""

import numpy as np

from spectrawatch.base.arrays import Array
from spectrawatch_trainer.data.dataset import Dataset
from spectrawatch_trainer.data.reading_labels import seconds
from spectrawatch_trainer.data.text import listing


def in_time_order(data: Dataset) -> Dataset:
    """With each class sorted by its timestamps, if all its rows have one. Only that order shows a drift."""
    if "timestamp" not in data.columns:
        return data
    times, order = _times(data), np.arange(len(data))
    for name in set(data.classes):
        if np.isfinite(times[rows := np.flatnonzero(data.classes == name)]).all():
            order[rows] = rows[np.argsort(times[rows], kind="stable")]
    return data.take(order)


def stretches(data: Dataset, marked: Array) -> str:
    """The ids of the `marked` rows for a message, such as "s7, s150 to s249".

    Where the rows are in the order of their timestamps it says so, since the user's file may have another.
    """
    ids, edges = data.ids, np.flatnonzero(np.diff(marked, prepend=False, append=False)).reshape(-1, 2)
    named = listing(ids[a] if b - a == 1 else f"{ids[a]} to {ids[b - 1]}" for a, b in edges)
    by_time = len(edges) < marked.sum() and (np.diff(_times(data)) >= 0).all()
    return f"{named}, counted in the order of their timestamps" if by_time else named


def _times(data: Dataset) -> Array:
    """In seconds; NaN where a row has none that can be read."""
    return np.array([seconds(cell) for cell in data.column("timestamp")], float)
