"""When readings wait to be stored together, which costs little more than storing one."""

# Readings wait only while they follow each other within this time.
PAUSE_SECONDS = 0.25
# A broker that limits the bytes in flight may be held back by the wait. That shows as a pause which ends
# as soon as the readings are acknowledged. After a few of those in a row, nothing waits for a while.
PROMPT_SECONDS, MOST_STALLS, REST_SECONDS = 0.02, 3, 60.0


class Gathering:
    """The readings of a steady stream wait until it pauses, or until `hurry` is called.

    Their verdicts do not wait, but their acknowledgements do.
    """

    def __init__(self) -> None:
        self._until = self._latest = self._rest_until = float("-inf")
        self._hurried = False
        self._paused_at: float | None = None
        self._stalls = 0

    def add(self, now: float) -> None:
        """Note that readings have arrived."""
        if self._paused_at is not None:
            self._stalls = self._stalls + 1 if now - self._paused_at < PROMPT_SECONDS else 0
            self._paused_at = None
            if self._stalls >= MOST_STALLS:
                self._rest_until = now + REST_SECONDS
        if 0 < now - self._latest < PAUSE_SECONDS and now >= self._rest_until:
            self._until = now + PAUSE_SECONDS
        self._latest = now

    def hurry(self) -> None:
        """End the wait."""
        self._hurried = True

    def seconds_left(self, now: float) -> float:
        """How much longer they may wait. Any thread may ask."""
        return 0 if self._hurried else max(self._until - now, 0)

    def end(self, now: float) -> None:
        """Note that they are being stored."""
        if self._until > self._latest and not self._hurried:
            self._paused_at = now
        self._until, self._hurried = float("-inf"), False
