"""Telling how often a reading has come, by a memory of the latest ones."""

from collections.abc import Callable

from spectrawatch.line.outcome import Judged

# Repeats are recognised among at least this many readings, and always within the previous message.
# A broker may send as many again on a new connection.
REMEMBERED = 256
# Bytes of a spectrum that are compared. Hashing all of it would add a tenth to the cost of a reading.
SAMPLED_BYTES = 128


class Copies:
    """`came_before` tells the last readings from before a restart, which this memory has not seen."""

    def __init__(self, came_before: Callable[[Judged], bool] | None = None) -> None:
        self.resent = False
        """Whether the broker is sending again what was not acknowledged, so that any copy is a repeat."""
        self._came_before = came_before
        self._counts: dict[int, int] = {}
        self._older_counts: dict[int, int] = {}
        self._known_in_a_row = 0

    def mark(self, batch: list[Judged]) -> None:
        """Fill in each reading's `copies` and `repeated`."""
        if len(self._counts) > REMEMBERED:
            self._older_counts, self._counts = self._counts, {}
            if not self._known_in_a_row:
                self._came_before = None
        counts, older, came_before = self._counts, self._older_counts, self._came_before
        for judged in batch:
            reading, spectrum = judged.reading, judged.spectrum
            time, number = reading.time, reading.sequence
            key = hash(
                (reading.id, number, time, spectrum and spectrum[:: len(spectrum) // SAMPLED_BYTES | 1])
            )
            earlier = counts.get(key) or older.get(key) or (came_before is not None and came_before(judged))
            counts[key] = earlier + 1
            if earlier:
                self._known_in_a_row += 1
                judged.copies = min(earlier, self._known_in_a_row) + 1
                # With neither a time nor a number, equal messages may still be separate measurements.
                judged.repeated = self.resent or time is not None or number is not None
            else:
                self._known_in_a_row = 0
