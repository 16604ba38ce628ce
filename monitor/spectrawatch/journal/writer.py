"""The running daemon's journal. When the disk fails it complains, keeps what it can, and tries again."""

import sqlite3
from collections import deque
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import msgspec

from spectrawatch.base.log import Log
from spectrawatch.events import AlarmSpectra, Event
from spectrawatch.journal import database, lock
from spectrawatch.journal.settings import JournalSettings

# While the disk fails, this many events and lots wait in memory, and the spectra of the latest few alarms.
MOST_WAITING, MOST_EVIDENCE = 10_000, 100
# Rows dropped in each step of one pruning: few at first, so that no more goes than must.
PRUNED_AT_ONCE = (3, 3, 6, 12, 25, 50, 100, 200, 400, *[1000] * 25)
ADD_TO_LOT = """
INSERT INTO lots VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (line, lot, model) DO UPDATE SET
    last = excluded.last, accepted = accepted + excluded.accepted, rejected = rejected + excluded.rejected,
    invalid = invalid + excluded.invalid, worst_ratio = max(worst_ratio, excluded.worst_ratio),
    alarms = alarms + excluded.alarms
"""


class LotCounts(msgspec.Struct):
    """What a lot has gained since the last commit."""

    first: float
    last: float
    accept: int = 0
    reject: int = 0
    invalid: int = 0
    worst_ratio: float = 0.0
    alarms: int = 0


class Journal:
    """Changes gather in memory until `commit` stores them in one transaction."""

    def __init__(self, folder: Path, settings: JournalSettings, log: Log) -> None:
        self.problem: str | None = None
        self.failures = 0
        self._folder, self._settings, self._log = folder, settings, log
        self._lock: sqlite3.Connection | None = None
        self._database: sqlite3.Connection | None = None
        self._states: dict[str, object] = {}
        self._events: deque[tuple[Event, float]] = deque(maxlen=MOST_WAITING)
        self._evidence: deque[tuple[str, AlarmSpectra]] = deque(maxlen=MOST_EVIDENCE)
        self._published: deque[str] = deque(maxlen=MOST_WAITING)
        self._lots: dict[tuple[str, str, str], LotCounts] = {}
        with self._guard():
            self._open()

    def close(self) -> None:
        self.commit()
        if self._database:
            self._database.close()
        if self._lock is not None:
            self._lock.close()

    def states(self) -> dict[str, str]:
        """Each line's stored state, as JSON."""
        return dict(self._query("SELECT line, state FROM lines"))

    def unpublished(self) -> list[Event]:
        return self._stored_events("NOT published", MOST_WAITING)

    def latest(self, line: str, count: int) -> list[Event]:
        return self._stored_events("line = ?", count, line)

    def has_answered(self, line: str, command_id: str) -> bool:
        if any((event.line, event.command_id) == (line, command_id) for event, _ in self._events):
            return True
        return bool(self._query("SELECT 1 FROM events WHERE line = ? AND command_id = ?", line, command_id))

    def keep_state(self, line: str, state: object) -> None:
        self._states[line] = state

    def add(self, event: Event, evidence: AlarmSpectra | None, now: float) -> None:
        self._events.append((event, now))
        if evidence:
            self._evidence.append((event.id, evidence))

    def mark_published(self, event_id: str) -> None:
        self._published.append(event_id)

    def lot(self, line: str, lot: str, model: str, now: float) -> LotCounts:
        """The counts to add to."""
        counts = self._lots.get((line, lot, model))
        if counts is None:
            if len(self._lots) >= MOST_WAITING:
                self.commit_urgent()
            counts = LotCounts(now, now)
            if len(self._lots) < MOST_WAITING:
                self._lots[line, lot, model] = counts
        counts.last = now
        return counts

    def commit_urgent(self) -> None:
        """Store events and lots, which must be on disk before their readings are acknowledged."""
        if (self._events or self._lots) and not self.problem:
            self.commit()

    def commit(self) -> None:
        if not (self._states or self._events or self._lots or self._published or self.problem):
            return
        with self._guard():
            connection = self._database or self._open()
            # Only events wait for the disk. The rest reaches the operating system, which outlives a kill.
            if self._events:
                connection.execute("PRAGMA synchronous = FULL")
            with connection:
                self._write(connection)
            if self._events:
                connection.execute("PRAGMA synchronous = NORMAL")
            for waiting in (self._states, self._events, self._evidence, self._published, self._lots):
                waiting.clear()
            if self.problem:
                self.problem = None
                self._log.info("the journal is written again")

    def prune(self, now: float) -> None:
        """Drop a little of what is too old or too much; a little, so that scoring never waits long."""
        if not (connection := self._database):
            return
        with self._guard():
            for count in PRUNED_AT_ONCE:
                oldest = self._query(
                    "SELECT time FROM events UNION ALL SELECT last FROM lots ORDER BY 1 LIMIT ?",
                    count,
                )
                ((size,),) = self._query(
                    "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
                )
                cutoff = now - self._settings.keep_days * 86_400
                if not oldest or (oldest[0][0] > cutoff and size <= self._settings.max_megabytes * 1e6):
                    return
                cutoff = min(cutoff, oldest[-1][0]) if oldest[0][0] <= cutoff else oldest[-1][0]
                with connection:
                    connection.execute("DELETE FROM events WHERE time <= ?", (cutoff,))
                    connection.execute("DELETE FROM lots WHERE last <= ?", (cutoff,))
                connection.executescript("PRAGMA incremental_vacuum")

    def _write(self, connection: sqlite3.Connection) -> None:
        encode, many = msgspec.json.encode, connection.executemany
        many(
            "REPLACE INTO lines VALUES (?, ?)",
            [(line, encode(state).decode()) for line, state in self._states.items()],
        )
        many(ADD_TO_LOT, [(*key, *msgspec.structs.astuple(counts)) for key, counts in self._lots.items()])
        if self._events or self._published:
            many(
                "INSERT INTO events (id, time, line, command_id, event) VALUES (?, ?, ?, ?, ?)",
                [(e.id, time, e.line, e.command_id, encode(e).decode()) for e, time in self._events],
            )
            many(
                "INSERT INTO evidence SELECT id, ? FROM events WHERE id = ?",
                [(msgspec.msgpack.encode(evidence), event) for event, evidence in self._evidence],
            )
            many("UPDATE events SET published = 1 WHERE id = ?", [(event,) for event in self._published])

    def _open(self) -> sqlite3.Connection:
        if self._lock is None:
            self._folder.mkdir(parents=True, exist_ok=True)
            self._lock = lock.take(self._folder)
        self._database = database.open_to_write(self._folder)
        return self._database

    def _stored_events(self, condition: str, count: int, *values: object) -> list[Event]:
        query = f"SELECT event FROM events WHERE {condition} ORDER BY number DESC LIMIT ?"
        return [msgspec.json.decode(row[0], type=Event) for row in self._query(query, *values, count)[::-1]]

    def _query(self, query: str, *values: object) -> list[Any]:
        with self._guard():
            if self._database:
                return self._database.execute(query, values).fetchall()
            # Left unread on a failing disk, the stored alarms would be overwritten once it works again.
            if (self._folder / database.FILE).exists():
                with closing(database.open_to_read(self._folder)) as stored:
                    return stored.execute(query, values).fetchall()
        return []

    @contextmanager
    def _guard(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            self.failures += 1
            self.problem = f"the journal in {self._folder} cannot be written: {error}"
            self._log.throttled("error", "the journal fails; scoring goes on", "", problem=self.problem)
