"""The journal's file: opening it to write or to read."""

import os
import sqlite3
from pathlib import Path

from spectrawatch.errors import UserError
from spectrawatch.journal import migrations

FILE = "journal.sqlite"
SESSION = """
PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON;
PRAGMA journal_size_limit = 4194304; PRAGMA cache_size = -256;
"""


def open_to_write(folder: Path) -> sqlite3.Connection:
    """Open the journal, creating or migrating it as needed."""
    # A short timeout: scoring must not wait for someone's open SQL shell.
    database = sqlite3.connect(folder / FILE, timeout=0.1)
    try:
        _version(database, folder)
        migrations.migrate(database)
        # Opening an existing journal writes nothing, so its states are read even while it is locked.
        database.executescript(SESSION)
    except Exception:
        database.close()
        raise
    return database


def open_to_read(folder: Path) -> sqlite3.Connection:
    """Open the journal without changing it."""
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
    version = migrations.version(database)
    if version > len(migrations.STEPS):
        raise UserError(
            f"{folder / FILE} has schema version {version}, and this SpectraWatch reads up to "
            f"{len(migrations.STEPS)}; upgrade SpectraWatch"
        )
    return version
