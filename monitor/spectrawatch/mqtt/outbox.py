"""What one connection has to publish. A reading is acknowledged only once the broker has its verdict."""

from collections import Counter, deque
from collections.abc import Callable

import msgspec
import paho.mqtt.client as mqtt
from paho.mqtt.reasoncodes import ReasonCode

# Messages that may await the broker's acknowledgement at once, unless it allows fewer.
WINDOW = 256
# A message that has ended this many connections is given up; sooner, if its topic is refused already.
MOST_FAILURES, MOST_FAILURES_IF_REFUSED = 5, 2
# What a waiting message costs in memory, and a packet on the wire, besides topic and payload.
OUTGOING_BYTES, HEADER_BYTES = 150, 10

Failures = Counter[tuple[str, int]]


class Outgoing(msgspec.Struct, gc=False):
    """A message to publish (unless `topic` is empty), and the packet to acknowledge after it (unless 0)."""

    topic: str
    payload: bytes = b""
    acknowledges: int = 0
    retain: bool = False
    on_delivery: Callable[[], None] | None = None
    settled: bool = False

    @property
    def key(self) -> tuple[str, int]:
        """The same on the next connection, since a packet that is sent again keeps its number."""
        return self.topic, self.acknowledges or hash(self.payload)


class Outbox:
    """Publishes messages and acknowledges their packets, both in the order given.

    `report` gets a topic and why the broker refused it, or None when a topic in `refused` works again.
    """

    def __init__(
        self,
        client: mqtt.Client,
        failures: Failures,
        refused: dict[str, str],
        report: Callable[[str, str | None], None],
    ) -> None:
        self.window, self.largest_packet = WINDOW, 2**28
        self.waiting_bytes = self.confirmations = 0
        self._client, self._failures, self._refused, self._report = client, failures, refused, report
        self._waiting: deque[Outgoing] = deque()
        self._sent: deque[Outgoing] = deque()
        self._unconfirmed: dict[int, Outgoing] = {}
        self._suspect: Outgoing | None = None
        client.max_inflight_messages_set(0)
        client.on_publish = self._confirm

    def __len__(self) -> int:
        return len(self._waiting) + len(self._sent)

    def add(self, message: Outgoing) -> None:
        """Queue a message."""
        self._waiting.append(message)
        self.waiting_bytes += len(message.payload) + OUTGOING_BYTES

    def pump(self) -> None:
        """Publish as much as the window allows, and acknowledge what is settled."""
        waiting, sent, unconfirmed = self._waiting, self._sent, self._unconfirmed
        while waiting and len(unconfirmed) < self.window and not self._suspect:
            message = waiting[0]
            failures = self._failures[message.key] if self._failures else 0
            # A message that may have ended a connection is sent alone, so that no other is counted with it.
            if failures and unconfirmed:
                break
            sent.append(waiting.popleft())
            self.waiting_bytes -= len(message.payload) + OUTGOING_BYTES
            if not message.topic:
                message.settled = True
            elif failures >= (MOST_FAILURES_IF_REFUSED if message.topic in self._refused else MOST_FAILURES):
                self._give_up(message, f"the connection ended {failures} times on this message")
            elif len(message.payload) + len(message.topic.encode()) + HEADER_BYTES > self.largest_packet:
                self._give_up(message, f"it is larger than the broker's limit of {self.largest_packet} bytes")
            else:
                unconfirmed[self._client.publish(message.topic, message.payload, 1, message.retain).mid] = (
                    message
                )
                self._suspect = message if failures else None
        while sent and sent[0].settled:
            if packet := sent.popleft().acknowledges:
                self._client.ack(packet, 1)

    def count_failure(self) -> None:
        """The connection has ended: count that against the oldest message that was never confirmed."""
        if oldest := next(iter(self._unconfirmed.values()), None):
            self._failures[oldest.key] += 1

    def _give_up(self, message: Outgoing, why: str) -> None:
        # Its reading is acknowledged all the same: held back, it would stall every line of the session.
        message.settled = True
        if message.acknowledges:
            self._failures.pop(message.key, None)
        self._report(message.topic, why)

    def _confirm(
        self, _client: object, _userdata: object, mid: int, reason: ReasonCode, _more: object
    ) -> None:
        message = self._unconfirmed.pop(mid)
        message.settled = True
        self.confirmations += 1
        if message is self._suspect:
            self._suspect = None
            del self._failures[message.key]
        if reason.is_failure:
            self._give_up(message, str(reason))
            return
        if message.topic in self._refused:
            self._report(message.topic, None)
        if message.on_delivery:
            message.on_delivery()
