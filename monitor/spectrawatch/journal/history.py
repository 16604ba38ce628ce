"""Reading the history, beside a running daemon or without one.

Every read is a short one, so a slow consumer never keeps the daemon from reusing its files.
"""

import heapq
import math
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, Self

import msgspec
from msgspec import msgpack

from spectrawatch.base.arrays import Array
from spectrawatch.errors import UserError
from spectrawatch.journal import blocks, database, migrations, segment
from spectrawatch.journal.blocks import Block, decode_tally
from spectrawatch.journal.marks import Marks
from spectrawatch.journal.segment import Position, Segment
from spectrawatch.lots import outline
from spectrawatch.lots.rows import Gap, Reference, Row
from spectrawatch.lots.tally import Tally

# A chart is drawn from single readings if they lie in no more blocks than this, and else from outlines.
MOST_UNPACKED = 40
KEYS_A_QUERY = 100

Key = int | str
"""A block's key in the journal, or the name of one that is still in its log."""


class Selection(NamedTuple):
    """Which readings. Times are seconds since the epoch, by the readings' own clock; both ends count."""

    line: str | None = None
    lot: str | None = None
    since: float = -math.inf
    until: float = math.inf
    verdict: str | None = None
    disputed: bool = False
    """Only those to which the shadow model gave another verdict."""

    def places(self, rows: list[Row]) -> list[int]:
        """Where the chosen ones are among a line's rows."""
        _, lot, since, until, verdict, disputed = self
        return [
            place
            for place, row in enumerate(rows)
            if (lot is None or lot == row.lot)
            and since <= row.time <= until
            and (verdict is None or verdict == row.verdict)
            and (not disputed or row.disputed)
        ]


class PastReading(msgspec.Struct, gc=False):
    """One reading of the history. `number` counts the line's readings in the order of arrival."""

    line: str
    number: int
    row: Row
    model: str | None
    shadow_model: str | None
    spectrum: Array | None = None
    """As float32 on the model's axis, if it was asked for and is still kept."""


