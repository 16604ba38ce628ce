"""A block: up to a few thousand consecutive readings of one line and one model, as one row of the journal.

Its verdicts are stored as compressed columns. Its spectra lie in a file of their own, as float32 rows.
"""

import sqlite3
import zlib
from collections.abc import Iterator
from enum import IntEnum
from itertools import repeat
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from msgspec import msgpack

from spectrawatch.base.arrays import Array
from spectrawatch.lots.rows import Basis, Gap, Row
from spectrawatch.lots.tally import Tally

SPECTRA = "spectra"
FLOAT32 = np.dtype("<f4")
# What a row costs in its table and indexes besides its content, and the unit in which files take room.
BLOCK_BYTES, PART_BYTES, PAGE_BYTES = 400, 60, 4096
# How much of a block's spectra a reader holds at a time.
PIECE_BYTES = 65_536

decode_tally = msgpack.Decoder(Tally).decode


class Stage(IntEnum):
    """How much is left of a block. Each stage follows from the one before it as the history fills."""

    ALL_SPECTRA = 0
    THINNED = 1
    VERDICTS = 2
    SUMMARY = 3


class _Content(msgspec.Struct):
    count: int
    columns: list[list[Any]]
    """In the order of `Row`'s fields. A column of one value holds it for all rows."""
    gaps: list[Gap]


class Block(msgspec.Struct):
    """A row of the table `blocks`. `first` and `last` span its readings' times and its gaps."""

    name: str
    line: str
    start: int
    """The number of its first reading."""
    first: float
    last: float
    model: str | None
    stage: int
    bytes_used: int
    packed_basis: bytes
    packed_tally: bytes
    packed_outline: bytes
    kept: bytes
    """A bit for each reading, set if its spectrum is in the file."""
    content: bytes | None
    """From the table `verdicts`. Apart, it leaves no half-empty pages behind when it goes."""

    @property
    def basis(self) -> Basis:
        """What its readings were judged by."""
        return msgpack.decode(self.packed_basis, type=Basis)

    @property
    def tally(self) -> Tally:
        """The sum of its readings and gaps."""
        return decode_tally(self.packed_tally)

    def unpack(self) -> tuple[list[Row], list[Gap]]:
        """Its readings and gaps; none once it is a summary."""
        if self.content is None:
            return [], []
        content = msgpack.decode(zlib.decompress(self.content), type=_Content)
        columns = [c if len(c) > 1 else repeat(c[0], content.count) for c in content.columns]
        return list(map(Row, *columns)) if columns else [], content.gaps

    def has_spectrum(self, readings: int) -> Array:
        """For each of its readings, whether the file holds its spectrum."""
        return np.unpackbits(np.frombuffer(self.kept, np.uint8), count=readings)

    def file(self, folder: Path) -> Path:
        """Where its spectra are at its present stage."""
        return spectra_file(folder, self.name, self.stage)

    def spectra(self, folder: Path, rows: list[Row], wanted: list[int]) -> Iterator[Array | None]:
        """The spectra of the `wanted` places in its `rows`; None for one that is gone or damaged."""
        kept = self.has_spectrum(len(rows))
        size = self.basis.points * FLOAT32.itemsize
        offsets = (np.cumsum(kept, dtype=np.int64) - 1) * size
        file, start, piece = self.file(folder), 0, memoryview(b"")
        for place in wanted:
            offset = int(offsets[place])
            if kept[place] and not start <= offset <= start + len(piece) - size:
                start, piece = offset, _read_piece(file, offset, max(size, PIECE_BYTES))
            values = piece[offset - start : offset - start + size] if kept[place] else b""
            spectrum = np.frombuffer(values, FLOAT32) if values and len(values) == size else None
            sound = spectrum is not None and checksums(spectrum[None]) == [rows[place].checksum]
            yield spectrum if sound else None

    def insert(self, connection: sqlite3.Connection, lots: dict[str, bytes]) -> bool:
        """Add it to the journal with each lot's packed tally. Gives False if it was there already."""
        *values, content = msgspec.structs.astuple(self)
        added = connection.execute(f"INSERT OR IGNORE INTO blocks VALUES (NULL{', ?' * len(values)})", values)
        if added.rowcount:
            connection.execute("INSERT INTO verdicts VALUES (?, ?)", (added.lastrowid, content))
            parts = [(self.line, lot, added.lastrowid, tally) for lot, tally in lots.items()]
            connection.executemany("INSERT INTO lot_parts VALUES (?, ?, ?, ?)", parts)
        return bool(added.rowcount)


def _read_piece(file: Path, offset: int, size: int) -> memoryview:
    """Opened for each piece, so that a slow consumer holds no file that the daemon wants to delete."""
    try:
        with file.open("rb") as stream:
            stream.seek(offset)
            return memoryview(stream.read(size))
    except FileNotFoundError:
        return memoryview(b"")


def fetch(connection: sqlite3.Connection, number: int) -> Block | None:
    """The block with this key, unless it has been dropped."""
    query = "SELECT blocks.*, content FROM blocks LEFT JOIN verdicts USING (block) WHERE block = ?"
    found = connection.execute(query, (number,)).fetchall()
    return (
        msgspec.convert(dict(zip(Block.__struct_fields__, found[0][1:], strict=True)), Block)
        if found
        else None
    )


def pack(rows: list[Row], gaps: list[Gap]) -> bytes:
    """A block's `content`."""
    columns: list[Any] = [
        column[:1] if column[0] == column[-1] and column.count(column[0]) == len(column) else column
        for column in zip(*map(msgspec.structs.astuple, rows), strict=True)
    ]
    return zlib.compress(msgpack.encode(_Content(len(rows), columns, gaps)), 1)


def checksums(spectra: Array) -> list[int]:
    """A number for each float32 row, which tells it from another and shows damage."""
    sums: list[int] = spectra.view("<u4").sum(axis=1, dtype=np.uint32).tolist()
    return sums


def spectra_file(folder: Path, name: str, stage: int) -> Path:
    """The file of a block's spectra."""
    return folder / SPECTRA / f"{name}.{'all' if stage == Stage.ALL_SPECTRA else 'thinned'}"


def room(spectra_bytes: int, content: bytes | None) -> int:
    """The room that a block's spectra and verdicts take, which is given out in pages."""
    spectra, verdicts = (-(-size // PAGE_BYTES) * PAGE_BYTES for size in (spectra_bytes, len(content or b"")))
    return spectra + min(verdicts, 2 * len(content or b""))
