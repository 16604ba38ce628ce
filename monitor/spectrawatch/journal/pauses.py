"""Whether a pause between readings left product unwatched."""

from collections import deque

from spectrawatch.lots.rows import OWN_TIME, GapKind, Row

REMEMBERED = 8


class Pauses:
    """The latest times in which no reading arrived. Late readings may still fill them, wholly or in part."""

    def __init__(self) -> None:
        self.outages: deque[tuple[float, float]] = deque(maxlen=REMEMBERED)
        self.silences: deque[tuple[float, float]] = deque(maxlen=REMEMBERED)

    def kind(self, since: float, row: Row) -> GapKind | None:
        """Why nothing was seen from `since` to this reading, if a silence or an outage explains it."""
        if any(first < row.time and since < last for first, last in self.silences):
            return "silence"
        hidden = any(first < row.time and since < last for first, last in self.outages)
        # A reading with no time of its own may have waited at the broker, which its number then shows.
        return "outage" if hidden and (row.flags & OWN_TIME or row.sequence is None) else None

    def may_hide_start(self, row: Row, longest: float) -> bool:
        """Whether its lot may have begun unseen: it has no number, and was made just as an outage ended."""
        return row.sequence is None and any(
            last - first > longest and abs(row.time - last) <= longest for first, last in self.outages
        )
