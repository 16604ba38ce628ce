"""Saving live readings as reference spectra: only those that the daemon would score."""

from collections import Counter
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from spectrawatch.axis import Axis, AxisMismatchError, align
from spectrawatch.base.clock import iso
from spectrawatch.model.scorer import unusable
from spectrawatch.model.verdict import NO_SAMPLE, Verdict, invalid
from spectrawatch.readings.reading import Reading
from spectrawatch.readings.settings import Presence
from spectrawatch.tables.spectra_table import SpectraTable

COLUMNS = ("id", "timestamp", "lot", "product", "sequence", "elapsed")


class Recording(ExitStack):
    """The first sound reading fixes the axis and creates the file. Each row is written at once.

    `ends` are the first and last axis value, for readings that carry no axis; else points are numbered.
    """

    def __init__(self, path: Path, presence: Presence | None, ends: tuple[float, float] | None) -> None:
        super().__init__()
        self.saved = 0
        self.skipped: Counter[str] = Counter()
        self._path, self._presence, self._ends = path, presence, ends
        self._table: SpectraTable | None = None

    def add(self, reading: Reading, now: float) -> Verdict | None:
        """Save the reading, or say why not."""
        if fault := reading.fault or self._save(reading, now):
            self.skipped[fault.reason or ""] += 1
        return fault

    def _save(self, reading: Reading, now: float) -> Verdict | None:
        spectra = reading.spectrum[None].astype(float)
        axis = self._table.axis if self._table else reading.axis or self._even_axis(spectra.size)
        try:
            spectra = align(spectra, reading.axis, axis) if reading.axis else spectra
        except AxisMismatchError as error:
            return invalid("wrong_axis", str(error))
        if not spectra.size or spectra.size != len(axis):
            return invalid("wrong_length", f"{spectra.size} points, where the table has {len(axis)}")
        if fault := unusable(spectra, axis).get(0):
            return fault
        if self._presence and not self._presence.allows(float(reading.spectrum.mean())):
            return invalid(NO_SAMPLE, "the mean is outside the presence band")
        if self._table is None:
            file = self.enter_context(self._path.open("x", 1, "utf-8", newline=""))
            self._table = SpectraTable(file, axis, COLUMNS)
        labels = [reading.id, reading.timestamp or iso(now), reading.lot, reading.product]
        numbers = ["" if number is None else str(number) for number in (reading.sequence, reading.elapsed)]
        self._table.add([*labels, *numbers], spectra[0])
        self.saved += 1
        return None

    def _even_axis(self, points: int) -> Axis:
        first, last = self._ends or (1, points)
        return Axis(tuple(np.linspace(first, last, points).round(6).tolist()))
