"""The journal's schema, as the steps that lead to it. A released step never changes."""

import sqlite3

STEPS = [
    """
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
    """,
]


def version(connection: sqlite3.Connection) -> int:
    """How many steps the file has been through."""
    steps: int = connection.execute("PRAGMA user_version").fetchone()[0]
    return steps


def migrate(connection: sqlite3.Connection) -> None:
    """Bring the file to the present schema. Each step is one transaction, so a failed one changes nothing."""
    done = version(connection)
    if not done:
        connection.executescript("PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL")
    for number, step in enumerate(STEPS[done:], done + 1):
        with connection:
            connection.executescript(f"BEGIN IMMEDIATE; {step}; PRAGMA user_version = {number}")
