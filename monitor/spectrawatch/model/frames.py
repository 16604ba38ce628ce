"""Spectra as a Python caller gives them: an array, nested lists or a DataFrame."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from spectrawatch.axis import Axis, align
from spectrawatch.base.arrays import Array
from spectrawatch.errors import UserError


def as_table(spectra: Any) -> Array:
    """`spectra` as floating-point numbers [n, points]. An array of floats is not copied."""
    try:
        values = np.asarray(spectra)
        if values.dtype.kind != "f":
            values = values.astype(float, casting="unsafe" if values.dtype.kind in "OSU" else "same_kind")
    except (TypeError, ValueError) as error:
        raise UserError(f"spectra must be a table of numbers only ({error}); `read` opens files") from error
    if values.ndim != 2:
        raise UserError(f"spectra must be a table [n, points], not of shape {values.shape}")
    return values


def axis_of(labels: Axis | Iterable[Any], points: int) -> Axis:
    """The axis that the labels of `points` columns stand for: values if all are numbers, otherwise names."""
    axis = labels if isinstance(labels, Axis) else _from_labels(labels)
    if len(axis) != points:
        raise UserError(f"the axis needs {points} values, not {len(axis)}")
    return axis


def _from_labels(labels: Iterable[Any]) -> Axis:
    if isinstance(labels, str) or not isinstance(labels, Iterable):
        raise UserError("an axis is a list with a number or a name for each point")
    names = tuple(map(str, labels))
    words = [name for name in names if not _is_number(name)]
    if not words:
        return Axis(values=tuple(map(float, names)))
    if 2 * len(words) < len(names):
        raise UserError(f"the columns {', '.join(words[:5])} are not points of the spectrum; leave them out")
    return Axis(names=names)


def on_axis(spectra: Any, axis: Axis) -> Array:
    """`spectra` as a table. A DataFrame's columns are matched to `axis` by their labels, if it has any."""
    labels = list(getattr(spectra, "columns", ()))
    values = as_table(spectra)
    # pandas numbers unlabelled columns from 0.
    if not labels or labels == list(range(len(labels))):
        return values
    source = _from_labels(labels)
    if source.values:
        order = np.argsort(source.values)
        values, source = values[:, order], Axis(tuple(sorted(source.values)))
    return align(values, source, axis)


def _is_number(text: str) -> bool:
    try:
        return bool(np.isfinite(float(text)))
    except ValueError:
        return False
