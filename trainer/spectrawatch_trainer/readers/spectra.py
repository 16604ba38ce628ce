"""From the numbers of any format to a chunk of spectra."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from spectrawatch.axis import Axis
from spectrawatch.base.arrays import Array
from spectrawatch.errors import UserError
from spectrawatch_trainer.data.dataset import Dataset
from spectrawatch_trainer.readers import size_caps
from spectrawatch_trainer.readers.axis_shape import monotonic, steady
from spectrawatch_trainer.readers.column_names import LABELS
from spectrawatch_trainer.readers.signals import quantity


def checked(values: Array, axis: Axis) -> Dataset:
    """Spectra with no labels yet. A value that is not finite becomes NaN, and a fault of its row."""
    finite, faults = np.isfinite(values), {}
    for row in np.flatnonzero(~finite.all(axis=1)).tolist():
        point = int(finite[row].argmin())
        faults[row] = f"the value at {axis.span(point, point)} is not a finite number"
    ids, classes, groups = np.full((3, len(values)), "", object)
    return Dataset(np.where(finite, values, np.nan) if faults else values, axis, ids, classes, groups, faults)


def labelled(data: Dataset, cells: dict[str, list[str]], faults: dict[int, str], notes: list[str]) -> Dataset:
    """The spectra with a table's labels and notes, and with its own words for their faults."""
    given = {role: np.array(labels, object) for role, labels in cells.items()}
    ids, classes, groups = (given.pop(role, np.full(len(data), "", object)) for role in LABELS)
    faults, said = data.faults | faults, (*notes, *data.notes)
    return replace(data, ids=ids, classes=classes, groups=groups, columns=given, faults=faults, notes=said)


def on_axis(x: Array, y: Array, unit: str, y_name: str = "", notes: Sequence[str] = ()) -> Dataset:
    """Spectra `y` [n, points] or [points], on an axis that is put in order if it is not."""
    with np.errstate(invalid="ignore"):
        x, y = np.asarray(x, dtype=float), np.atleast_2d(np.asarray(y, dtype=float))
    size_caps.refuse_above(size_caps.POINTS, len(x), "points in a spectrum")
    if len(x) < 2 or y.shape[1] != len(x) or not len(y) or not np.isfinite(x).all():
        raise UserError("it holds no whole spectrum; it may be cut short or damaged")
    if not monotonic(x):
        x, y = _in_order(x, y)
        notes = [*notes, "The axis was out of order: its points were sorted, and repeated ones averaged."]
    data = checked(y, Axis(tuple(x.tolist()), unit=unit))
    return replace(data, notes=tuple(notes), quantity=quantity(y_name, y))


def _in_order(x: Array, y: Array) -> tuple[Array, Array]:
    points, repeats = np.unique(x, return_counts=True)
    # Rounding and the joins of detectors repeat a few points; more means spectra laid end to end.
    if len(points) < max(0.95 * np.count_nonzero(np.diff(x)), 0.6 * len(x)):
        most = f"the axis holds {points[repeats.argmax()]:g} {repeats.max()} times"
        raise UserError(f"{most}; give each spectrum a row, a column or a file of its own")
    # The few bands of a filter instrument come in any order.
    turns = np.flatnonzero(np.diff(x) * np.median(np.diff(x)) < 0)
    if len(points) > 20 and len(turns) and not steady(points):
        cause = f"the axis turns back from {x[turns[0]]:g} to {x[turns[0] + 1]:g}, and is uneven when sorted"
        raise UserError(f"{cause}; keep one spectrum to an axis, or give --orientation if it is not the axis")
    sums = np.add.reduceat(y[:, np.argsort(x, kind="stable")], np.cumsum(repeats) - repeats, axis=1)
    return points, sums / repeats
