"""The silence alarm's condition: has the line stopped sending?"""


class SilenceRule:
    """Times are on a steady clock, and are those of arrival: an old reading also ends a silence."""

    def __init__(self, seconds: float, now: float, active: bool = False) -> None:
        self.seconds, self.last, self.active = seconds, now, active
        self._heard = 0
        self._needed = 1
        self._raised_before = active

    def hear(self, now: float, readings: int = 1) -> bool:
        """Note that readings have arrived, and say whether the condition still holds."""
        if self.active and now - self.last >= self.seconds:
            self._heard = 0
        self.last = now
        self._heard += readings
        self.active = self.active and self._heard < self._needed
        return self.active

    def due(self, now: float) -> bool:
        """Whether the alarm would rise at this time."""
        return not self.active and now - self.last >= self.seconds

    def check(self, heard_until: float) -> bool:
        """Say whether the condition holds, given that all sent before `heard_until` has arrived."""
        if self.due(heard_until):
            # An instrument that only sends a lone reading now and then must not raise it anew each time.
            self._needed = 2 if self._heard == 1 and self._raised_before else 1
            self.active, self._heard, self._raised_before = True, 0, True
        return self.active
