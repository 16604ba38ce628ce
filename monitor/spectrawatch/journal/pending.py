"""The readings that are not in the journal's blocks yet: each line's open segment, and the closed ones."""

from pathlib import Path

from spectrawatch.journal.blocks import Block
from spectrawatch.journal.segment import MOST_ROWS, Frame, Segment
from spectrawatch.lots.rows import Basis
from spectrawatch.lots.tally import Tally

# A segment closes at this part of its line's room, within these sizes.
SEGMENT_SHARE, SMALLEST_BYTES, LARGEST_BYTES = 0.05, 32_000, 4_200_000
# While the journal cannot be written, this many readings wait for it in memory.
MOST_WAITING_ROWS, MOST_WAITING_BYTES = 100_000, 32_000_000


def segment_bytes(room: float) -> float:
    """The size at which a segment closes, if its line has this many bytes of the history."""
    return min(max(SEGMENT_SHARE * room, SMALLEST_BYTES), LARGEST_BYTES)


class PendingSegments:
    """A segment is closed when it is full, and forgotten once a transaction has stored its block."""

    def __init__(self, folder: Path) -> None:
        self.closed: list[Segment] = []
        self._folder = folder
        self._open: dict[str, Segment] = {}
        self._sealed: dict[str, tuple[Block, dict[str, bytes]]] = {}
        self._rows = self._bytes = self._unlogged_bytes = 0
        self._written: dict[str, Segment] = {}

    @property
    def backed_up(self) -> bool:
        """Whether so many files wait for the journal that no more spectra should be written."""
        return self._bytes > MOST_WAITING_BYTES

    @property
    def full(self) -> bool:
        """Whether memory holds all the readings that it may. Any thread may ask."""
        return self._rows > MOST_WAITING_ROWS or self._unlogged_bytes > MOST_WAITING_BYTES

    def segment_for(self, line: str, number: int, basis: Basis) -> Segment:
        """The segment that takes the line's reading of this number."""
        segment = self._open.get(line)
        if segment and (segment.basis != basis or segment.start + len(segment.rows) != number):
            self._close(line)
        if line not in self._open:
            self._open[line] = Segment(self._folder, line, number, basis)
        return self._open[line]

    def log(self, segment: Segment, frame: Frame, room: float) -> None:
        """Log the frame that an open segment has taken. Its line has this many bytes of the history."""
        segment.log(frame)
        self._written[segment.name] = segment
        if len(segment.rows) >= MOST_ROWS or segment.size >= segment_bytes(room):
            self._close(segment.line)

    def unlogged(self) -> list[Segment]:
        """The segments whose logs lack something."""
        self._written = {name: segment for name, segment in self._written.items() if segment.unlogged}
        return list(self._written.values())

    def parts(self, line: str, lot: str) -> dict[str, Tally]:
        """A lot's tally in each segment, by the segment's name."""
        segments = (segment for segment in (*self.closed, self._open.get(line)) if segment)
        lots = {segment.name: segment.tallies().lots for segment in segments if segment.line == line}
        return {name: tallies[lot] for name, tallies in lots.items() if lot in tallies}

    def close_all(self) -> None:
        """Close every open segment."""
        for line in list(self._open):
            self._close(line)

    def close_deleted(self) -> None:
        """Close the segments whose files were deleted, so that the journal gets what memory has of them."""
        for line in [line for line, segment in self._open.items() if segment.is_deleted]:
            self._close(line)

    def sealed(self) -> list[tuple[Block, dict[str, bytes]]]:
        """The block of each closed segment that holds anything, with its lots."""
        for segment in self.closed:
            if segment.name not in self._sealed and (segment.rows or segment.gaps):
                self._sealed[segment.name] = segment.block()
        return list(self._sealed.values())

    def forget_closed(self) -> None:
        """Delete the logs of the closed segments, now that the journal has their blocks."""
        closed, self.closed, self._sealed = self.closed, [], {}
        self._rows = self._bytes = self._unlogged_bytes = 0
        for segment in closed:
            self._written.pop(segment.name, None)
        for segment in closed:
            if not segment.has_spectra:
                segment.spectra_file.unlink(missing_ok=True)  # of a write that failed, or came before a kill
            segment.log_file.unlink(missing_ok=True)

    def _close(self, line: str) -> None:
        self.closed.append(segment := self._open.pop(line))
        self._rows, self._bytes = self._rows + len(segment.rows), self._bytes + segment.size
        self._unlogged_bytes += len(segment.unlogged)
