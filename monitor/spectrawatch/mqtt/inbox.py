"""Messages that have arrived, handed over in batches."""

import time
from collections.abc import Callable

import msgspec

# Whatever has arrived is handed over together, up to this much.
BATCH_MESSAGES, BATCH_BYTES = 64, 1_000_000


class Arrival(msgspec.Struct, gc=False):
    """One message from the broker."""

    topic: str
    payload: bytes
    packet: int
    """Its number, if it must be acknowledged; else 0."""
    retained: bool
    time: float


class Inbox:
    """Collects arrivals for `receive`. While `taking` is false, they are left for the broker to resend."""

    def __init__(self, receive: Callable[[list[Arrival]], None], gather_seconds: float) -> None:
        self.taking = True
        self.arrivals = 0
        self._receive, self._gather_seconds = receive, gather_seconds
        self._batch: list[Arrival] = []
        self._bytes = 0
        self._gather_until = 0.0

    def add(self, arrival: Arrival) -> None:
        """Keep an arrival, and hand over the batch if it is full."""
        self._batch.append(arrival)
        self._bytes += len(arrival.payload)
        if len(self._batch) >= BATCH_MESSAGES or self._bytes >= BATCH_BYTES:
            self.hand_over()

    def hand_over(self) -> None:
        """Give the batch to `receive`, unless it is empty."""
        if batch := self._batch:
            self.clear()
            self._receive(batch)

    def clear(self) -> None:
        """Forget the batch."""
        self._batch, self._bytes = [], 0

    def gather_from(self, now: float) -> None:
        """Put off the next read, so that it finds several messages."""
        self._gather_until = now + self._gather_seconds

    def gather(self, now: float) -> None:
        """Sleep until the next read is due."""
        if now < self._gather_until:
            time.sleep(self._gather_until - now)
