"""What a line hands back for the daemon to store, log and publish."""

import msgspec

from spectrawatch.events import AlarmSpectra, Event
from spectrawatch.model.verdict import Verdict
from spectrawatch.readings.reading import Reading


class Judged(msgspec.Struct, gc=False):
    """One reading and all that was decided about it."""

    reading: Reading
    verdict: Verdict
    spectrum: bytes | None
    """As float64 values on the live model's axis; None if it could not be put there."""
    product: str | None
    """The class that had to accept, if one had to."""
    time: float
    """Seconds since the epoch: the reading's own time, or its arrival if it has none."""
    arrived: float
    shadow: Verdict | None
    """The shadow model's verdict, if the line has one."""
    flags: int = 0
    """The state of the alarms after this reading, as the bits of `lots.rows`."""
    late: bool = False
    """Whether it was old on arrival, by its own time; or, having none, waited at the broker."""
    missing: int = 0
    """How many readings are missing just before it, by the sequence numbers or by Sparkplug's `seq`."""
    repeated: bool = False
    """Whether it came a moment ago with the same id, spectrum, and time or number; or was resent."""
    copies: int = 1
    """How often this same reading has come with no new one between."""
    blamed: str | None = None
    """If it raised the quality alarm mostly on another lot's evidence, that lot."""


class Fault(msgspec.Struct):
    """An unexpected exception that the line survived, for the log."""

    message: str
    error: Exception


class Outcome(msgspec.Struct):
    """The result of one call of a `Line`. Each list is in the order of occurrence."""

    replies: list[bytes] = []
    """The verdict message for each payload; empty for one that holds no reading."""
    judged: list[Judged] = []
    events: list[tuple[Event, AlarmSpectra | None]] = []
    faults: list[Fault] = []
    lot_ended: bool = False
    """Whether a command has ended the running lot."""
