"""Spectra with their labels, as every command receives them."""

from dataclasses import dataclass, field, replace

import numpy as np

from spectrawatch.arrays import Array
from spectrawatch.axis import Axis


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
