"""How far behind a line is. MQTT does not say, so a probe is sent to the back of the line's own queue."""

import os
from contextlib import suppress

from spectrawatch.base.clock import BEHIND_SECONDS

PROBE = b"probe "
PROBE_SECONDS = 5.0
# A session that is silent for this long has nothing queued. While a probe is under way the wait is longer,
# since either the probe was dropped or the broker is slow.
QUIET_SECONDS, QUIET_WITH_PROBE_SECONDS = 0.25, 2.0
PROMPT_SECONDS = 0.1
# A probe that no connection has received after this long was denied. Sessions then check this often instead.
DENIED_SECONDS, CHECK_SECONDS = 2.0, 1.0


class Probes:
    """A probe holds the time at which it was sent. One serves all sessions, which all read `topic`."""

    def __init__(self, topic: str) -> None:
        self.topic, self.wanted = topic, False
        self.unheard_since: float | None = None
        """When the first probe was sent that the publishing connection, which has no backlog, still lacks."""
        # Probes of an earlier run may still be queued, with times from another clock.
        self._mark = PROBE + os.urandom(4).hex().encode() + b" "

    def make(self, now: float) -> bytes:
        """The probe to publish."""
        self.wanted, self.unheard_since = False, self.unheard_since or now
        return self._mark + repr(now).encode()

    def denied(self, now: float) -> bool:
        """Whether the broker does not pass probes on, as with an ACL that lacks their topic."""
        return self.unheard_since is not None and now - self.unheard_since >= DENIED_SECONDS

    def sent_at(self, payload: bytes) -> float | None:
        """When this probe was sent, or None if it is not one of this run."""
        with suppress(ValueError):
            if payload.startswith(self._mark):
                return float(payload.removeprefix(self._mark))
        return None


class Backlog:
    """Times are on a steady clock. All that could arrive before `heard_until` has arrived.

    `delay` is how long a message waits at the broker. While `catching_up`, it may be far longer.
    """

    def __init__(self, now: float) -> None:
        self.heard_until, self.delay, self.catching_up = now, 0.0, True
        self._complete_until = self._probed_at = float("-inf")
        self._interrupted_at = now
        self._unanswered: float | None = None

    @property
    def keeps_up(self) -> bool:
        """Whether messages are known to wait hardly at all."""
        return not self.catching_up and self.delay < PROMPT_SECONDS

    def behind(self, now: float) -> bool:
        """Whether what arrives now may be too old to describe the line."""
        return (now - self._complete_until if self.catching_up else self.delay) >= BEHIND_SECONDS

    def interrupt(self, now: float) -> None:
        """Take the length of the queue as unknown until a new probe has returned."""
        self.catching_up, self._interrupted_at, self._probed_at = True, now, float("-inf")

    def unreachable(self, until: float) -> None:
        """Note that nothing could arrive before this time."""
        self.heard_until, self.delay, self._unanswered = max(self.heard_until, until), 0.0, None

    def idle(self, since: float, now: float) -> None:
        """Note that the broker was free to send between these times, and sent nothing."""
        in_doubt = self.catching_up or self._unanswered is not None
        if now - since >= (QUIET_WITH_PROBE_SECONDS if in_doubt else QUIET_SECONDS):
            self.empty(now)

    def empty(self, now: float) -> None:
        """Note that nothing is queued."""
        self.heard_until = self._complete_until = self._probed_at = now
        self.delay, self.catching_up, self._unanswered = 0.0, False, None

    def wants_check(self, now: float) -> bool:
        """Without probes: whether it is time to see if the queue is empty."""
        return self.catching_up or now - self._complete_until >= CHECK_SECONDS

    def wants_probe(self, now: float) -> bool:
        """Whether it is time for a probe. If so, the caller must have one sent."""
        if self._unanswered is not None:
            self.delay = max(self.delay, now - self._unanswered)
        if now - self._probed_at < PROBE_SECONDS:
            return False
        self._probed_at = now
        if self._unanswered is None:
            self._unanswered = now
        return True

    def returned(self, sent: float, now: float) -> None:
        """Note that a probe which was sent at this time has come back."""
        if self._complete_until < sent <= now:
            self._complete_until, self.heard_until, self.delay = sent, max(self.heard_until, sent), now - sent
            self.catching_up = self.catching_up and sent < self._interrupted_at
            self._unanswered = None if sent >= self._probed_at else sent
            self._probed_at = max(self._probed_at, sent)
