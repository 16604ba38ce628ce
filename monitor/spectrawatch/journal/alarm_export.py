"""The alarms' stored states, and the export of events, lot summaries and the spectra that raised alarms."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any, TextIO

import msgspec
import numpy as np

from spectrawatch.alarms.line_alarms import AlarmsState
from spectrawatch.base.clock import iso
from spectrawatch.errors import UserError
from spectrawatch.events import AlarmSpectra, Event
from spectrawatch.journal.events_table import decode_event
from spectrawatch.journal.history import History, Selection
from spectrawatch.line.state import LineState
from spectrawatch.lots.conclusion import conclude
from spectrawatch.tables.cells import write_rows
from spectrawatch.tables.spectra_table import LABELS, SpectraTable

LOT_COLUMNS = "line lot model first last accepted rejected invalid worst_ratio alarms missing conclusion"
EVENTS_A_QUERY = 100


def alarm_states(history: History) -> dict[str, AlarmsState]:
    """Each line's alarms as they were last stored."""
    rows = history.query("SELECT line, state FROM lines")
    return {line: msgspec.json.decode(state, type=LineState).alarms for line, state in rows}


def write_events(history: History, selection: Selection, file: TextIO) -> None:
    """The events of the chosen time, in the order in which they were recorded."""
    events = (event for event, _ in _events(history, selection))
    write_rows(file, Event.__struct_fields__, map(msgspec.structs.astuple, events))


def write_lots(history: History, selection: Selection, file: TextIO) -> None:
    """A row for each lot that ran in the chosen time, the earliest first."""
    rows: list[Any] = [] if history.current else history.query("SELECT *, NULL, NULL FROM lots")
    for line in history.lines() if history.current else []:
        for lot, t in history.lots(line, selection) if selection.line in (None, line) else ():
            if t.readings:
                counts = t.accepted, t.rejected, t.invalid, t.worst_ratio, t.alarms, t.missing
                rows.append((line, lot, t.models, t.first, t.last, *counts, conclude(t).conclusion))
    chosen = (
        (*row[:3], iso(row[3]), iso(row[4]), *row[5:])
        for row in sorted(rows, key=lambda row: row[3])
        if selection.line in (None, row[0]) and row[4] >= selection.since and row[3] <= selection.until
    )
    write_rows(file, LOT_COLUMNS.split(), chosen)


def write_spectra(history: History, selection: Selection, file: TextIO) -> None:
    """The spectra that raised alarms. A row's group is the id of its alarm's event."""

    def stored() -> Iterator[tuple[Event, AlarmSpectra]]:
        for event, content in _events(history, selection, spectra=True):
            yield event, msgspec.msgpack.decode(content, type=AlarmSpectra)

    axes = {spectra.axis for _, spectra in stored()}
    if not axes:
        raise UserError("no alarm with stored spectra matches")
    if len(axes) > 1:
        raise UserError("these alarms' spectra lie on different axes; choose with --line, --since or --until")
    table = SpectraTable(file, axes.pop(), (*LABELS, "lot"))
    for event, spectra in stored():
        times = spectra.timestamps or [event.time] * len(spectra.ids)
        lots = spectra.lots or [""] * len(spectra.ids)
        for name, at, lot, spectrum in zip(spectra.ids, times, lots, spectra.spectra, strict=True):
            table.add([name, None, event.id, at, lot], np.frombuffer(spectrum))


def _events(history: History, selection: Selection, spectra: bool = False) -> Iterator[tuple[Event, Any]]:
    """The chosen events; with `spectra`, those that have some, each with them as they are stored."""
    source = "content FROM events JOIN evidence ON evidence.event = id" if spectra else "NULL FROM events"
    query = (
        f"SELECT number, events.event, {source} WHERE number > ? AND line = coalesce(?, line) "
        f"ORDER BY number LIMIT {EVENTS_A_QUERY}"
    )
    last = 0
    while rows := history.query(query, last, selection.line):
        last = rows[-1][0]
        for _, text, content in rows:
            event = decode_event(text)
            if selection.since <= datetime.fromisoformat(event.time).timestamp() <= selection.until:
                yield event, content
