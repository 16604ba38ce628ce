"""What a watcher keeps on disk: how far it has read each file, and the readings that the broker lacks."""

import os
import sqlite3
import threading
from collections.abc import Container, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from spectrawatch.errors import UserError
from spectrawatch_trainer.streams.folder import Stamp
from spectrawatch_trainer.streams.new_spectra import Place, UsualFile

# A file that has gone may be on a share that comes back, so it is forgotten only after this many others.
REMEMBERED_FILES = 1_000_000
_SCHEMA = """
PRAGMA locking_mode = EXCLUSIVE;
PRAGMA journal_mode = WAL;
CREATE TABLE IF NOT EXISTS files (path BLOB UNIQUE, modified INTEGER, size INTEGER, place BLOB, old INTEGER);
CREATE INDEX IF NOT EXISTS files_by_time ON files (modified);
CREATE TABLE IF NOT EXISTS outbox (sequence INTEGER PRIMARY KEY, reading BLOB);
CREATE TABLE IF NOT EXISTS progress (sequence INTEGER, usual BLOB);
"""


class WatchState:
    """One SQLite file, which a second watcher cannot open. Two threads may share it."""

    def __init__(self, file: Path) -> None:
        self._file, self._lock = file, threading.Lock()
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()
        self._connection = sqlite3.connect(file, timeout=1, check_same_thread=False)
        with self._transaction() as database:
            database.executescript(_SCHEMA)
            stored = database.execute("SELECT sequence, usual FROM progress").fetchone()
        self.is_new = stored is None
        self.sequence: int = stored[0] if stored else 0
        self.usual = msgspec.json.decode(stored[1], type=UsualFile) if stored else UsualFile()

    def close(self) -> None:
        """Let another watcher take over."""
        self._connection.close()

    def begin(self, files: dict[str, Stamp]) -> None:
        """Record the first start, with the files that are not to be sent."""
        rows = ((os.fsencode(path), *stamp) for path, stamp in files.items())
        with self._transaction() as database:
            database.executemany("INSERT INTO files VALUES (?, ?, ?, NULL, 1)", rows)
            database.execute("INSERT INTO progress VALUES (0, ?)", [msgspec.json.encode(self.usual)])

    def learn(self, path: str, place: Place) -> None:
        """Note what a file that was passed over holds, and what was learnt from it."""
        with self._transaction() as database:
            query = "UPDATE files SET place = ? WHERE path = ?"
            database.execute(query, [msgspec.json.encode(place), os.fsencode(path)])
            database.execute("UPDATE progress SET usual = ?", [msgspec.json.encode(self.usual)])

    def take_back_passed_over(self) -> None:
        """Let the files that were passed over, and have not changed since, count as new."""
        with self._transaction() as database:
            database.execute("DELETE FROM files WHERE old")

    def unread(self, files: dict[str, Stamp]) -> list[str]:
        """Those of these files that have changed since they were read."""
        query = "SELECT modified, size FROM files WHERE path = ?"
        with self._transaction() as database:
            return [p for p in files if database.execute(query, [os.fsencode(p)]).fetchone() != files[p]]

    def place(self, path: str) -> Place:
        """How far the file has been read."""
        with self._transaction() as database:
            query = "SELECT size, place FROM files WHERE path = ?"
            row = database.execute(query, [os.fsencode(path)]).fetchone()
        return _place(*row) if row else Place()

    def with_stamp(self, stamp: Stamp) -> dict[str, Place]:
        """The files that had this stamp when they were read; a file that is moved keeps it."""
        with self._transaction() as database:
            rows = database.execute(
                "SELECT path, size, place FROM files WHERE modified = ? AND size = ?", stamp
            )
            return {os.fsdecode(path): _place(size, place) for path, size, place in rows}

    def store(self, path: str, stamp: Stamp, place: Place, readings: Iterable[dict[str, object]]) -> None:
        """Number the readings and queue them, in one transaction with the file's new place."""
        encode = msgspec.json.encode
        with self._transaction() as database:
            for reading in readings:
                self.sequence += 1
                payload = encode({"sequence": self.sequence} | reading)
                database.execute("INSERT INTO outbox VALUES (?, ?)", [self.sequence, payload])
            database.execute(
                "REPLACE INTO files VALUES (?, ?, ?, ?, 0)", [os.fsencode(path), *stamp, encode(place)]
            )
            database.execute(
                "UPDATE progress SET sequence = ?, usual = ?", [self.sequence, encode(self.usual)]
            )

    def prune(self, present: Container[str]) -> None:
        """Forget files that went long ago."""
        query = "SELECT path FROM files WHERE rowid < (SELECT max(rowid) FROM files) - ?"
        with self._transaction() as database:
            old = database.execute(query, [REMEMBERED_FILES])
            gone = [row for row in old if os.fsdecode(row[0]) not in present]
            database.executemany("DELETE FROM files WHERE path = ?", gone)

    def queued(self, most: int) -> list[tuple[int, bytes]]:
        """The oldest readings that the broker has not confirmed, with their numbers."""
        with self._transaction() as database:
            return database.execute("SELECT * FROM outbox ORDER BY sequence LIMIT ?", [most]).fetchall()

    def confirm(self, sequence: int) -> None:
        """Drop the readings up to this number."""
        with self._transaction() as database:
            database.execute("DELETE FROM outbox WHERE sequence <= ?", [sequence])

    def queued_bytes(self) -> int:
        """The size of the queue, judged by its oldest reading."""
        query = "SELECT sequence, length(reading) FROM outbox ORDER BY sequence LIMIT 1"
        with self._transaction() as database:
            first, size = database.execute(query).fetchone() or (0, 0)
        return int((self.sequence - first + 1) * size)

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._lock, self._connection:
                yield self._connection
        except sqlite3.Error as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                raise UserError(f"another watcher has this folder and topic ({self._file})") from error
            raise UserError(
                f"cannot keep the place in {self._file}: {error}. Free the disk; or, if the file is damaged, "
                "move it away, and send the files that were missed with `replay`"
            ) from error


def _place(size: int, stored: bytes | None) -> Place:
    return msgspec.json.decode(stored, type=Place) if stored else Place(offset=size)
