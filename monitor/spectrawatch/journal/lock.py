"""One daemon to a state folder.

The lock is SQLite's own on an empty file. It works on every system, needs no free disk space, and ends
with its process.
"""

import sqlite3
from contextlib import closing
from pathlib import Path

from spectrawatch.errors import UserError

FILE = "daemon.lock"
# Long enough for `is_held` in another process to finish.
WAIT_SECONDS = 0.5


def take(folder: Path) -> sqlite3.Connection:
    """Hold the folder until the result is closed. Raises UserError if another daemon holds it."""
    lock = sqlite3.connect(folder / FILE, timeout=WAIT_SECONDS, check_same_thread=False)
    try:
        lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
    except sqlite3.Error as error:
        lock.close()
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
            raise UserError(f"another daemon uses {folder}; give each daemon its own `state_dir`") from None
        raise
    return lock


def is_held(folder: Path) -> bool:
    """Whether a daemon is running in the folder."""
    try:
        address = f"{(folder / FILE).absolute().as_uri()}?mode=ro"
        with closing(sqlite3.connect(address, uri=True, timeout=0)) as lock:
            lock.execute("PRAGMA user_version")
    except sqlite3.Error as error:
        return error.sqlite_errorcode == sqlite3.SQLITE_BUSY
    return False
