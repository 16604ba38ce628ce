"""What a starting daemon finds in its state folder."""

import sqlite3

import msgspec
from msgspec import msgpack
from msgspec.structs import replace

from spectrawatch.alarms.quality_rule import LONGEST_TURN
from spectrawatch.events import AlarmSpectra, Event
from spectrawatch.journal import blocks, migrations
from spectrawatch.journal.events_table import MOST_WAITING, latest_events
from spectrawatch.journal.repeats import REDELIVERABLE
from spectrawatch.journal.segment import Position, Segment, in_order
from spectrawatch.line.judge import RECENT_EVENTS
from spectrawatch.line.state import LineState
from spectrawatch.lots.rows import Row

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
    end: int = 0
    """The number that follows its last stored reading."""

    def add_events(self, events: list[Event]) -> None:
        """Take in later events."""
        self.events = [*self.events, *events][-RECENT_EVENTS:]
        self.add_commands([event.command_id for event in events if event.command_id])

    def add_commands(self, commands: list[str]) -> None:
        """Take in the ids of later commands."""
        if commands:
            self.commands = [*self.commands, *commands][-REMEMBERED_COMMANDS:]

    def note_loss(self) -> None:
        """Note that its latest readings may be lost. The loss begins at the last stored one."""
        if self.position.number > self.end and self.rows:
            last, waiting = self.rows[-1], self.position.waiting
            waiting = tuple(lot for lot in waiting if lot != last.lot)
            self.position = replace(
                self.position, time=last.time, lot=last.lot, waiting=waiting, awaited=None
            )
        self.position = replace(self.position, unstored=True)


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
            line.rows, line.end = _latest_rows(connection, name) if current else ([], 0)
        stored.unpublished = latest_events(connection, "NOT published", MOST_WAITING)
        query = "SELECT run_seconds, alive, stopped FROM daemon"
        for run, alive, stopped in connection.execute(query).fetchall() if current else []:
            stored.run_seconds, stored.alive, stored.stopped = run, alive, bool(stopped)
        return stored

    def line_state(self, line: str) -> LineState:
        """A line's state, or a new one if it has none."""
        return msgspec.json.decode(self.lines.get(line, StoredLine()).state or b"{}", type=LineState)

    def note_losses(self, doubted: set[str]) -> None:
        """Note the lines whose latest readings may be lost. `doubted` are suspected already."""
        for name in doubted:
            self.lines.setdefault(name, StoredLine())
        for name, line in self.lines.items():
            # A position is stored after its readings, but only the journal is synced against a power cut.
            if name in doubted or line.position.number > line.end:
                line.note_loss()

    def add_segments(self, segments: list[Segment]) -> list[tuple[Event, AlarmSpectra | None]]:
        """Take in the logs, whose states are the newer ones after a kill. Gives the events only they have."""
        committed, events = self.run_seconds, []
        for segment in in_order(segments):
            line = self.lines.setdefault(segment.line, StoredLine())
            if not (frame := segment.latest):
                continue
            line.rows += segment.rows[max(line.end - segment.start, 0) :]
            line.end = max(line.end, segment.start + len(segment.rows))
            if frame.state and frame.run_seconds >= line.run_seconds:
                line.state, line.run_seconds = frame.state, frame.run_seconds
            if frame.position.number >= line.position.number:
                line.position = frame.position
            if frame.run_seconds > self.run_seconds:
                self.run_seconds = frame.run_seconds
                self.alive = segment.rows[-1].arrived if segment.rows else self.alive
        frames = (frame for segment in segments for frame in segment.frames_with_events)
        known = {event.id for line in self.lines.values() for event in line.events}
        for frame in sorted(frames, key=lambda frame: frame.run_seconds):
            events += [
                pair for pair in frame.events if frame.run_seconds >= committed and pair[0].id not in known
            ]
        for event, _ in events:
            self.lines[event.line].add_events([event])
            self.unpublished.append(event)
        return events


def _commands(connection: sqlite3.Connection, line: str) -> list[str]:
    query = "SELECT command_id FROM events WHERE line = ? AND command_id IS NOT NULL"
    query += " ORDER BY +number DESC LIMIT ?"
    return [command for (command,) in connection.execute(query, (line, REMEMBERED_COMMANDS)).fetchall()[::-1]]


def _latest_rows(connection: sqlite3.Connection, line: str) -> tuple[list[Row], int]:
    """Those that a broker may deliver again or whose lots may return, and the number that follows them."""
    rows: list[Row] = []
    end, query = 0, "SELECT block FROM blocks WHERE line = ? ORDER BY start DESC LIMIT 256"
    for (number,) in connection.execute(query, (line,)).fetchall():
        if len(rows) >= REDELIVERABLE or (
            len(rows) >= LONGEST_TURN and rows[-1].arrived - rows[0].arrived > REDELIVERABLE_SECONDS
        ):
            break
        if block := blocks.fetch(connection, number):
            rows[:0], end = block.unpack()[0], max(end, block.start + block.tally.readings)
    return rows, end
