"""Whether a pause between readings left product unwatched."""

from collections import deque

from spectrawatch.lots.rows import OWN_TIME, GapKind, Row

REMEMBERED = 8
# Late readings raise no silence alarm, so a pause of this many of their usual steps stands in for one.
USUAL_STEPS = 20


class Pauses:
    """The latest times in which no reading arrived. Late readings may still fill them, wholly or in part."""

    def __init__(self) -> None:
        self.outages: deque[tuple[float, float]] = deque(maxlen=REMEMBERED)
        self.silences: deque[tuple[float, float]] = deque(maxlen=REMEMBERED)
        self.step = 0.0
        """The longest time between two readings of the running lot, gaps aside; 0 if unknown."""
        self.lag = 0.0
        """How old the last reading was on arrival."""
        self.planned = False
        """Whether the silence alarm has been suppressed since the last reading."""

    def is_hole(self, since: float, row: Row, longest: float) -> bool:
        """Whether late readings of one lot pause before this one for far longer than they usually do."""
        late = row.flags & OWN_TIME and self.lag > longest
        return bool(late) and not self.planned and 0 < USUAL_STEPS * self.step < row.time - since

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
