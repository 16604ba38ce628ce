"""The sums of lots in the journal. A lot has a part for each block that holds some of it."""

import sqlite3
from collections.abc import Iterable, Mapping

from msgspec import msgpack

from spectrawatch.journal.blocks import decode_tally
from spectrawatch.lots.conclusion import join_runs
from spectrawatch.lots.rows import Gap
from spectrawatch.lots.tally import Tally

# What the first release kept of a lot, in its table `lots`.
OLD_COUNTS = ("first", "last", "accepted", "rejected", "invalid", "worst_ratio", "alarms")


def lot_tally(connection: sqlite3.Connection, line: str, lot: str, latest: Mapping[str, Tally]) -> Tally:
    """The sum of a lot's stored parts, and of its `latest` ones, which are given by their segments' names."""
    execute, tally = connection.execute, Tally()
    old = f"SELECT model, {', '.join(OLD_COUNTS)} FROM lots WHERE line = ? AND lot = ? ORDER BY first"
    for model, *counts in execute(old, (line, lot)).fetchall():
        tally.add(Tally(models=[model] if model else [], **dict(zip(OLD_COUNTS, counts, strict=True))))
        tally.add_gap(Gap("old_summary", *counts[:2]))
    query = "SELECT block, tally FROM lot_parts WHERE line = ? AND lot = ? ORDER BY block"
    parts = execute(query, (line, lot)).fetchall()
    stored = stored_keys(connection, latest) if parts else set()
    for part in [*(decode_tally(packed) for key, packed in parts if key not in stored), *latest.values()]:
        tally.add(part)
    if parts:
        doubt_if_repaired(connection, tally, parts[0][0])
    return tally


def doubt_if_repaired(connection: sqlite3.Connection, tally: Tally, first_block: int) -> None:
    """Add a gap to a tally whose first block went through a repair in which some of the history was lost."""
    ((damaged,),) = connection.execute("SELECT coalesce(max(damaged_block), 0) FROM daemon").fetchall()
    if tally.readings and first_block <= damaged and all(gap.kind != "damaged" for gap in tally.gaps):
        tally.add_gap(Gap("damaged", tally.first, tally.last))


def drop_parts(connection: sqlite3.Connection, line: str, block: int) -> None:
    """Delete a block's parts. A lot that goes on in a later block takes its part along, and stays whole."""
    execute, parts = connection.execute, "FROM lot_parts WHERE line = ? AND block = ?"
    later = (
        "SELECT rowid, tally FROM lot_parts WHERE line = ? AND lot = ? AND block > ? ORDER BY block LIMIT 1"
    )
    for lot, earlier in execute(f"SELECT lot, tally {parts}", (line, block)).fetchall():
        for row, tally in execute(later, (line, lot, block)).fetchall():
            joined = Tally.total(map(decode_tally, (earlier, tally)))
            doubt_if_repaired(connection, joined, block)
            join_runs(joined)
            execute("UPDATE lot_parts SET tally = ? WHERE rowid = ?", (msgpack.encode(joined), row))
    execute(f"DELETE {parts}", (line, block))


def stored_keys(connection: sqlite3.Connection, names: Iterable[str]) -> set[int]:
    """The keys of those segments that have become blocks."""
    query = "SELECT block FROM blocks WHERE name = ?"
    return {key for name in names for (key,) in connection.execute(query, (name,)).fetchall()}
