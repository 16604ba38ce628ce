"""The states of one alarm, after ISA-18.2."""

from typing import Final

import msgspec

from spectrawatch.base.clock import iso
from spectrawatch.model.regions import Region

NORMAL: Final = "normal"
UNACKNOWLEDGED: Final = "unacknowledged"
ACKNOWLEDGED: Final = "acknowledged"
RETURNED: Final = "returned_unacknowledged"
SHELVED: Final = "shelved"
SUPPRESSED: Final = "suppressed"
STATES = (NORMAL, UNACKNOWLEDGED, ACKNOWLEDGED, RETURNED, SHELVED, SUPPRESSED)


class Signature(msgspec.Struct, frozen=True):
    """Who gave a command, and why."""

    by: str
    why: str = ""


class Alarm(msgspec.Struct):
    """A condition, and what people have done about it. Each method says whether it changed anything.

    Shelving and suppression hide the condition, but `active` goes on following it.
    """

    active: bool = False
    seen: bool = True
    shelved_until: float | None = None
    suppressed: bool = False
    suppressed_until: float | None = None
    since: float | None = None
    """When `active` last changed."""
    earlier_since: float | None = None
    """When it changed before that."""
    message: str = ""
    ratio: float | None = None
    regions: list[Region] = []
    cause: str | None = None
    doubted: bool = False
    """Whether it waits for a person because its stored state was lost, and not because it was active."""
    lot: str | None = None
    """The lot in which it last rose."""
    signatures: dict[str, Signature] = {}
    """By state: who last acknowledged, shelved and suppressed it."""

    @property
    def signature(self) -> Signature | None:
        """Who put it in its present state, if a person did."""
        return self.signatures.get(self.state)

    @property
    def state(self) -> str:
        """One of `STATES`."""
        if self.suppressed:
            return SUPPRESSED
        if self.shelved_until is not None:
            return SHELVED
        if self.active:
            return ACKNOWLEDGED if self.seen else UNACKNOWLEDGED
        return NORMAL if self.seen else RETURNED

    @property
    def until(self) -> float | None:
        """When the suppression or the shelving expires."""
        return self.suppressed_until if self.suppressed else self.shelved_until

    def describe(self) -> dict[str, object]:
        """The alarm as it is published."""
        return {
            "state": self.state,
            "active": self.active,
            "since": None if self.since is None else iso(self.since),
            "until": None if self.until is None else iso(self.until),
            "message": self.message,
            "ratio": self.ratio,
            "regions": self.regions,
            "cause": self.cause,
        }

    def follow(self, active: bool, now: float) -> bool:
        """Take the condition as it is now."""
        if active == self.active:
            return False
        self.active, self.earlier_since, self.since, self.doubted = active, self.since, now, False
        self.seen = self.seen and not active
        return True

    def has_risen_anew(self, seen_since: float) -> bool:
        """Whether this is another alarm than the one seen with that `since`. One that has cleared is not."""
        own = (self.since,) if self.active else (self.since, self.earlier_since)
        return iso(seen_since) not in (iso(time) for time in own if time is not None)

    def acknowledge(self) -> bool:
        """Record that a person has seen the alarm."""
        if self.state not in (UNACKNOWLEDGED, RETURNED):
            return False
        self.seen = True
        return True

    def shelve(self, until: float) -> bool:
        """Hide the alarm until this time."""
        self.shelved_until = until
        return True

    def unshelve(self) -> bool:
        """Show the alarm again, unacknowledged if it is active."""
        if self.shelved_until is None:
            return False
        self.shelved_until, self.seen = None, not self.active
        return True

    def suppress(self, until: float | None) -> bool:
        """Hide the alarm for a stop or a cleaning, with or without an expiry."""
        self.suppressed, self.suppressed_until = True, until
        return True

    def resume(self) -> bool:
        """End the suppression."""
        if not self.suppressed:
            return False
        self.suppressed, self.suppressed_until, self.seen = False, None, not self.active
        return True
