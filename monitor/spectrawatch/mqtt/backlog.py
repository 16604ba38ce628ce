"""How far behind the daemon is. MQTT does not say, so a probe is sent to the back of its own queue."""

QUIET_SECONDS = 1.0
PROBE_SECONDS = 10.0
# A probe is given up after this long: a full queue or an access rule may have dropped it.
LOST_SECONDS = 60.0


class Backlog:
    """Times are on a steady clock. All that the broker had for us at `heard_until` has arrived."""

    def __init__(self, now: float) -> None:
        self.heard_until = self.last_arrival = now
        self.delay = 0.0
        self._probe: float | None = None

    def idle(self, now: float) -> None:
        """Note that nothing was waiting to be read at this time."""
        if now - self.last_arrival >= QUIET_SECONDS:
            self.heard_until, self.delay, self._probe = now, 0.0, None

    def next_probe(self, now: float, urgent: bool) -> bytes | None:
        """The probe to publish, if it is time for one."""
        if self._probe is not None:
            self.delay = max(self.delay, now - self._probe)
            if now - self._probe >= LOST_SECONDS:
                self.heard_until, self._probe = self._probe, None
        elif urgent or now - self.heard_until >= PROBE_SECONDS:
            self._probe = now
            return repr(now).encode()
        return None

    def returned(self, probe: bytes, now: float) -> None:
        """Note that a probe has come back."""
        if self._probe is not None and probe == repr(self._probe).encode():
            self.heard_until, self.delay, self._probe = self._probe, now - self._probe, None
