"""Writing spectra as a CSV table that `train` and `score` read."""

import csv
from collections.abc import Sequence
from typing import TextIO

import numpy as np

from spectrawatch.axis import Axis
from spectrawatch.base.arrays import Array
from spectrawatch.tables.cells import as_text, cell

LABELS = ("id", "class", "group", "timestamp")


class SpectraTable:
    """A column for each of `labels`, then one for each point of `axis`."""

    def __init__(self, file: TextIO, axis: Axis, labels: Sequence[str]) -> None:
        self.axis, self._writer = axis, csv.writer(file)
        points = [as_text(name) for name in axis.names] or [
            f"{np.format_float_positional(value, trim='-')} {axis.unit}".rstrip() for value in axis.values
        ]
        self._writer.writerow([*labels, *points])

    def add(self, labels: Sequence[object], spectrum: Array) -> None:
        """Write one row."""
        self._writer.writerow([*map(cell, labels), *spectrum.tolist()])
