"""A line's newest readings, until they are enough for a block.

Each batch is appended to a log file with the line's state and events, and its spectra to the block's
file. That is two plain writes, which outlive a killed process at once and which the system
puts on the disk in bulk.
"""

import os
import struct
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import msgspec
import numpy as np
from msgspec import msgpack

from spectrawatch.base.arrays import Array
from spectrawatch.events import AlarmSpectra, Event
from spectrawatch.journal import blocks
from spectrawatch.journal.blocks import Block, Stage
from spectrawatch.lots import outline
from spectrawatch.lots.rows import Basis, Gap, GapKind, Row
from spectrawatch.lots.tallies import Tallies

OPEN = "open"
MOST_ROWS = 2048
ROWS_A_POINT = 64
# Before each entry of a log: its length, the length's complement, and its CRC-32.
PREFIX = struct.Struct("<III")

_encode = msgpack.Encoder().encode


class Position(msgspec.Struct, frozen=True, omit_defaults=True):
    """Where a line's history stands."""

    number: int = 0
    """Of the next reading."""
    time: float | None = None
    """Of the latest reading."""
    lot: str | None = None
    """The running lot."""
    waiting: tuple[str, ...] = ()
    """The lots that run in turn with it."""
    in_turn_until: int = 0
    """See `OpenLots`."""
    silent: bool = False
    """Whether an alarm has said, since that reading, that no new ones come."""
    unstored: bool = False
    """Whether readings after that one may have been judged and never stored."""
    interrupted: bool = False
    """Whether a Sparkplug sender has died, been born or lost messages since that reading."""
    ended: tuple[str, ...] = ()
    """The lots that a command has ended since that reading."""
    awaited: tuple[str, float] | None = None
    """The lot that a command has begun since, and from when its readings are awaited."""

    @property
    def open_lots(self) -> tuple[str, ...]:
        """The lots that have not ended."""
        return (*self.waiting, self.lot) if self.lot else self.waiting

    def open_gaps(self, now: float) -> list[Gap]:
        """What is known to be unwatched between the latest reading and now."""
        since, lots = self.time or now, self.open_lots
        kinds: dict[GapKind, bool] = {
            "silence": self.silent,
            "not_stored": self.unstored,
            "sender": self.interrupted,
        }
        return [Gap(kind, since, max(since, now), lots=lots) for kind, holds in kinds.items() if holds]


class Frame(msgspec.Struct, array_like=True):
    """What one batch or command added to a line, and the line's state after it."""

    rows: list[Row]
    gaps: list[Gap]
    position: Position
    state: bytes
    """As JSON; empty if it must not replace the stored one."""
    run_seconds: float = 0.0
    """How long the daemon had run in all. Of two states, the one with more is the newer."""
    spectra_kept: bool = False
    events: list[tuple[Event, AlarmSpectra | None]] = []


class _Header(msgspec.Struct):
    line: str
    start: int
    basis: Basis


