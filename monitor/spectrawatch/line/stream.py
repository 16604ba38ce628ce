"""Each reading's place in its line's stream: its time, and whether it is new, late or after a gap."""

from collections import deque
from itertools import pairwise

import msgspec

from spectrawatch.base.clock import EARLIEST, Now
from spectrawatch.line.copies import Copies
from spectrawatch.line.outcome import Judged
from spectrawatch.line.sequence import SequenceState

# A reading is late if it is as old as the line's `silence_seconds`, kept within these bounds. The lower
# bound leaves room for the measurement itself and for a clock that is slightly off.
LATE_SECONDS = (15.0, 60.0)
# A wrong time zone puts a timestamp less than a day ahead. One further ahead is no time of measurement.
AHEAD_SECONDS = 86_400
# The usual pause is learnt from this many arrivals. They are noted at least a second apart, so that the
# readings of one burst do not push out the pauses between bursts.
NOTED_ARRIVALS, NOTED_SECONDS = 120, 1.0


class StreamState(msgspec.Struct):
    """What must outlive the process."""

    sequence: SequenceState = msgspec.field(default_factory=SequenceState)
    newest: float = 0.0
    """The latest of the readings' own times."""


class Stream:
    """Follows one line's readings in the order of their arrival."""

    def __init__(self, state: StreamState, silence_seconds: float, copies: Copies) -> None:
        self.lag: float | None = None
        """How old the latest new reading was on arrival, if it has a time of its own."""
        self.late = False
        """Whether that reading was late."""
        self._state, self._silence_seconds = state, silence_seconds
        self._late_seconds = min(max(silence_seconds, LATE_SECONDS[0]), LATE_SECONDS[1])
        self._arrived: float | None = None
        self._arrivals: deque[float] = deque(maxlen=NOTED_ARRIVALS)
        self._interrupted = False
        self._copies = copies

    def age(self, steady: float) -> float | None:
        """Seconds since the latest new reading arrived, or None if none has."""
        return None if self._arrived is None else steady - self._arrived

    def is_fresh(self, steady: float) -> bool:
        """Whether the latest new reading arrived recently, and readings could have followed it."""
        age = self.age(steady)
        return age is not None and age < self._silence_seconds and not self._interrupted

    def usual_pause(self) -> float | None:
        """Seconds that the line usually takes at most between readings, once that is known.

        The longest of several pauses is left out, so that one stop does not count.
        """
        pauses = sorted(later - earlier for earlier, later in pairwise(list(self._arrivals)))
        return max(pauses[:-1] if len(pauses) > 2 else pauses, default=None)

    def interrupt(self) -> None:
        """Note that readings cannot arrive. What came before says nothing of the time that follows."""
        self._interrupted = True

    def place(self, batch: list[Judged], now: Now, queued: bool) -> int:
        """Fill in each reading's `time`, `late`, `copies`, `repeated` and `missing`; count the new ones.

        `queued` says that the batch waited at the broker for an unknown time.
        """
        state, latest, new = self._state, None, 0
        self._copies.mark(batch)
        # The monitor's clock may be the wrong one: unset, or stepped back behind the stream.
        horizon = max(now.wall, state.newest) + AHEAD_SECONDS if now.wall >= EARLIEST else float("inf")
        for judged in batch:
            reading = judged.reading
            if reading.time is not None and reading.time > horizon:
                reading.time, reading.timestamp, reading.odd_timestamp = None, None, True
            time, number = reading.time, reading.sequence
            if time is None:
                judged.late = queued
            else:
                # A time in the future shows only that a clock is wrong, and not how long the reading waited.
                age = now.wall - time
                judged.time, judged.late = time, age >= self._late_seconds or (queued and age < 0)
            if judged.repeated:
                continue
            newer = time is not None and time > state.newest
            judged.missing = reading.missing if number is None else state.sequence.advance(number, newer)
            if newer:
                state.newest = judged.time
            latest, new = judged, new + 1
        if latest:
            self._arrived, self._interrupted, self.late = now.steady, False, latest.late
            self.lag = None if latest.reading.time is None else now.wall - latest.time
            arrivals = self._arrivals
            # A backlog arrives at the broker's pace, which says nothing of the instrument's.
            if not (queued or (arrivals and now.steady - arrivals[-1] < NOTED_SECONDS)):
                arrivals.append(now.steady)
        return new
