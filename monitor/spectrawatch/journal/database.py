"""The journal's file: its schema, its version, and who may write it."""

import fcntl
import os
import sqlite3
from pathlib import Path

from spectrawatch.errors import UserError

FILE = "journal.sqlite"
SCHEMA_VERSION = 1
SESSION = """
PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON;
PRAGMA journal_size_limit = 4194304; PRAGMA cache_size = -256;
"""
SCHEMA = f"""
PRAGMA auto_vacuum = INCREMENTAL;
PRAGMA journal_mode = WAL;
BEGIN;
CREATE TABLE lines (line TEXT PRIMARY KEY, state TEXT NOT NULL);
CREATE TABLE events (
    number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, time REAL NOT NULL, line TEXT NOT NULL,
    command_id TEXT, published INTEGER NOT NULL DEFAULT 0, event TEXT NOT NULL
);
CREATE INDEX events_by_time ON events (time);
CREATE INDEX events_by_line ON events (line);
CREATE INDEX events_by_command ON events (line, command_id) WHERE command_id IS NOT NULL;
CREATE INDEX events_unpublished ON events (number) WHERE NOT published;
CREATE TABLE evidence (
    event TEXT PRIMARY KEY REFERENCES events (id) ON DELETE CASCADE, content BLOB NOT NULL
);
CREATE TABLE lots (
    line TEXT NOT NULL, lot TEXT NOT NULL, model TEXT NOT NULL, first REAL NOT NULL, last REAL NOT NULL,
    accepted INTEGER NOT NULL, rejected INTEGER NOT NULL, invalid INTEGER NOT NULL,
    worst_ratio REAL NOT NULL, alarms INTEGER NOT NULL, PRIMARY KEY (line, lot, model)
) WITHOUT ROWID;
CREATE INDEX lots_by_time ON lots (last);
PRAGMA user_version = {SCHEMA_VERSION};
COMMIT;
"""


def lock(folder: Path) -> int | None:
    """Take the folder for this process. Gives the descriptor that holds it, or None if another has it."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        return None
    return descriptor


def open_to_write(folder: Path) -> sqlite3.Connection:
    # A short timeout: scoring must not wait for someone's open SQL shell.
    database = sqlite3.connect(folder / FILE, timeout=0.1)
    try:
        new = _version(database, folder) == 0
        # Opening an existing journal writes nothing, so its states are read even while it is locked.
        database.executescript((SCHEMA if new else "") + SESSION)
    except Exception:
        database.close()
        raise
    return database


def open_to_read(folder: Path) -> sqlite3.Connection:
    if not (folder / FILE).exists():
        raise UserError(f"there is no journal in {folder}: the daemon has not run with this `state_dir` yet")
    # Reading a closed journal creates two files beside it, unless it is opened as one that cannot change.
    frozen = not os.access(folder, os.W_OK) and not (folder / f"{FILE}-wal").exists()
    database = sqlite3.connect(
        f"{(folder / FILE).absolute().as_uri()}?mode=ro&immutable={frozen:d}", uri=True
    )
    _version(database, folder)
    return database


def _version(database: sqlite3.Connection, folder: Path) -> int:
    version: int = database.execute("PRAGMA user_version").fetchone()[0]
    if version > SCHEMA_VERSION:
        raise UserError(
            f"{folder / FILE} has schema version {version}, and this SpectraWatch reads up to "
            f"{SCHEMA_VERSION}; upgrade SpectraWatch"
        )
    return version
