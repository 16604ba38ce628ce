"""The history as a CSV table, which `score`, `train` and `replay` read."""

from collections.abc import Iterator
from functools import lru_cache
from typing import TextIO

from spectrawatch.axis import Axis
from spectrawatch.base.clock import iso, spoken
from spectrawatch.errors import UserError
from spectrawatch.journal.blocks import Stage
from spectrawatch.journal.history import REMEMBERED_LOTS, History, PastReading, Selection
from spectrawatch.lots.conclusion import is_watched
from spectrawatch.lots.rows import NEW_RUN, QUALITY
from spectrawatch.model.verdict import INVALID, NO_SAMPLE
from spectrawatch.tables.cells import write_rows
from spectrawatch.tables.spectra_table import SpectraTable

# The readers take all columns up to `shadow_model` for labels, and any later one only if they know it.
COLUMNS = (
    *("line", "id", "timestamp", "lot", "product", "verdict", "reason", "ratio", "alarm", "model"),
    *("sequence", "elapsed", "shadow_verdict", "shadow_ratio", "shadow_model"),
)
# With spectra: how many of the line's readings the table skips before a row, and how many of its lot were
# judged. So `score` tells left-out readings from missing ones, and a part of a lot from the whole.
# The other two say what the rows cannot show: gaps and invalid readings, and where a lot's run began.
EXPORT_COLUMNS = ("left_out", "lot_readings", "lot_watched", "new_run")


def write_readings(history: History, selection: Selection, file: TextIO) -> None:
    """A row for each chosen reading."""
    write_rows(file, COLUMNS, map(_labels, history.readings(selection)))


def write_spectra(history: History, selection: Selection, file: TextIO) -> int:
    """A row for each chosen reading whose spectrum is kept. Gives the number of those that have none."""
    return sum(not kept for kept in write_spectra_stepwise(history, selection, file))


def write_spectra_stepwise(history: History, selection: Selection, file: TextIO) -> Iterator[bool]:
    """As `write_spectra`, a reading at a time. Yields whether each had a spectrum."""

    @lru_cache(REMEMBERED_LOTS)
    def of_lot(line: str, lot: str | None) -> tuple[int | None, bool | None]:
        tally = history.lot(line, lot) if lot else None
        return (tally.judged, is_watched(tally)) if tally else (None, None)

    axis, table, following = _axis(history, selection), None, dict[str, int]()
    beginning = set[tuple[str, str | None]]()  # the lots whose latest run has no row yet
    for reading in history.readings(selection, spectra=True) if axis else ():
        lot = reading.line, reading.row.lot
        if reading.row.flags & NEW_RUN:
            beginning.add(lot)
        # An empty belt would be trained on, or scored as bad product.
        wanted = reading.row.reason != NO_SAMPLE or selection.verdict == INVALID
        if axis and wanted and reading.spectrum is not None:
            table = table or SpectraTable(file, axis, (*COLUMNS, *EXPORT_COLUMNS))
            left_out = max(reading.number - following.get(reading.line, reading.number), 0)
            following[reading.line] = reading.number + 1
            # As text, a float32 takes the fewest digits that give it back.
            table.add(
                (*_labels(reading), left_out, *of_lot(*lot), lot in beginning), reading.spectrum.astype(str)
            )
            beginning.discard(lot)
        yield wanted and reading.spectrum is not None
    if not table:
        raise UserError("no reading with a stored spectrum matches")


def omissions(history: History, selection: Selection) -> list[str]:
    """A sentence for each line of which the chosen time holds summaries in place of readings."""
    notes = []
    for line in history.lines(selection):
        stages = history.column(history.keys(line, selection), "stage")
        if summaries := [key for key, stage in stages if stage == Stage.SUMMARY]:
            until = spoken(block.last) if (block := history.block(summaries[-1])) else "some time"
            notes.append(
                f"Up to {until}, only summaries are left of line {line}; `spectrawatch lot` reads them."
            )
    return notes


def _axis(history: History, selection: Selection) -> Axis | None:
    keys = (history.keys(line, selection) for line in history.lines(selection))
    models = {model for own in keys for _, model in history.column(own, "model")}
    axes = {reference.axis for model in models if (reference := history.reference(model))}
    if len(axes) > 1:
        raise UserError("these spectra lie on different axes; choose with --line, --lot, --since or --until")
    return axes.pop() if axes else None


def _labels(reading: PastReading) -> tuple[object, ...]:
    row = reading.row
    return (
        *(reading.line, row.id, iso(row.time), row.lot, row.product, row.verdict, row.reason, row.ratio),
        *(bool(row.flags & QUALITY), reading.model, row.sequence, row.elapsed),
        *(row.shadow_verdict, row.shadow_ratio, reading.shadow_model),
    )
