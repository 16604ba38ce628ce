"""Reading the history, beside a running daemon or without one.

Every read is a short one, so a slow consumer never keeps the daemon from reusing its files.
"""

import heapq
import math
import sqlite3
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple, Self

import msgspec
from msgspec import msgpack

from spectrawatch.base.arrays import Array
from spectrawatch.errors import UserError
from spectrawatch.journal import blocks, database, migrations, segment
from spectrawatch.journal.blocks import Block
from spectrawatch.journal.lot_parts import lot_tally, stored_keys
from spectrawatch.journal.marks import Marks
from spectrawatch.journal.segment import Position, Segment
from spectrawatch.lots.rows import Reference, Row
from spectrawatch.lots.tally import Tally

KEYS_A_QUERY, REMEMBERED_LOTS = 100, 32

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
        self._lots: dict[tuple[str, str], Tally] = {}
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
            return next(self.readings_at(block, rows, [number - block.start], spectra=True))
        return None

    def latest(self, line: str, count: int) -> list[PastReading]:
        """A line's last `count` readings with their spectra, in the order of their arrival."""
        found: list[PastReading] = []
        for key in reversed(self.keys(line, Selection())):
            found[:0] = self._readings([key], Selection(), spectra=True)
            if len(found) >= count:
                break
        return found[-count:]

    def lot(self, line: str, lot: str) -> Tally | None:
        """The sum of a lot's readings, or None if nothing is known of it."""
        if (tally := self._lots.get((line, lot))) is None:
            if len(self._lots) >= REMEMBERED_LOTS:
                self._lots.clear()
            lots = {name: own.tallies().lots for name, own in self.segments(line).items()}
            latest = {name: own[lot] for name, own in lots.items() if lot in own}
            tally = self._lots[line, lot] = lot_tally(self.connection, line, lot, latest)
            if lot in (position := self.position(line)).open_lots:
                for gap in position.open_gaps(tally.last):
                    tally.add_gap(gap)
        return tally if tally.readings or tally.gaps else None

    def lots(self, line: str, period: Selection, latest_first: bool = False) -> Iterator[tuple[str, Tally]]:
        """The lots that ran in a time, each with the tally of all its readings, read as they are needed."""
        order, seen = -1 if latest_first else 1, set()
        old = [lot for (lot,) in self.query("SELECT lot FROM lots WHERE line = ? ORDER BY last", line)]
        new = (lot for key in self.keys(line, period)[::order] for lot in self.lots_in(line, key)[::order])
        for lot in chain(*(old[::order], new)[::order]):
            tally = None if lot in seen else self.lot(line, lot)
            seen.add(lot)
            if tally and (not tally.readings or (tally.last >= period.since and tally.first <= period.until)):
                yield lot, tally

    def reference(self, model: str | None) -> Reference | None:
        """The axis and the reference band of a model that judged stored readings."""
        found = self.query("SELECT reference FROM models WHERE model = ?", model)
        return msgpack.decode(found[0][0], type=Reference) if found else None

    def position(self, line: str) -> Position:
        """Where a line's history stands: its next number, and the lots that have not ended."""
        self.segments(line)
        return self._positions[line]

    def segments(self, line: str) -> dict[str, Segment]:
        """A line's readings that were still in logs, by name and in order."""
        if not self.current:
            raise UserError(f"the journal in {self.folder} is of an earlier release; start the daemon once")
        if line not in self._segments:
            with database.reading(self.folder):
                logged = segment.read_logs(self.folder, line)
            waiting = [own for own in logged if not stored_keys(self.connection, [own.name])]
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
        stored = stored_keys(self.connection, segments)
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

    def readings_at(
        self, block: Block, rows: list[Row], places: list[int], spectra: bool
    ) -> Iterator[PastReading]:
        """The readings at these places among a block's rows."""
        found = block.spectra(self.folder, rows, places) if spectra and places else [None] * len(places)
        shadow = block.basis.shadow
        for place, spectrum in zip(places, found, strict=True):
            yield PastReading(block.line, block.start + place, rows[place], block.model, shadow, spectrum)

    def _readings(self, keys: list[Key], selection: Selection, spectra: bool) -> Iterator[PastReading]:
        for key in keys:
            if block := self.block(key):
                rows = block.unpack()[0]
                yield from self.readings_at(block, rows, selection.places(rows), spectra)
