"""`payload: float32`: bare little-endian values."""

import numpy as np

from spectrawatch.readings.numbers import FLOAT32
from spectrawatch.readings.payload_format import MessageError, PayloadFormat
from spectrawatch.readings.reading import Reading


class Float32Format(PayloadFormat):
    """A message holds `spectra_per_message` spectra, end to end."""

    def read(self, payload: bytes, topic: str, points: int | None) -> tuple[list[Reading], bool]:
        """Without `points`, any length that divides evenly will do."""
        size, count = len(payload), self.source.spectra_per_message
        if size > self.most_bytes:
            raise self.oversize()
        points = points or max(size // (4 * count), 1)
        if size != 4 * count * points:
            detail = f"{size} bytes, where {count} x {points} float32 values take {4 * count * points}"
            raise MessageError("wrong_length", detail)
        values = np.frombuffer(payload, FLOAT32)
        if count == 1:
            return [Reading(values)], False
        return [Reading(row) for row in values.reshape(count, points)], True
