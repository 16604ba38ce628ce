"""Spectra with their labels, as every command receives them."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from spectrawatch.axis import Axis
from spectrawatch.base.arrays import Array
from spectrawatch.errors import UserError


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

    @classmethod
    def of(
        cls, spectra: Any, axis: Any = None, *, ids: Any = None, classes: Any = None, groups: Any = None
    ) -> "Dataset":
        """From an array [n, points] or a DataFrame, whose columns are the axis unless `axis` gives it."""
        try:
            values = np.asarray(spectra, float)
        except (TypeError, ValueError) as error:
            raise UserError(
                f"spectra must be a table of numbers only ({error}); `read` opens files"
            ) from error
        if values.ndim != 2:
            raise UserError(f"spectra must be a table [n, points], not of shape {values.shape}")
        n, points = values.shape
        axis = getattr(spectra, "columns", range(1, points + 1)) if axis is None else axis
        if not isinstance(axis, Axis):
            try:
                axis = Axis(values=tuple(map(float, axis)))
            except ValueError:
                axis = Axis(names=tuple(map(str, axis)))
        given = (range(1, n + 1) if ids is None else ids, classes, groups)
        labels = [np.array([""] * n if each is None else list(map(_label, each)), object) for each in given]
        if len(axis) != points or any(len(each) != n for each in labels):
            raise UserError(f"the axis needs {points} values, and ids, classes and groups {n} each")
        return cls(values, axis, labels[0], labels[1], labels[2])

    def __len__(self) -> int:
        return len(self.spectra)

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
        )


def _label(value: object) -> str:
    """A DataFrame's empty cell is no label; as text it would become a class or a group of its own."""
    return "" if value is None or (isinstance(value, float) and np.isnan(value)) else str(value)
