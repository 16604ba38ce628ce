"""From the numbers of any format to a chunk of spectra."""

from collections.abc import Mapping, Sequence

import numpy as np

from spectrawatch.axis import Axis
from spectrawatch.base.arrays import Array
from spectrawatch.errors import UserError
from spectrawatch_trainer.data.dataset import READING_COLUMNS, Dataset
from spectrawatch_trainer.readers import size_caps
from spectrawatch_trainer.readers.axis_header import MANY, monotonic, steady
from spectrawatch_trainer.readers.column_names import LABELS

# Values in a chunk: 8 MB.
CHUNK_VALUES = 1 << 20


def chunk(
    values: Array,
    axis: Axis,
    labels: Mapping[str, Sequence[str]] | None = None,
    faults: Mapping[int, str] | None = None,
    notes: Sequence[str] = (),
) -> Dataset:
    """Labels that are not given stay empty. A bad value with no entry in `faults` is named by its x."""
    finite = np.isfinite(values)
    found = {}
    for row in np.flatnonzero(~finite.all(axis=1)).tolist():
        point = int(finite[row].argmin())
        found[row] = (faults or {}).get(
            row
        ) or f"the value at {axis.span(point, point)} is not a finite number"
    if found:
        values = np.where(finite, values, np.nan)
    ids, classes, groups = (
        np.array((labels or {}).get(role, [""] * len(values)), dtype=object) for role in LABELS
    )
    columns = {
        name: np.array(cells, object) for name, cells in (labels or {}).items() if name in READING_COLUMNS
    }
    return Dataset(values, axis, ids, classes, groups, found, tuple(notes), columns=columns)


def on_axis(
    x: Array,
    y: Array,
    unit: str,
    labels: Mapping[str, Sequence[str]] | None = None,
    faults: Mapping[int, str] | None = None,
    notes: Sequence[str] = (),
) -> Dataset:
    """Spectra `y` [n, points] or [points], on an axis that is put in order if it is not."""
    with np.errstate(invalid="ignore"):
        x, y = np.asarray(x, dtype=float), np.atleast_2d(np.asarray(y, dtype=float))
    size_caps.refuse_above(size_caps.POINTS, len(x), "points in a spectrum")
    if len(x) < 2 or y.shape[1] != len(x) or not len(y) or not np.isfinite(x).all():
        raise UserError("it holds no whole spectrum; it may be cut short or damaged")
    if not monotonic(x):
        x, y = _in_order(x, y)
        notes = [*notes, "The axis was out of order: its points were sorted, and repeated ones averaged."]
    return chunk(y, Axis(tuple(x.tolist()), unit=unit), labels, faults, notes)


def _in_order(x: Array, y: Array) -> tuple[Array, Array]:
    points, repeats = np.unique(x, return_counts=True)
    # Rounding and the joins of detectors repeat a few points; more means spectra laid end to end.
    if len(points) < 0.95 * len(x):
        raise UserError(
            f"the axis holds {points[repeats.argmax()]:g} {repeats.max()} times; "
            "give each spectrum a row, a column or a file of its own"
        )
    # The few bands of a filter instrument come in any order.
    if len(points) > MANY and not steady(points):
        turn = np.flatnonzero(np.diff(x) * np.median(np.diff(x)) <= 0)[0]
        raise UserError(
            f"the axis turns back from {x[turn]:g} to {x[turn + 1]:g}, and is uneven even when sorted; "
            "keep one spectrum to an axis, or give --orientation if these numbers are not the axis"
        )
    sums = np.add.reduceat(y[:, np.argsort(x, kind="stable")], np.cumsum(repeats) - repeats, axis=1)
    return points, sums / repeats
