"""The values that travel with a spectrum, read alike from a message and from a table's cell.

Each function raises one of `ERRORS` for a value that it cannot read.
"""

import math
from datetime import datetime
from typing import Any

import msgspec

from spectrawatch.base.clock import EARLIEST, LATEST, iso

LONGEST = 256
DATE_CHARACTERS = len("2027-01-02")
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
    """The text to echo, and seconds since the epoch, of a value that is one plausible moment beyond doubt.

    Text is ISO 8601, in the local zone if it names none. A number is the time since 1970 in s, ms, us or ns.
    """
    if isinstance(value, str) and not value.replace(".", "", 1).isdigit():
        moment = datetime.fromisoformat(value)
        seconds = moment.timestamp()
        # A local time in the hour that daylight saving repeats or skips has two meanings.
        ambiguous = moment.tzinfo is None and moment.replace(fold=1).timestamp() != seconds
        if len(value) > DATE_CHARACTERS and not ambiguous and EARLIEST <= seconds < LATEST:
            return text(value), seconds
        raise ValueError
    number = msgspec.convert(value, float, strict=False)
    # The plausible ranges of the four units lie far apart, and dates written as digits fall between them.
    for per_second in (1, 1e3, 1e6, 1e9):
        if EARLIEST <= (seconds := number / per_second) < LATEST:
            return iso(seconds), seconds
    raise ValueError


def elapsed(value: Any) -> float:
    """The age of a batch, or NaN. It never raises, since a line that needs no age must not lose readings."""
    try:
        age = math.nan if isinstance(value, bool) else float(value)
    except ERRORS:
        return math.nan
    return age if math.isfinite(age) else math.nan
