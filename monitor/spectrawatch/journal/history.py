"""Reading the journal, beside a running daemon or without one, and exporting it as CSV."""

import csv
import sqlite3
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple, TextIO

import msgspec
import numpy as np

from spectrawatch.alarms.line_alarms import AlarmsState
from spectrawatch.base.clock import iso
from spectrawatch.errors import UserError
from spectrawatch.events import AlarmSpectra, Event
from spectrawatch.journal.database import open_to_read
from spectrawatch.tables.cells import as_text
from spectrawatch.tables.spectra_table import SpectraTable

LOT_COLUMNS = "line lot model first last accepted rejected invalid worst_ratio alarms"


class Selection(NamedTuple):
    line: str | None = None
    since: float = 0
    until: float = float("inf")

    def where(self, first: str, last: str) -> str:
        """The SQL condition on rows that last from the column `first` to the column `last`."""
        return f"WHERE line = coalesce(?, line) AND {last} >= ? AND {first} <= ?"


def panels(folder: Path) -> dict[str, AlarmsState]:
    rows = _rows(folder, "SELECT line, json_extract(state, '$.panel') FROM lines")
    return {line: msgspec.json.decode(state, type=AlarmsState) for line, state in rows}


def write_events(folder: Path, selection: Selection, file: TextIO) -> None:
    query = f"SELECT event FROM events {selection.where('time', 'time')} ORDER BY number"
    events = (msgspec.json.decode(text, type=Event) for (text,) in _rows(folder, query, *selection))
    _write(file, Event.__struct_fields__, map(msgspec.structs.astuple, events))


def write_lots(folder: Path, selection: Selection, file: TextIO) -> None:
    query = f"SELECT * FROM lots {selection.where('first', 'last')} ORDER BY first"
    rows = _rows(folder, query, *selection)
    _write(file, LOT_COLUMNS.split(), ((*row[:3], iso(row[3]), iso(row[4]), *row[5:]) for row in rows))


def write_spectra(folder: Path, selection: Selection, file: TextIO) -> None:
    """The spectra that raised alarms. A row's group is the id of its alarm's event."""
    source = f"FROM events JOIN evidence ON evidence.event = id {selection.where('time', 'time')}"
    query = f"SELECT id, time, content {source} ORDER BY number"
    axes = {_evidence(content).axis for _, _, content in _rows(folder, query, *selection)}
    if not axes:
        raise UserError("no alarm with stored spectra matches")
    if len(axes) > 1:
        raise UserError("these alarms' spectra lie on different axes; choose with --line, --since or --until")
    table = SpectraTable(file, axes.pop())
    for event, time, content in _rows(folder, query, *selection):
        evidence = _evidence(content)
        for name, spectrum in zip(evidence.ids, evidence.spectra, strict=True):
            table.add([name, None, event, iso(time)], np.frombuffer(spectrum))


def _evidence(content: bytes) -> AlarmSpectra:
    return msgspec.msgpack.decode(content, type=AlarmSpectra)


def _rows(folder: Path, query: str, *values: object) -> Iterator[Any]:
    """A missing journal is an error at once; the rows are read as they are needed."""
    try:
        return open_to_read(folder).execute(query, values)
    except sqlite3.Error as error:
        raise UserError(f"cannot read the journal in {folder}: {error}") from error


def _write(file: TextIO, columns: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    writer = csv.writer(file)
    writer.writerow(columns)
    writer.writerows(map(_cell, row) for row in rows)


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, list):
        value = "; ".join(map(str, value))
    return as_text(value) if isinstance(value, str) else value