class History:
    """The history in a state folder, as it stands at a line's first use. Use it in a `with` statement.

    Raises UserError if there is no journal, or it cannot be read.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._segments: dict[str, dict[str, Segment]] = {}
        self._blocks: dict[str, Block] = {}
        self._positions: dict[str, Position] = {}
        with database.reading(folder):
            self.connection = database.open_to_read(folder)
            self.current = migrations.version(self.connection) == len(migrations.STEPS)
            """False for a journal of the first release, which has events and lot counts only."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _trace: object) -> None:
        self.connection.close()
        if isinstance(error, (sqlite3.Error, *database.DAMAGED_CONTENT)):
            with database.reading(self.folder):
                raise error

    def query(self, query: str, *values: object) -> list[Any]:
        """All rows of an SQL query."""
        return self.connection.execute(query, values).fetchall()

    def lines(self, selection: Selection | None = None) -> list[str]:
        """Every line that has run here, or the one that is chosen."""
        if selection and selection.line:
            return [selection.line]
        stored = {line for (line,) in self.query("SELECT line FROM lines")}
        return sorted(stored | set(map(segment.line_of, segment.log_files(self.folder))))

    def readings(self, selection: Selection, spectra: bool = False) -> Iterator[PastReading]:
        """The chosen readings in the order of their arrival, read as they are needed."""
        lines = self.lines(selection)
        streams = [self._readings(self.keys(line, selection), selection, spectra) for line in lines]
        return heapq.merge(*streams, key=lambda reading: reading.row.arrived)

    def reading(self, line: str, number: int) -> PastReading | None:
        """One reading with its spectrum, unless only its summary is left."""
        if (block := self.block(self.key_of(line, number))) and number - block.start < len(
            rows := block.unpack()[0]
        ):
            return next(self.past(block, rows, [number - block.start], spectra=True))
        return None

    def latest(self, line: str, count: int) -> list[PastReading]:
        """A line's last `count` readings with their spectra, in the order of their arrival."""
        found: list[PastReading] = []
        for key in reversed(self.keys(line, Selection())):
            found[:0] = self._readings([key], Selection(), spectra=True)
            if len(found) >= count:
                break
        return found[-count:]

    def chart(self, line: str, selection: Selection, most: int = 1000) -> Array:
        """At most `most` of `lots.outline.POINT` for a time or a lot. Every extreme ratio is in one."""
        keys = self.keys(line, selection)
        since, until = selection.since, selection.until
        if selection.lot:
            tally = self.lot(line, selection.lot) or Tally()
            since, until = max(since, tally.first), min(until, tally.last)
        unpacked = set(keys if len(keys) <= MOST_UNPACKED else (keys[0], keys[-1]))

        def parts() -> Iterator[Array]:
            for key, packed in self.column(keys, "outline"):
                if key in unpacked and (block := self.block(key)) and (rows := block.unpack()[0]):
                    yield outline.points_of(rows, block.start)[selection.places(rows)]
                else:
                    yield outline.unpacked(packed)

        return outline.gathered(parts(), since, until, most)

    def lot(self, line: str, lot: str) -> Tally | None:
        """The sum of a lot's readings, or None if nothing is known of it."""
        lots = {name: own.tallies().lots for name, own in self.segments(line).items()}
        tally = lot_tally(self.connection, line, lot, {n: own[lot] for n, own in lots.items() if lot in own})
        if (position := self.position(line)).lot == lot:
            for gap in position.open_gaps(tally.last):
                tally.add_gap(gap)
        return tally if tally.readings or tally.gaps else None

    def recent_lots(self, line: str) -> Iterator[tuple[str, Tally]]:
        """A line's lots with their tallies, the latest first, read as they are needed."""
        seen: set[str] = set()
        for lot in self._lot_names(line):
            if lot not in seen and (tally := self.lot(line, lot)):
                seen.add(lot)
                yield lot, tally

    def reference(self, model: str | None) -> Reference | None:
        """The axis and the reference band of a model that judged stored readings."""
        found = self.query("SELECT reference FROM models WHERE model = ?", model)
        return msgpack.decode(found[0][0], type=Reference) if found else None

    def position(self, line: str) -> Position:
        """Where a line's history stands: its next number, and the lot that has not ended."""
        self.segments(line)
        return self._positions[line]

    def segments(self, line: str) -> dict[str, Segment]:
        """A line's readings that were still in logs, by name and in order."""
        if not self.current:
            raise UserError(f"the journal in {self.folder} is of an earlier release; start the daemon once")
        if line not in self._segments:
            # The logs are read before the journal, since a log is deleted only after its block is stored.
            loaded = []
            for file in segment.log_files(self.folder, line):
                with suppress(FileNotFoundError):
                    loaded.append(Segment.load(file))
            stored = "SELECT 1 FROM blocks WHERE name = ?"
            waiting = sorted(filter(None, loaded), key=lambda own: (own.start, len(own.rows)))
            waiting = [own for own in waiting if not self.query(stored, own.name)]
            self._segments[line] = {own.name: own for own in waiting if own.rows or own.gaps}
            query = "SELECT position FROM lines WHERE line = ? AND position IS NOT NULL"
            positions = [msgpack.decode(packed, type=Position) for (packed,) in self.query(query, line)]
            positions += [own.latest.position for own in waiting if own.latest]
            self._positions[line] = max(reversed(positions), key=lambda p: p.number, default=Position())
            if line in Marks(self.folder).lines(Marks.READINGS):
                self._positions[line] = msgspec.structs.replace(self._positions[line], unstored=True)
        return self._segments[line]

    def keys(self, line: str, selection: Selection) -> list[Key]:
        """The blocks that may hold chosen readings of a line, in order."""
        segments, (_, lot, since, until, _, _) = self.segments(line), selection
        if lot is None:
            query = "SELECT block FROM blocks WHERE line = ? AND last >= ? AND first <= ? ORDER BY +block"
            found = self.query(query, line, since, until)
        else:
            found = self.query(
                "SELECT block FROM lot_parts WHERE line = ? AND lot = ? ORDER BY block", line, lot
            )
        stored = _stored_keys(self.connection, list(segments))
        keys: list[Key] = [key for (key,) in found if key not in stored]
        for name, own in segments.items():
            block = self.block(name)
            if block and block.last >= since and block.first <= until and lot in (None, *own.tallies().lots):
                keys.append(name)
        return keys

    def key_of(self, line: str, number: int) -> Key:
        """The last block that starts at or before a reading."""
        latest: list[Key] = [name for name, own in self.segments(line).items() if own.start <= number]
        query = (
            "SELECT block FROM blocks WHERE line = ? AND start <= ? ORDER BY start DESC, block DESC LIMIT 1"
        )
        return (latest or [key for (key,) in self.query(query, line, number)] or [0])[-1]

    def lots_in(self, line: str, key: Key) -> list[str]:
        """The lots of a block, in the order in which they began."""
        if isinstance(key, str):
            return list(self.segments(line)[key].tallies().lots)
        query = "SELECT lot FROM lot_parts WHERE line = ? AND block = ? ORDER BY rowid"
        return [lot for (lot,) in self.query(query, line, key)]

    def block(self, key: Key) -> Block | None:
        """A block, unless it has been dropped."""
        if isinstance(key, int):
            return blocks.fetch(self.connection, key)
        if key not in self._blocks:
            self._blocks[key] = self._segments[key.rpartition(".")[0]][key].block()[0]
        return self._blocks[key]

    def column(self, keys: list[Key], name: str) -> Iterator[tuple[Key, Any]]:
        """The `outline`, `tally`, `model` or `stage` of many blocks, without reading their content."""
        numbers = [key for key in keys if isinstance(key, int)]
        for start in range(0, len(numbers), KEYS_A_QUERY):
            chosen = ", ".join(map(str, numbers[start : start + KEYS_A_QUERY]))
            yield from self.query(
                f"SELECT block, {name} FROM blocks WHERE block IN ({chosen}) ORDER BY block"
            )
        for key in keys[len(numbers) :]:
            yield key, getattr(self.block(key), name if name in ("model", "stage") else f"packed_{name}")

    def past(self, block: Block, rows: list[Row], places: list[int], spectra: bool) -> Iterator[PastReading]:
        """The readings at these places among a block's rows."""
        found = block.spectra(self.folder, rows, places) if spectra and places else [None] * len(places)
        shadow = block.basis.shadow
        for place, spectrum in zip(places, found, strict=True):
            yield PastReading(block.line, block.start + place, rows[place], block.model, shadow, spectrum)

    def _readings(self, keys: list[Key], selection: Selection, spectra: bool) -> Iterator[PastReading]:
        for key in keys:
            if block := self.block(key):
                rows = block.unpack()[0]
                yield from self.past(block, rows, selection.places(rows), spectra)

    def _lot_names(self, line: str) -> Iterator[str]:
        for key in reversed(self.keys(line, Selection())):
            yield from reversed(self.lots_in(line, key))
        yield from (
            lot for (lot,) in self.query("SELECT lot FROM lots WHERE line = ? ORDER BY last DESC", line)
        )


