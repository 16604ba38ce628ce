"""Finding damage in the journal, and saving what can be read of it. A damaged file is never deleted."""

import os
import sqlite3
import tempfile
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import msgspec
from msgspec import msgpack

from spectrawatch.events import AlarmSpectra
from spectrawatch.journal import blocks, database, migrations
from spectrawatch.journal.database import FAULTS, FILE
from spectrawatch.journal.events_table import decode_event
from spectrawatch.journal.segment import Position, log_files
from spectrawatch.line.state import LineState
from spectrawatch.lots.rows import Basis, Reference

SIDE_FILES = (f"{FILE}-wal", f"{FILE}-shm")
# For each table, in the order in which they can be filled: what each of its encoded columns must decode as.
DECODERS: dict[str, dict[str, Callable[[Any], object]]] = {
    "lines": {"state": msgspec.json.Decoder(LineState).decode, "position": msgpack.Decoder(Position).decode},
    "events": {"event": decode_event},
    "evidence": {"content": msgpack.Decoder(AlarmSpectra).decode},
    "lots": {},
    "daemon": {},
    "models": {"reference": msgpack.Decoder(Reference).decode},
    "blocks": {
        "basis": msgpack.Decoder(Basis).decode,
        "tally": blocks.decode_tally,
    },
    "verdicts": {"content": zlib.decompress},
    "lot_parts": {"tally": blocks.decode_tally},
}


def find_damage(folder: Path) -> str | None:
    """Read the whole journal, and say what is damaged, if anything is. A failing disk raises its error."""
    try:
        with closing(database.open_to_read(folder)) as connection:
            if (verdict := connection.execute("PRAGMA quick_check(1)").fetchall()[0][0]) != "ok":
                return " ".join(verdict.replace("*** in database main ***", "").split())
            for table in _tables(connection):
                if DECODERS[table] and not all(_is_sound(table, row) for row in _rows(connection, table)):
                    return f"a row of the table `{table}` cannot be read"
    except FAULTS as error:
        if not database.is_damage(error):
            raise
        return str(error)
    return None


def salvage(folder: Path) -> Path:
    """Replace a damaged journal by what can be read of it. Gives the folder into which it was moved."""
    new = _fresh_file(folder)
    with closing(database.connect(new, "mode=rwc")) as target:
        with closing(database.connect(folder / FILE, "mode=ro")) as source:
            incomplete = _copy(source, target)
        migrations.migrate(target)
        if incomplete & {"blocks", "lot_parts"}:
            with target:
                target.execute("INSERT OR IGNORE INTO daemon VALUES (1, 0, NULL, 0, 0)")
                latest = "SELECT block FROM blocks UNION ALL SELECT block FROM lot_parts UNION ALL SELECT 0"
                target.execute(f"UPDATE daemon SET damaged_block = (SELECT max(block) FROM ({latest}))")
                # A new block must not take the key of a lost one, whose lots may have been saved.
                target.execute("DELETE FROM sqlite_sequence")
                target.execute("INSERT INTO sqlite_sequence SELECT 'blocks', damaged_block FROM daemon")
        known = {name for (name,) in target.execute("SELECT name FROM blocks").fetchall()}
    known |= {file.stem for file in log_files(folder)}
    orphans = [file for file in (folder / blocks.SPECTRA).glob("*") if file.stem not in known]
    aside = set_aside(folder, [*(folder / name for name in SIDE_FILES), *orphans])
    # For a moment there is no journal, so the new one is whole before the old one moves.
    (folder / FILE).replace(aside / FILE)
    new.replace(folder / FILE)
    return aside


def restore_deleted(connection: sqlite3.Connection, folder: Path) -> None:
    """Write a deleted journal again from the connection that still has it open, and close that."""
    new = _fresh_file(folder)
    with closing(database.connect(new, "mode=rwc")) as target:
        connection.backup(target)
    connection.close()
    for name in SIDE_FILES:
        (folder / name).unlink(missing_ok=True)
    new.replace(folder / FILE)


def set_aside(folder: Path, files: list[Path]) -> Path:
    """Move those of the files that exist into a new folder, and give that."""
    aside = Path(tempfile.mkdtemp(prefix=time.strftime("damaged-%Y%m%d-"), dir=folder))
    aside.chmod(folder.stat().st_mode)
    for file in filter(os.path.exists, files):
        file.replace(aside / file.name)
    return aside


def _fresh_file(folder: Path) -> Path:
    for file in folder.glob(f"new-{FILE}*"):
        file.unlink()
    return folder / f"new-{FILE}"


def _tables(connection: sqlite3.Connection) -> list[str]:
    present = {name for (name,) in connection.execute("SELECT name FROM sqlite_master").fetchall()}
    return [table for table in DECODERS if table in present]


def _copy(source: sqlite3.Connection, target: sqlite3.Connection) -> set[str]:
    """Copy each sound row. Gives the tables that lost some."""
    try:
        source.execute("PRAGMA writable_schema = ON")  # lets SQLite read a file that is cut short
        version, tables = migrations.version(source), _tables(source)
    except FAULTS as error:
        if not database.is_damage(error):
            raise
        return set(DECODERS)
    migrations.migrate(target, version)
    incomplete = set()
    with target:
        for table in tables:
            for row in _rows(source, table):
                if row is None or not _is_sound(table, row):
                    incomplete.add(table)
                    continue
                with suppress(sqlite3.IntegrityError):
                    target.execute(
                        f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", [*row.values()]
                    )
        if "evidence" in tables:
            target.execute("DELETE FROM evidence WHERE event NOT IN (SELECT id FROM events)")
        if "verdicts" in tables:
            target.execute("DELETE FROM verdicts WHERE block NOT IN (SELECT block FROM blocks)")
    return incomplete


def _rows(connection: sqlite3.Connection, table: str) -> Iterator[dict[str, Any] | None]:
    """Each row by its columns' names, and None wherever damage is skipped. Each read is a short one."""
    last, skip, count = 0, 0, 64
    while skip < 2**40:
        # The first release's `lots` has no row ids, so it is read up to its first damage.
        query = f"SELECT rowid, * FROM {table} WHERE rowid > {last + skip} ORDER BY rowid LIMIT {count}"
        try:
            cursor = connection.execute("SELECT 0, * FROM lots" if table == "lots" else query)
            names, found = [column[0] for column in cursor.description[1:]], 0
            for row in cursor if table == "lots" else cursor.fetchall():
                last, skip, found = row[0], 0, found + 1
                yield dict(zip(names, row[1:], strict=True))
            if table == "lots" or not found:
                return
        except FAULTS as error:
            if not database.is_damage(error):
                raise
            yield None
            if table == "lots":
                return
            skip, count = (skip + 1 + skip // 8 if count == 1 else 0), 1


def _is_sound(table: str, row: dict[str, Any] | None) -> bool:
    if row is None:
        return False
    try:
        for column, decode in DECODERS[table].items():
            if row.get(column) is not None:
                decode(row[column])
    except (*database.DAMAGED_CONTENT, TypeError):
        return False
    return True
