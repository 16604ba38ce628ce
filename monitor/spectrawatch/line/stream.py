"""Each reading's place in its line's stream: its time, and whether it is new, late or after a gap."""

from collections import deque
from itertools import pairwise

import msgspec

from spectrawatch.base.clock import EARLIEST, Now
from spectrawatch.line.outcome import Judged
from spectrawatch.line.sequence import SequenceState

# A reading is late if it is as old as the line's `silence_seconds`, kept within these bounds. The lower
# bound leaves room for the measurement itself and for a clock that is slightly off.
LATE_SECONDS = (15.0, 60.0)
# A wrong time zone puts a timestamp less than a day ahead. One further ahead is no time of measurement.
AHEAD_SECONDS = 86_400
# Repeats are recognised among at least this many readings, and always within the previous message.
REMEMBERED = 128
# Bytes of a spectrum that are compared. Hashing all of it would add a tenth to the cost of a reading.
SAMPLED_BYTES = 128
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

    def __init__(self, state: StreamState, silence_seconds: float) -> None:
        self.lag: float | None = None
        """How old the latest new reading was on arrival, if it has a time of its own."""
        self.late = False
        """Whether that reading was late."""
        self._state, self._silence_seconds = state, silence_seconds
        self._late_seconds = min(max(silence_seconds, LATE_SECONDS[0]), LATE_SECONDS[1])
        self._arrived: float | None = None
        self._arrivals: deque[float] = deque(maxlen=NOTED_ARRIVALS)
        self._interrupted = False
        self._copies: dict[int, int] = {}
        self._older_copies: dict[int, int] = {}
        self._known_in_a_row = 0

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
        if len(self._copies) > REMEMBERED:
            self._older_copies, self._copies = self._copies, {}
        copies, older = self._copies, self._older_copies
        # The monitor's clock may be the wrong one: unset, or stepped back behind the stream.
        horizon = max(now.wall, state.newest) + AHEAD_SECONDS if now.wall >= EARLIEST else float("inf")
        for judged in batch:
            reading, spectrum = judged.reading, judged.spectrum
            if reading.time is not None and reading.time > horizon:
                reading.time, reading.timestamp, reading.odd_timestamp = None, None, True
            time, number = reading.time, reading.sequence
            if time is None:
                judged.late = queued
            else:
                judged.time, judged.late = time, now.wall - time >= self._late_seconds
            key = hash(
                (reading.id, number, time, spectrum and spectrum[:: len(spectrum) // SAMPLED_BYTES | 1])
            )
            copies[key] = count = (copies.get(key) or older.get(key, 0)) + 1
            if count == 1:
                self._known_in_a_row = 0
            else:
                self._known_in_a_row += 1
                judged.copies = min(count, self._known_in_a_row + 1)
                # With neither a time nor a number, equal messages may still be separate measurements.
                if time is not None or number is not None:
                    judged.repeated = True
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
