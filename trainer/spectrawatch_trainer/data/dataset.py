"""Spectra with their labels, as every command receives them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from spectrawatch.axis import Axis, axis_of
from spectrawatch.base.arrays import Array, as_table
from spectrawatch.errors import UserError

# The columns, besides the id, that mean the same in a table as in a reading.
READING_COLUMNS = ("timestamp", "lot", "product", "sequence", "elapsed")
# `history --spectra` adds those that say what its table lacks.
KNOWN_COLUMNS = (*READING_COLUMNS, "left_out", "lot_readings", "lot_watched", "new_run")


@dataclass(frozen=True)
class Dataset:
    """`ids`, `classes` and `groups` are arrays of str objects, one a row; a label that is not given is ""."""

    spectra: Array
    """float64 [n, points]; NaN where a cell is empty or not a number."""
    axis: Axis
    ids: Array
    classes: Array
    groups: Array
    faults: dict[int, str] = field(default_factory=dict)
    """For each row that holds a NaN: its file, row and column, and what stood there."""
    notes: tuple[str, ...] = ()
    """What a user should know of the reading, such as the columns that were ignored."""
    files: dict[str, str] = field(default_factory=dict)
    """The format of each file that was read, by its path."""
    columns: dict[str, Array] = field(default_factory=dict)
    """Those of `KNOWN_COLUMNS` that were given, each as an array of str objects, one a row."""
    quantity: str = ""
    """What the values are, such as `absorbance`, where the files say so."""

    @classmethod
    def of(
        cls,
        spectra: Any,
        axis: Any = None,
        *,
        ids: Any = None,
        classes: Any = None,
        groups: Any = None,
        **columns: Any,
    ) -> "Dataset":
        """From an array [n, points] or a DataFrame, whose columns are the axis unless `axis` gives it.

        The ids are a DataFrame's index unless that is whole numbers; by default, rows count from 1.
        `timestamp`, `lot`, `product`, `sequence` and `elapsed` may each give a value for every row.
        With no `groups`, the lot is the group.
        """
        if unknown := sorted(set(columns) - set(KNOWN_COLUMNS)):
            known = ", ".join(("ids", "classes", "groups", *READING_COLUMNS))
            raise UserError(f"Dataset.of takes no `{unknown[0]}`; its labels are {known}")
        values = as_table(spectra).astype(float, copy=False)
        n, points = values.shape
        axis = getattr(spectra, "columns", range(1, points + 1)) if axis is None else axis
        axis = axis_of(axis, points)
        if ids is None and hasattr(spectra, "columns") and hasattr(spectra, "index"):
            ids = None if spectra.index.dtype.kind == "i" else spectra.index
        given = {name: _labels(name, each, n) for name, each in columns.items() if each is not None}
        return cls(
            values,
            axis,
            _labels("ids", range(1, n + 1) if ids is None else ids, n),
            _labels("classes", classes, n),
            _labels("groups", given.get("lot") if groups is None else groups, n),
            columns=given,
        )

    def __len__(self) -> int:
        return len(self.spectra)

    def column(self, name: str) -> Array:
        """One of `KNOWN_COLUMNS`; "" in every row if it was not given."""
        return self.columns[name] if name in self.columns else np.full(len(self), "", object)

    def take(self, rows: Array) -> "Dataset":
        """The rows given by a mask or by their numbers."""
        kept = np.arange(len(self))[rows]
        if np.array_equal(kept, np.arange(len(self))):
            return self
        return replace(
            self,
            spectra=self.spectra[kept],
            ids=self.ids[kept],
            classes=self.classes[kept],
            groups=self.groups[kept],
            faults={new: self.faults[old] for new, old in enumerate(kept.tolist()) if old in self.faults},
            columns={name: column[kept] for name, column in self.columns.items()},
        )


def joined(parts: Sequence[Dataset]) -> Dataset:
    """The rows of data sets on one axis, laid end to end."""
    spectra, ids, classes, groups = (
        np.concatenate([getattr(part, name) for part in parts])
        for name in ("spectra", "ids", "classes", "groups")
    )
    return Dataset(spectra, parts[0].axis, ids, classes, groups, columns=joined_columns(parts))


def joined_columns(parts: Sequence[Dataset]) -> dict[str, Array]:
    """The `columns` of these data sets laid end to end; "" where a part lacks one that another has."""
    names = [name for name in KNOWN_COLUMNS if any(name in part.columns for part in parts)]
    return {name: np.concatenate([part.column(name) for part in parts]) for name in names}


def _labels(name: str, given: Any, count: int) -> Array:
    if given is None:
        return np.full(count, "", object)
    # Text has a length too, and would give each row one letter.
    if isinstance(given, str | bytes) or not isinstance(given, Iterable):
        raise UserError(f"`{name}` needs a list of {count} values, one for each spectrum")
    labels = np.array([_label(value) for value in given], object)
    if len(labels) != count:
        raise UserError(f"`{name}` needs {count} values, one for each spectrum, not {len(labels)}")
    return labels


def _label(value: object) -> str:
    """A DataFrame's empty cell is no label; as text it would become a class or a group of its own."""
    return "" if value is None or (isinstance(value, float) and np.isnan(value)) else str(value)
