"""The journal's file: opening it to write or to read, and telling damage from a failing disk."""

import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from spectrawatch.errors import UserError
from spectrawatch.journal import migrations

FILE = "journal.sqlite"
SESSION = """
PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON;
PRAGMA wal_autocheckpoint = 250; PRAGMA journal_size_limit = 1048576;
"""
DAMAGED_CONTENT = (msgspec.DecodeError, zlib.error, UnicodeError)
FAULTS = (sqlite3.Error, OSError, *DAMAGED_CONTENT)
"""All that a failing disk or a damaged file can raise."""


def connect(file: Path, options: str) -> sqlite3.Connection:
    """Open a file with SQLite's URI options. The timeout is short, since callers try again later."""
    address = f"{file.absolute().as_uri()}?{options}"
    connection = sqlite3.connect(address, uri=True, timeout=0.1, check_same_thread=False)
    connection.text_factory = bytes.decode  # so that damaged text raises a UnicodeError
    return connection


def open_to_write(folder: Path) -> sqlite3.Connection:
    """Open the journal, creating or migrating it as needed."""
    connection = _checked(folder, "mode=rwc")
    try:
        migrations.migrate(connection)
        connection.executescript(SESSION)
    except BaseException:
        connection.close()
        raise
    return connection


def open_to_read(folder: Path) -> sqlite3.Connection:
    """Open the journal without changing it. It may have an older schema."""
    if not (folder / FILE).exists():
        raise UserError(f"there is no journal in {folder}: the daemon has not run with this `state_dir` yet")
    try:
        return _checked(folder, "mode=ro")
    except sqlite3.OperationalError as error:
        # A reader makes two files beside the journal. On a full or read-only disk it must do without
        # them, which is safe only if no change waits in the write-ahead log.
        log = folder / f"{FILE}-wal"
        if error.sqlite_errorcode & 0xFF == sqlite3.SQLITE_BUSY or (log.exists() and log.stat().st_size):
            raise
        return _checked(folder, "mode=ro&immutable=1")


def is_damage(error: BaseException) -> bool:
    """Whether the error comes from the file's content, so that trying again cannot help."""
    # SQLITE_ERROR stands for a table or column that a damaged schema lacks.
    damage = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)
    return isinstance(error, DAMAGED_CONTENT) or getattr(error, "sqlite_errorcode", 0) & 0xFF in damage


def damaged(folder: Path, damage: str) -> UserError:
    """What a reader is told of a damaged journal."""
    return UserError(
        f"the journal in {folder} is damaged ({damage}); start or restart the daemon, "
        "which sets the file aside and saves what can be read"
    )


@contextmanager
def reading(folder: Path) -> Iterator[None]:
    """Turn the faults of reading the journal into a UserError."""
    try:
        yield
    except FAULTS as error:
        if is_damage(error):
            raise damaged(folder, str(error)) from error
        raise UserError(f"cannot read the journal in {folder}: {error}") from error


def _checked(folder: Path, options: str) -> sqlite3.Connection:
    connection = connect(folder / FILE, options)
    try:
        if (version := migrations.version(connection)) > len(migrations.STEPS):
            raise UserError(
                f"{folder / FILE} has schema version {version}, and this SpectraWatch reads up to "
                f"{len(migrations.STEPS)}; upgrade SpectraWatch"
            )
        connection.execute("PRAGMA cache_size = -256")  # kB; the page's readers would each take 2 MB
    except BaseException:
        connection.close()
        raise
    return connection
