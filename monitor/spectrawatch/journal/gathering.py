"""When the readings of a fast line are stored a few together, which costs little more than storing one."""

MESSAGES, SECONDS = 5, 0.1
MOST_FAILURES, REST_SECONDS = 2, 60.0


class Gathering:
    """Readings that come in quick succession wait until one line has `MESSAGES` of them.

    Their verdicts do not wait, but their acknowledgements do. A broker may allow fewer than that in flight,
    and would be held back. So when gatherings keep failing to fill in `SECONDS`, there is none for a while.
    """

    def __init__(self) -> None:
        self._messages: dict[str, int] = {}
        self._until: float | None = None
        self._latest = self._rest_until = float("-inf")
        self._failures = 0

    def add(self, line: str, messages: int, urgent: bool, now: float) -> None:
        """Note messages that wait to be stored. An `urgent` batch ends the wait."""
        if not self._messages and (now - self._latest) * MESSAGES < SECONDS and now >= self._rest_until:
            self._until = now + SECONDS
        self._latest = now
        self._messages[line] = count = self._messages.get(line, 0) + messages
        if count >= MESSAGES:
            self._failures = 0
        if urgent or count >= MESSAGES:
            self._until = None

    def seconds_left(self, now: float) -> float:
        """How much longer they may wait. Any thread may ask."""
        return 0 if (until := self._until) is None else max(until - now, 0)

    def end(self, now: float) -> None:
        """Note that they are being stored."""
        if self._until is not None:
            self._until, self._failures = None, self._failures + 1
            if self._failures >= MOST_FAILURES:
                self._rest_until = now + REST_SECONDS
        self._messages.clear()