class Segment:
    """A block in the making. It is whole in memory, whether or not its files could be written."""

    def __init__(self, folder: Path, line: str, start: int, basis: Basis, name: str | None = None) -> None:
        self.line, self.start, self.basis = line, start, basis
        self.name = name or f"{line}.{os.urandom(8).hex()}"
        self.log_file = folder / OPEN / f"{self.name}.log"
        self.spectra_file = blocks.spectra_file(folder, self.name, Stage.ALL_SPECTRA)
        self.rows: list[Row] = []
        self.gaps: list[Gap] = []
        self.latest: Frame | None = None
        self.damaged = False
        self.frames_with_events: list[Frame] = []
        """Of a log that was loaded."""
        self.unlogged = bytearray() if name else bytearray(_entry(_Header(line, start, basis)))
        self._logged_bytes = self._spectra_bytes = 0
        self._kept: list[bool] = []
        self._tallies, self._tallied = Tallies(), (0, 0)

    @classmethod
    def load(cls, file: Path) -> "Segment | None":
        """Read a log up to its last whole entry. Gives None if not even its header is whole."""
        entries = _entries(memoryview(file.read_bytes()))
        if not (first := next(entries, None)):
            return None
        header = msgpack.decode(first, type=_Header)
        segment = cls(file.parent.parent, header.line, header.start, header.basis, file.stem)
        for entry in entries:
            if entry:
                segment.add(frame := msgpack.decode(entry, type=Frame))
                segment.frames_with_events += [frame] if frame.events else []
            else:
                segment.damaged = True
                if latest := segment.latest:
                    time = latest.position.time or 0
                    segment.gaps.append(Gap("damaged", time, time, lots=latest.position.open_lots))
        return segment

    @property
    def size(self) -> int:
        """The bytes of both its files."""
        return self._logged_bytes + len(self.unlogged) + self._spectra_bytes

    @property
    def has_spectra(self) -> bool:
        """Whether its file holds the spectrum of any of its readings."""
        return any(self._kept)

    @property
    def is_deleted(self) -> bool:
        """Whether a file that it has written is gone."""
        written = {self.log_file: self._logged_bytes, self.spectra_file: self._spectra_bytes}
        return any(size and not file.exists() for file, size in written.items())

    def write_spectra(self, spectra: Array) -> None:
        """Append the float32 spectra of the frame that will be added next."""
        self.flush(header_only=True)  # a spectra file with no log would never be deleted
        self._spectra_bytes += _write_at(self.spectra_file, self._spectra_bytes, spectra.data.cast("B"))

    def add(self, frame: Frame) -> None:
        """Take a frame into memory."""
        self.rows += frame.rows
        self.gaps += frame.gaps
        self._kept += [frame.spectra_kept and row.checksum is not None for row in frame.rows]
        self.latest = frame

    def log(self, frame: Frame) -> None:
        """Queue a frame for the log, which it reaches with the next `flush`."""
        self.unlogged += _entry(frame)

    def flush(self, header_only: bool = False) -> None:
        """Write what the log lacks. After a failure, the next call writes it again in the same place."""
        if self.unlogged and not (header_only and (self._logged_bytes or self.latest)):
            self._logged_bytes += _write_at(
                self.log_file, self._logged_bytes, memoryview(bytes(self.unlogged))
            )
            self.unlogged.clear()

    def tallies(self) -> Tallies:
        """The sums of all that it holds so far."""
        rows, gaps = self._tallied
        self._tallies.add(self.rows[rows:], self.gaps[gaps:], self.start + rows, self.basis)
        self._tallied = len(self.rows), len(self.gaps)
        return self._tallies

    def block(self) -> tuple[Block, dict[str, bytes]]:
        """It as a block, with each lot's packed tally."""
        tallies, points = self.tallies(), outline.points_of(self.rows, self.start)
        lots = {lot: _encode(tally) for lot, tally in tallies.lots.items()}
        spectra_bytes = sum(self._kept) * self.basis.points * blocks.FLOAT32.itemsize
        packed = (
            _encode(self.basis),
            _encode(tallies.whole),
            outline.thinned(points, min(len(points), MOST_ROWS) // ROWS_A_POINT + 1).tobytes(),
            np.packbits(np.array(self._kept, bool)).tobytes(),
            blocks.pack(self.rows, self.gaps),
        )
        size = blocks.BLOCK_BYTES + sum(map(len, packed[:-1])) + blocks.room(spectra_bytes, packed[-1])
        size += sum(blocks.PART_BYTES + 2 * len(lot) + 3 * len(self.line) + len(t) for lot, t in lots.items())
        first = min([tallies.whole.first, *(gap.first for gap in self.gaps)])
        last = max([tallies.whole.last, *(gap.last for gap in self.gaps)])
        stage = int(Stage.ALL_SPECTRA if spectra_bytes else Stage.VERDICTS)
        return Block(
            self.name, self.line, self.start, first, last, self.basis.model, stage, size, *packed
        ), lots


def log_files(folder: Path, line: str | None = None) -> list[Path]:
    """The logs in a state folder, of one line or of all."""
    files = sorted((folder / OPEN).glob("*.log"))
    return [file for file in files if line in (None, line_of(file))]


def read_logs(folder: Path, line: str) -> list[Segment]:
    """A line's logs in order. Read them before the journal: a log is deleted once its block is stored."""
    loaded = []
    for file in log_files(folder, line):
        with suppress(FileNotFoundError):
            loaded.append(Segment.load(file))
    return in_order(filter(None, loaded))


def in_order(segments: Iterable[Segment]) -> list[Segment]:
    """By their first readings. An empty one comes before another that starts at the same."""
    return sorted(segments, key=lambda segment: (segment.start, len(segment.rows)))


def line_of(log_file: Path) -> str:
    """The line that a log belongs to."""
    return log_file.stem.rpartition(".")[0]


def _entry(value: object) -> bytes:
    body = _encode(value)
    return PREFIX.pack(len(body), len(body) ^ 0xFFFF_FFFF, zlib.crc32(body)) + body


def _entries(log: memoryview) -> Iterator[memoryview | None]:
    """Each whole entry, and a last None at damage. An end that is still being written is no damage."""
    while len(log) >= PREFIX.size:
        length, complement, crc = PREFIX.unpack_from(log)
        body, log = log[PREFIX.size : PREFIX.size + length], log[PREFIX.size + length :]
        if length ^ complement != 0xFFFF_FFFF or (len(body) == length and zlib.crc32(body) != crc):
            yield None
            return
        if len(body) == length:
            yield body


def _write_at(file: Path, offset: int, content: memoryview) -> int:
    # Opened for each write: a daemon of many lines would otherwise run out of descriptors.
    descriptor = os.open(
        file, os.O_WRONLY | (0 if offset else os.O_CREAT) | getattr(os, "O_BINARY", 0), 0o666
    )
    try:
        os.lseek(descriptor, offset, os.SEEK_SET)
        written = 0
        while written < len(content):
            written += os.write(descriptor, content[written:])
    finally:
        os.close(descriptor)
    return written
