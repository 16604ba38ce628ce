"""What a starting daemon finds in its state folder."""

import sqlite3
from collections.abc import Callable

import msgspec
import numpy as np
from msgspec import field, msgpack

from spectrawatch.events import Event
from spectrawatch.journal import blocks, migrations
from spectrawatch.journal.events_table import MOST_WAITING, latest_events
from spectrawatch.journal.recorder import REDELIVERABLE
from spectrawatch.journal.segment import Position, Segment
from spectrawatch.line.copies import REMEMBERED
from spectrawatch.line.judge import RECENT_EVENTS
from spectrawatch.line.outcome import Judged
from spectrawatch.line.state import LineState
from spectrawatch.lots.rows import OWN_TIME, Row

# A command is obeyed once if it comes again within this many commands of its line.
REMEMBERED_COMMANDS = 5000
# A broker delivers again only what was not acknowledged: at most the readings of the last moments.
REDELIVERABLE_SECONDS = 60


class StoredLine(msgspec.Struct):
    """One line's stored state, with its latest events, commands and readings."""

    state: bytes = b""
    """As JSON; empty if there is none."""
    position: Position = Position()
    run_seconds: float = -1.0
    events: list[Event] = []
    commands: list[str] = []
    rows: list[Row] = []


class Stored(msgspec.Struct):
    """The journal's content and the logs', as far as they could be read."""

    lines: dict[str, StoredLine] = {}
    unpublished: list[Event] = []
    run_seconds: float = 0.0
    """How long daemons have run with this journal. Ages are counted in it, and not by the wall clock."""
    alive: float | None = None
    """The last wall-clock time at which the daemon is known to have run."""
    stopped: bool = False
    """Whether it stopped in order."""
    segments: list[Segment] = field(default_factory=list)

    @classmethod
    def read(cls, connection: sqlite3.Connection) -> "Stored":
        """Read the journal. One of the first schema, which cannot be migrated just now, gives its states."""
        stored, current = cls(), migrations.version(connection) == len(migrations.STEPS)
        more = "position, run_seconds" if current else "NULL, 0"
        for name, state, position, run in connection.execute(
            f"SELECT line, state, {more} FROM lines"
        ).fetchall():
            msgspec.json.decode(state, type=LineState)  # damage must show now, while it can be repaired
            line = stored.lines[name] = StoredLine(state.encode(), run_seconds=run)
            line.position = msgpack.decode(position, type=Position) if position else Position()
            line.events = latest_events(connection, "line = ?", RECENT_EVENTS, name)
            line.commands = _commands(connection, name)
            line.rows = _latest_rows(connection, name) if current else []
        stored.unpublished = latest_events(connection, "NOT published", MOST_WAITING)
        query = "SELECT run_seconds, alive, stopped FROM daemon"
        for run, alive, stopped in connection.execute(query).fetchall() if current else []:
            stored.run_seconds, stored.alive, stored.stopped = run, alive, bool(stopped)
        return stored

    def line_state(self, line: str) -> LineState:
        """A line's state, or a new one if it has none."""
        return msgspec.json.decode(self.lines.get(line, StoredLine()).state or b"{}", type=LineState)

    def repeat_test(self, line: str) -> Callable[[Judged], bool] | None:
        """Whether a reading is one of the line's last: as many as `Copies` holds, and its last message."""
        rows = self.lines.get(line, StoredLine()).rows
        known = {
            hash((row.id, row.sequence, row.time if row.flags & OWN_TIME else None, row.checksum))
            for back, row in enumerate(reversed(rows))
            if back < 2 * REMEMBERED or row.arrived == rows[-1].arrived
        }

        def came_before(judged: Judged) -> bool:
            reading, checksum = judged.reading, None
            if judged.spectrum:
                with np.errstate(all="ignore"):
                    (checksum,) = blocks.checksums(
                        np.frombuffer(judged.spectrum).astype(blocks.FLOAT32)[None]
                    )
            return hash((reading.id or "", reading.sequence, reading.time, checksum)) in known

        return came_before if known else None

    def add_segments(self, segments: list[Segment]) -> None:
        """Take in the logs, whose states are the newer ones after a kill."""
        self.segments = sorted(segments, key=lambda segment: (segment.start, len(segment.rows)))
        for segment in self.segments:
            line = self.lines.setdefault(segment.line, StoredLine())
            if not (frame := segment.latest):
                continue
            line.rows += segment.rows
            if frame.state and frame.run_seconds >= line.run_seconds:
                line.state, line.run_seconds = frame.state, frame.run_seconds
            if frame.position.number >= line.position.number:
                line.position = frame.position
            if frame.run_seconds > self.run_seconds:
                self.run_seconds = frame.run_seconds
                self.alive = segment.rows[-1].arrived if segment.rows else self.alive


def _commands(connection: sqlite3.Connection, line: str) -> list[str]:
    query = "SELECT command_id FROM events WHERE line = ? AND command_id IS NOT NULL"
    query += " ORDER BY +number DESC LIMIT ?"
    return [command for (command,) in connection.execute(query, (line, REMEMBERED_COMMANDS)).fetchall()[::-1]]


def _latest_rows(connection: sqlite3.Connection, line: str) -> list[Row]:
    rows: list[Row] = []
    query = "SELECT block FROM blocks WHERE line = ? ORDER BY start DESC LIMIT 256"
    for (number,) in connection.execute(query, (line,)).fetchall():
        if len(rows) >= REDELIVERABLE or (
            rows and rows[-1].arrived - rows[0].arrived > REDELIVERABLE_SECONDS
        ):
            break
        if block := blocks.fetch(connection, number):
            rows[:0] = block.unpack()[0]
    return rows
