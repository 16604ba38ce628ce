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
    """
    ALTER TABLE lines ADD COLUMN position BLOB;
    ALTER TABLE lines ADD COLUMN run_seconds REAL NOT NULL DEFAULT 0;
    ALTER TABLE events ADD COLUMN run_seconds REAL NOT NULL DEFAULT 0;
    ALTER TABLE events ADD COLUMN kind TEXT;
    ALTER TABLE events ADD COLUMN change TEXT;
    ALTER TABLE events ADD COLUMN routine INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE events ADD COLUMN bytes INTEGER NOT NULL DEFAULT 0;
    UPDATE events SET
        kind = json_extract(event, '$.kind'), change = json_extract(event, '$.change'),
        bytes = 400 + length(event)
            + coalesce((SELECT length(content) FROM evidence WHERE evidence.event = id), 0)
        WHERE json_valid(event);
    CREATE INDEX events_by_change ON events (line, change, kind, time);
    CREATE INDEX events_by_use ON events (line, routine, number, bytes);
    CREATE TABLE daemon (
        one INTEGER PRIMARY KEY, run_seconds REAL NOT NULL, alive REAL, stopped INTEGER NOT NULL,
        damaged_block INTEGER NOT NULL
    );
    CREATE TABLE models (model TEXT PRIMARY KEY, reference BLOB NOT NULL);
    CREATE TABLE blocks (
        block INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL UNIQUE, line TEXT NOT NULL,
        start INTEGER NOT NULL, first REAL NOT NULL, last REAL NOT NULL, model TEXT,
        stage INTEGER NOT NULL, bytes INTEGER NOT NULL, basis BLOB NOT NULL, tally BLOB NOT NULL,
        outline BLOB NOT NULL, kept BLOB NOT NULL
    );
    CREATE TABLE verdicts (block INTEGER PRIMARY KEY, content BLOB NOT NULL);
    CREATE INDEX blocks_by_time ON blocks (line, last, first);
    CREATE INDEX blocks_by_start ON blocks (line, start);
    CREATE INDEX blocks_by_stage ON blocks (line, stage, block, bytes);
    CREATE TABLE lot_parts (
        line TEXT NOT NULL, lot TEXT NOT NULL, block INTEGER NOT NULL, tally BLOB NOT NULL,
        UNIQUE (line, lot, block)
    );
    CREATE INDEX lot_parts_by_block ON lot_parts (line, block);
    """,
]


def version(connection: sqlite3.Connection) -> int:
    """How many steps the file has been through."""
    steps: int = connection.execute("PRAGMA user_version").fetchone()[0]
    return steps


def migrate(connection: sqlite3.Connection, target: int | None = None) -> None:
    """Bring the file to the present schema, or to `target`. A step is one transaction."""
    done = version(connection)
    if not done:
        connection.executescript("PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL")
    for number, step in enumerate(STEPS[done:target], done + 1):
        with connection:
            connection.executescript(f"BEGIN IMMEDIATE; {step}; PRAGMA user_version = {number}")
