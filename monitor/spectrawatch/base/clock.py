"""Time, as the daemon passes it around and as people read it."""

import time
from datetime import UTC, datetime
from typing import NamedTuple

import msgspec


class Now(NamedTuple):
    """`wall` is for records and expiries; `steady` is for intervals, and never jumps."""

    wall: float
    steady: float

    @classmethod
    def read(cls) -> "Now":
        return cls(time.time(), time.monotonic())


def iso(seconds: float) -> str:
    """Seconds since the epoch as RFC 3339 text in UTC."""
    text: str = msgspec.to_builtins(datetime.fromtimestamp(seconds, UTC))
    return text


def spoken(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M:%S} UTC"
