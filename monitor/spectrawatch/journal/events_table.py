"""Events in the journal: those that wait to be written, and the queries on those that are."""

import sqlite3
from collections import deque
from datetime import datetime

import msgspec

from spectrawatch.events import AlarmSpectra, Event

# While the disk fails, this many events wait in memory, and the spectra of the latest few alarms.
MOST_WAITING, MOST_SPECTRA = 10_000, 100
# What an event costs in its table and indexes besides its text.
EVENT_BYTES = 400
INSERT = """
INSERT OR IGNORE INTO events (id, time, line, command_id, event, run_seconds, kind, change, routine, bytes)
VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
"""

decode_event = msgspec.json.Decoder(Event).decode


class WaitingEvents:
    """Events gather here until a transaction has stored them."""

    def __init__(self) -> None:
        self.events: deque[Event] = deque(maxlen=MOST_WAITING)
        self.published: deque[str] = deque(maxlen=MOST_WAITING)
        self._spectra: deque[tuple[str, AlarmSpectra]] = deque(maxlen=MOST_SPECTRA)

    def add(self, event: Event, spectra: AlarmSpectra | None, failing: bool = False) -> None:
        """Take an event. While the disk is `failing`, routine ones leave room for the others."""
        if not (failing and len(self.events) >= MOST_WAITING // 2 and is_routine(event)):
            self.events.append(event)
        if spectra:
            self._spectra.append((event.id, spectra))

    def write(self, connection: sqlite3.Connection, run_seconds: float) -> list[tuple[str, int]]:
        """Insert them all, and give the line and size of each."""
        spectra = {event: msgspec.msgpack.encode(content) for event, content in self._spectra}
        sizes = []
        for event in self.events:
            text = msgspec.json.encode(event).decode()
            size = EVENT_BYTES + len(text) + len(spectra.get(event.id, b""))
            where = event.id, recorded_at(event), event.line, event.command_id
            what = event.kind, event.change, is_routine(event)
            if connection.execute(INSERT, (*where, text, run_seconds, *what, size)).rowcount:
                sizes.append((event.line, size))
        attach = "INSERT OR IGNORE INTO evidence SELECT id, ? FROM events WHERE id = ?"
        connection.executemany(attach, [(content, event) for event, content in spectra.items()])
        connection.executemany("UPDATE events SET published = 1 WHERE id = ?", [(e,) for e in self.published])
        return sizes

    def clear(self) -> None:
        """Forget them, once their transaction is committed."""
        self.events.clear()
        self.published.clear()
        self._spectra.clear()


def is_routine(event: Event) -> bool:
    """Whether a sender can cause such events without end. They are the first to make room."""
    return event.type == "lot" or (event.type == "command" and event.change != "obeyed")


def changes_state(event: Event) -> bool:
    """Whether the line's state is in doubt if this event is lost."""
    return event.type == "alarm" or event.change in ("obeyed", "doubt")


def recorded_at(event: Event) -> float:
    """Seconds since the epoch, by the daemon's clock."""
    return datetime.fromisoformat(event.recorded or event.time).timestamp()


def latest_events(connection: sqlite3.Connection, condition: str, count: int, *values: object) -> list[Event]:
    """The last `count` events that meet an SQL condition, the oldest first."""
    query = f"SELECT event FROM events WHERE {condition} ORDER BY number DESC LIMIT ?"
    return [decode_event(text) for (text,) in connection.execute(query, (*values, count)).fetchall()[::-1]]
