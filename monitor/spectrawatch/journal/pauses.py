"""Whether a pause between readings left product unwatched."""

from collections import deque
from collections.abc import Sequence
from statistics import median_high

from spectrawatch.lots.rows import OWN_TIME, GapKind, Row

REMEMBERED_PAUSES, REMEMBERED_STEPS = 8, 16
# Late readings raise no silence alarm, so a pause of this many of their usual steps stands in for one.
USUAL_STEPS = 20


class Pauses:
    """The latest times in which no reading arrived. Late readings may still fill them, wholly or in part.

    `known` are the line's latest stored readings.
    """

    def __init__(self, known: Sequence[Row]) -> None:
        self.outages: deque[tuple[float, float]] = deque(maxlen=REMEMBERED_PAUSES)
        self.silences: deque[tuple[float, float]] = deque(maxlen=REMEMBERED_PAUSES)
        self.lag = 0.0
        """How old the last reading was on arrival."""
        self.planned = False
        """Whether the silence alarm has been suppressed since the last reading."""
        self._steps: deque[float] = deque(maxlen=REMEMBERED_STEPS)
        for before, row in zip(known[-REMEMBERED_STEPS:], known[-REMEMBERED_STEPS:][1:], strict=False):
            self.follow(row, row.time - before.time)

    def follow(self, row: Row, step: float) -> None:
        """Take the next reading, which was made `step` seconds after the one before."""
        self.lag = row.arrived - row.time
        if step > 0 and row.flags & OWN_TIME:
            self._steps.append(step)

    def is_hole(self, since: float, row: Row, longest: float) -> bool:
        """Whether late readings pause before this one for far longer than they usually do."""
        if self.planned or not (row.flags & OWN_TIME and self.lag > longest and self._steps):
            return False
        return row.time - since > max(longest, USUAL_STEPS * median_high(self._steps))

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
