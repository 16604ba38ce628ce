"""The values that travel with a spectrum, read alike from a message and from a table's cell.

Each function raises one of `ERRORS` for a value that it cannot read.
"""

import math
from datetime import datetime
from typing import Any

import msgspec

from spectrawatch.base.clock import iso

LONGEST = 256
ERRORS = (TypeError, ValueError, OverflowError, OSError)


def text(value: Any) -> str:
    """An id, a lot or a product."""
    if type(value) not in (str, int, float) or len(words := str(value)) > LONGEST:
        raise ValueError
    words.encode()  # half a surrogate pair could not be published
    return words


def whole_number(value: Any) -> int:
    """A sequence number."""
    number = msgspec.convert(value, int, strict=False)
    if not 0 <= number < 2**64:
        raise ValueError
    return number


def flag(value: Any) -> bool:
    """True or false, also as a number or as text."""
    return msgspec.convert(value, bool, strict=False)


def timestamp(value: Any) -> tuple[str, float]:
    """The text to echo, and seconds since the epoch. Text with no zone is in the daemon's."""
    if isinstance(value, str) and not value.replace(".", "", 1).isdigit():
        return text(value), datetime.fromisoformat(value).timestamp()
    seconds = msgspec.convert(value, float, strict=False)
    # Each unit is a thousand times finer than the last, and 1e11 s lies three millennia ahead.
    for _ in ("ms", "us", "ns"):
        if seconds > 1e11:
            seconds /= 1000
    return iso(seconds), seconds


def elapsed(value: Any) -> float:
    """The age of a batch, or NaN. It never raises, since a line that needs no age must not lose readings."""
    try:
        age = math.nan if isinstance(value, bool) else float(value)
    except ERRORS:
        return math.nan
    return age if math.isfinite(age) else math.nan
