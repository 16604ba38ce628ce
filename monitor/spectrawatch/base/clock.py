"""The two clocks, and times as text."""

import time
from datetime import UTC, datetime
from typing import NamedTuple

import msgspec

# A reading that waited this long no longer describes what is in front of the instrument.
BEHIND_SECONDS = 15.0

# The years 2001 to 2099. A clock that was never set starts before them, in 1970 or 2000.
EARLIEST, LATEST = 1e9, 4_102_444_800.0


class Now(NamedTuple):
    """`wall` is for records and expiries; `steady` is for intervals, and never jumps."""

    wall: float
    steady: float

    @classmethod
    def read(cls) -> "Now":
        """Read both clocks."""
        return cls(time.time(), time.monotonic())


def iso(seconds: float) -> str:
    """Seconds since the epoch as RFC 3339 text in UTC."""
    text: str = msgspec.to_builtins(datetime.fromtimestamp(seconds, UTC))
    return text


def spoken(seconds: float) -> str:
    """Seconds since the epoch as they stand in a message for people."""
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M:%S} UTC"
