"""What one connection has to publish. A reading is acknowledged only once the broker has its verdict."""

from collections import Counter, deque
from collections.abc import Callable

import msgspec
import paho.mqtt.client as mqtt
from paho.mqtt.reasoncodes import ReasonCode

# Messages that may await the broker's acknowledgement at once, unless it allows fewer.
WINDOW = 256
# A message that has ended this many connections is given up; sooner, if its topic is refused already.
MOST_STRIKES, MOST_STRIKES_IF_REFUSED = 5, 2
# What a waiting parcel costs in memory, and a packet on the wire, besides topic and payload.
PARCEL_BYTES, HEADER_BYTES = 150, 10

Strikes = Counter[tuple[str, int]]


class Parcel(msgspec.Struct, gc=False):
    """A message to publish (unless `topic` is empty), and the packet to acknowledge after it (unless 0)."""

    topic: str
    payload: bytes = b""
    answers: int = 0
    retain: bool = False
    on_delivery: Callable[[], None] | None = None
    settled: bool = False

    @property
    def key(self) -> tuple[str, int]:
        """The same on the next connection, since a packet that is sent again keeps its number."""
        return self.topic, self.answers or hash(self.payload)


class Outbox:
    """Publishes parcels and acknowledges their packets, both in the order given.

    `report` gets a topic and why the broker refused it, or None when a topic in `refused` works again.
    """

    def __init__(
        self,
        client: mqtt.Client,
        strikes: Strikes,
        refused: dict[str, str],
        report: Callable[[str, str | None], None],
    ) -> None:
        self.window, self.largest_packet = WINDOW, 2**28
        self.waiting_bytes = self.confirmations = 0
        self._client, self._strikes, self._refused, self._report = client, strikes, refused, report
        self._waiting: deque[Parcel] = deque()
        self._sent: deque[Parcel] = deque()
        self._unconfirmed: dict[int, Parcel] = {}
        self._suspect: Parcel | None = None
        client.max_inflight_messages_set(0)
        client.on_publish = self._confirm

    def __len__(self) -> int:
        return len(self._waiting) + len(self._sent)

    def add(self, parcel: Parcel) -> None:
        self._waiting.append(parcel)
        self.waiting_bytes += len(parcel.payload) + PARCEL_BYTES

    def pump(self) -> None:
        waiting, sent, unconfirmed = self._waiting, self._sent, self._unconfirmed
        while waiting and len(unconfirmed) < self.window and not self._suspect:
            parcel = waiting[0]
            strikes = self._strikes[parcel.key] if self._strikes else 0
            # A message that may have ended a connection travels alone, so that no other takes its blame.
            if strikes and unconfirmed:
                break
            sent.append(waiting.popleft())
            self.waiting_bytes -= len(parcel.payload) + PARCEL_BYTES
            if not parcel.topic:
                parcel.settled = True
            elif strikes >= (MOST_STRIKES_IF_REFUSED if parcel.topic in self._refused else MOST_STRIKES):
                self._give_up(parcel, f"the connection ended {strikes} times on this message")
            elif len(parcel.payload) + len(parcel.topic.encode()) + HEADER_BYTES > self.largest_packet:
                self._give_up(parcel, f"it is larger than the broker's limit of {self.largest_packet} bytes")
            else:
                unconfirmed[self._client.publish(parcel.topic, parcel.payload, 1, parcel.retain).mid] = parcel
                self._suspect = parcel if strikes else None
        while sent and sent[0].settled:
            if packet := sent.popleft().answers:
                self._client.ack(packet, 1)

    def blame(self) -> None:
        """The connection has ended: count that against the oldest message that was never confirmed."""
        if oldest := next(iter(self._unconfirmed.values()), None):
            self._strikes[oldest.key] += 1

    def _give_up(self, parcel: Parcel, why: str) -> None:
        # Its reading is acknowledged all the same: held back, it would stall every line of the session.
        parcel.settled = True
        if parcel.answers:
            self._strikes.pop(parcel.key, None)
        self._report(parcel.topic, why)

    def _confirm(
        self, _client: object, _userdata: object, mid: int, reason: ReasonCode, _more: object
    ) -> None:
        parcel = self._unconfirmed.pop(mid)
        parcel.settled = True
        self.confirmations += 1
        if parcel is self._suspect:
            self._suspect = None
            del self._strikes[parcel.key]
        if reason.is_failure:
            self._give_up(parcel, str(reason))
            return
        if parcel.topic in self._refused:
            self._report(parcel.topic, None)
        if parcel.on_delivery:
            parcel.on_delivery()
