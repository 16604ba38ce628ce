"""Messages that have arrived, handed over in batches, with the sessions taking turns."""

import time
from collections.abc import Callable

from spectrawatch.mqtt.session import Session
from spectrawatch.mqtt.wire import Arrival

BATCH_MESSAGES = 64
GATHER_SECONDS = 0.01


class Inbox:
    """Waking for each message costs more than scoring it, so with `gathers`, reads lie a little apart."""

    def __init__(self, receive: Callable[[list[Arrival]], None]) -> None:
        self.gathers = False
        self.batches = 0
        """How many were handed over since the owner last reset it."""
        self._receive = receive
        self._turns: dict[Session, None] = {}
        self._gather_until = 0.0

    @property
    def ready(self) -> bool:
        """Whether there is something to hand over."""
        return bool(self._turns) and any(not session.held for session in self._turns)

    def add(self, session: Session) -> None:
        """Give a turn to a session that has messages."""
        self._turns[session] = None

    def gather(self, now: float) -> None:
        """Sleep until the next read is due."""
        if now < self._gather_until:
            time.sleep(self._gather_until - now)

    def hand_over(self) -> None:
        """Give one batch to `receive`."""
        batch, now = list[Arrival](), time.monotonic()
        for session in list(self._turns):
            if not session.held:
                del self._turns[session]
                batch += session.take(BATCH_MESSAGES, now)
                if session.pending:
                    self.add(session)
                if len(batch) >= BATCH_MESSAGES:
                    break
        if batch:
            if self.gathers and len(batch) < BATCH_MESSAGES // 2:
                self._gather_until = now + GATHER_SECONDS
            self.batches += 1
            self._receive(batch)
