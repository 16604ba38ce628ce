"""The age of a batch, from the timestamp of its lot's first reading."""

import math

import msgspec

# Lots may run in turn, as when one instrument serves several vessels.
MOST_LOTS = 32


class BatchClock(msgspec.Struct):
    """Follows one line's readings in order, in a form that can be stored."""

    starts: dict[str, float | None] = {}
    """When each recent lot began; None if that was not seen."""
    watching: bool = False
    """Whether the line was being watched before the next reading, so that a new lot is known to be new."""
    sequence: int | None = None
    doubted: tuple[float, float] | None = None
    """After a long outage: a next reading in this time, with no number, may be of a lot that began unseen."""

    def age(
        self, lot: str | None, time: float | None, sequence: int | None = None, missing: int = 0
    ) -> float:
        """The seconds since the lot's first reading, or NaN if they are not known.

        Readings that are `missing` just before this one, or by its `sequence`, may have been the lot's first.
        """
        gap = missing or (sequence is not None and self.sequence is not None and sequence > self.sequence + 1)
        if self.doubted and sequence is None and time is not None:
            gap = gap or self.doubted[0] <= time <= self.doubted[1]
        self.doubted = None
        watching, self.watching, self.sequence = self.watching and not gap, True, sequence
        if not lot:
            return math.nan
        start = self.starts[lot] = self.starts.pop(lot, time if watching else None)
        if len(self.starts) > MOST_LOTS:
            del self.starts[next(iter(self.starts))]
        return math.nan if start is None or time is None else time - start