def lot_tally(connection: sqlite3.Connection, line: str, lot: str, latest: Mapping[str, Tally]) -> Tally:
    """The sum of a lot's stored parts, and of its `latest` ones, which are given by their segments' names."""
    execute, tally = connection.execute, Tally()
    old = "SELECT model, first, last, accepted, rejected, invalid, worst_ratio, alarms FROM lots"
    for model, *counts in execute(f"{old} WHERE line = ? AND lot = ? ORDER BY first", (line, lot)).fetchall():
        named = dict(
            zip(
                ("first", "last", "accepted", "rejected", "invalid", "worst_ratio", "alarms"),
                counts,
                strict=True,
            )
        )
        tally.add(Tally(models=[model] if model else [], **named))
        tally.add_gap(Gap("old_summary", *counts[:2]))
    query = "SELECT block, tally FROM lot_parts WHERE line = ? AND lot = ? ORDER BY block"
    parts = execute(query, (line, lot)).fetchall()
    stored = _stored_keys(connection, list(latest)) if parts else set()
    for part in [*(decode_tally(packed) for key, packed in parts if key not in stored), *latest.values()]:
        tally.add(part)
    if parts and tally.readings and parts[0][0] <= damaged_block(connection):
        tally.add_gap(Gap("damaged", tally.first, tally.last))
    return tally


def damaged_block(connection: sqlite3.Connection) -> int:
    """The last block that went through a repair in which some of the history was lost; 0 if none did."""
    key: int = connection.execute("SELECT coalesce(max(damaged_block), 0) FROM daemon").fetchall()[0][0]
    return key


def _stored_keys(connection: sqlite3.Connection, names: list[str]) -> set[int]:
    """The keys of the segments that have become blocks since their logs were read."""
    query = "SELECT block FROM blocks WHERE name = ?"
    return {key for name in names for (key,) in connection.execute(query, (name,)).fetchall()}
