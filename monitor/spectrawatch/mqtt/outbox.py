"""What one connection has to publish. A reading is acknowledged only once the broker has its verdict."""

import time
from collections import Counter, deque
from collections.abc import Callable
from contextlib import suppress
from itertools import chain, cycle

import msgspec
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.reasoncodes import ReasonCode

from spectrawatch.mqtt.connection import WINDOW, Connection, Network, Retry

# A message that has ended this many connections is given up; sooner, if its topic is refused already.
MOST_FAILURES, MOST_FAILURES_IF_REFUSED = 5, 2
# What a packet costs on the wire, besides topic and payload.
HEADER_BYTES = 10
# With this much that the broker has yet to confirm, further readings are left with the broker.
FULL_MESSAGES, FULL_BYTES = 2 * WINDOW, 8_000_000
FIRST_FAILURE_CODE, QUOTA_EXCEEDED = 0x80, 0x97
# These refusals name no cause. RabbitMQ gives one when a subscriber's queue is deleted at that moment.
UNEXPLAINED, MOST_UNEXPLAINED = (0x80, 0x83), 3
# MQTT 3.1.1 has no refusals. RabbitMQ then leaves that message unconfirmed, and confirms the later ones.
PASSED_OVER_SECONDS = 2.0
# A hold of this long is worth leaving confirmations unread.
LONG_HOLD_SECONDS = 0.01
# paho numbers its subscriptions from 1.
NUMBERS = range(0x8000, 0x10000)

Failures = Counter[tuple[str, int]]


class Outgoing(msgspec.Struct, gc=False):
    """A message to publish (unless `topic` is empty), and the packet to acknowledge after it (unless 0).

    The refusal of an `optional` message is no lasting problem. The acknowledgement also waits for as long as
    `hold` gives seconds to wait. A message that is not `confirmed` goes at QoS 0.
    """

    topic: str
    payload: bytes = b""
    acknowledges: int = 0
    retain: bool = False
    on_delivery: Callable[[], None] | None = None
    optional: bool = False
    confirmed: bool = True
    settled: bool = False
    unexplained_refusals: int = 0
    hold: Callable[[], float] | None = None

    @property
    def key(self) -> tuple[str, int]:
        """The same on the next connection, since a packet that is sent again keeps its number."""
        return self.topic, self.acknowledges & 0xFFFF or hash(self.payload)


class Allowed(msgspec.Struct, frozen=True):
    """What the broker lets a client publish."""

    qos: int = 1
    retain: bool = True


class Outbox:
    """Publishes messages and acknowledges their packets, both in the order given.

    `failures` outlives the connection, and counts how many connections ended on each message.
    """

    def __init__(
        self, network: Network, connection: Connection, allowed: Allowed, failures: Failures
    ) -> None:
        self.confirmations = 0
        self._network, self._connection, self._allowed = network, connection, allowed
        self._failures, self._refused = failures, network.refusals.current["publish"]
        self._window = min(getattr(connection.limits, "ReceiveMaximum", WINDOW), WINDOW)
        self._largest_packet = getattr(connection.limits, "MaximumPacketSize", 2**28)
        self._waiting: deque[Outgoing] = deque()
        self._sent: deque[Outgoing] = deque()
        self._unconfirmed: dict[int, Outgoing] = {}
        self._postponed: deque[Outgoing] = deque()
        self._retry = Retry()
        self._numbers = chain.from_iterable(cycle([NUMBERS]))
        self._bytes = 0
        self._suspect: Outgoing | None = None
        self._first_postponed: Outgoing | None = None
        self._last_answered: int | None = None
        self._passed_over: dict[int, float] = {}
        """When each unconfirmed message was first seen with a later one confirmed."""

    def __len__(self) -> int:
        return len(self._waiting) + len(self._sent)

    @property
    def full(self) -> bool:
        """Whether to take no more readings for now."""
        unconfirmed = len(self._waiting) + len(self._unconfirmed)
        return unconfirmed >= FULL_MESSAGES or self._bytes >= FULL_BYTES or bool(self._postponed)

    @property
    def held_seconds(self) -> float:
        """How soon the next acknowledgement may be due, if it waits only for its `hold`."""
        first = self._sent[0] if self._sent else None
        return first.hold() if first and first.settled and first.hold else float("inf")

    @property
    def can_leave_unread(self) -> bool:
        """Whether confirmations would change nothing for now, since the acknowledgements are held anyway."""
        hold = self._sent[0].hold if self._sent else None
        return hold is not None and not (self._waiting or self.full) and hold() > LONG_HOLD_SECONDS

    @property
    def retry_at(self) -> float:
        """When postponed messages are sent again, if nothing else is awaited."""
        return self._retry.at if self._postponed and not self._unconfirmed else float("inf")

    def add(self, message: Outgoing) -> None:
        """Queue a message."""
        self._waiting.append(message)
        self._bytes += len(message.payload)

    def take_confirmations(self) -> None:
        """Settle the messages that the broker has answered."""
        if confirmed := self._connection.wire.confirmed:
            for number, reason in confirmed:
                self._confirm(number, reason)
            self._last_answered = confirmed[-1][0]
            confirmed.clear()

    def pump(self) -> None:
        """Publish as much as the window allows, and acknowledge what is settled."""
        self.take_confirmations()
        if self._postponed and time.monotonic() >= self.retry_at:
            self._send_again()
        waiting, sent, unconfirmed = self._waiting, self._sent, self._unconfirmed
        while waiting and len(unconfirmed) < self._window and not self._suspect and not self._postponed:
            message = waiting[0]
            failures = self._failures[message.key] if self._failures else 0
            # A message that may have ended a connection is sent alone, so that no other is counted with it.
            if failures and unconfirmed:
                break
            sent.append(waiting.popleft())
            if not message.topic:
                message.settled = True
            elif failures >= (MOST_FAILURES_IF_REFUSED if message.topic in self._refused else MOST_FAILURES):
                self._give_up(message, f"the connection ended {failures} times on this message")
            else:
                self._publish(message)
                self._suspect = message if failures and not message.settled else None
        while sent and sent[0].settled:
            if (hold := sent[0].hold) and hold():
                break
            message = sent.popleft()
            self._bytes -= len(message.payload)
            if message.acknowledges:
                self._network.acknowledge(message.acknowledges)

    def retry_passed_over(self, now: float) -> None:
        """Take messages as refused if the broker has left them unconfirmed and answered later ones."""
        answered, self._last_answered = self._last_answered, None
        self._passed_over = {
            number: self._passed_over.get(number, now)
            for number in self._unconfirmed
            if number in self._passed_over
            or (answered and (answered - number) % len(NUMBERS) < len(NUMBERS) // 2)
        }
        for number, since in self._passed_over.items():
            if now - since >= PASSED_OVER_SECONDS:
                self._confirm(number, UNEXPLAINED[0])

    def count_failure(self) -> None:
        """The connection has ended: count that against the oldest message that was never confirmed."""
        if oldest := next(iter(self._unconfirmed.values()), None):
            self._failures[oldest.key] += 1

    def _publish(self, message: Outgoing) -> None:
        topic, retain = message.topic.encode(), message.retain and self._allowed.retain
        if len(message.payload) + len(topic) + HEADER_BYTES > self._largest_packet:
            self._give_up(message, f"it is larger than the broker's limit of {self._largest_packet} bytes")
        elif self._allowed.qos and message.confirmed:
            number = next(self._numbers)
            self._unconfirmed[number] = message
            self._connection.publish(topic, message.payload, number, retain)
        elif len(self._connection.wire.unwritten) < FULL_BYTES:
            self._connection.publish(topic, message.payload, 0, retain)
            self.confirmations += 1  # at QoS 0, writing is all the progress there is
            self._deliver(message)
        else:
            self._postpone(message)

    def _confirm(self, number: int, reason: int) -> None:
        if not (message := self._unconfirmed.pop(number, None)):
            return
        self.confirmations += 1
        if message is self._suspect:
            self._suspect = None
            self._failures.pop(message.key, None)
        if reason < FIRST_FAILURE_CODE:
            self._deliver(message)
        elif reason == QUOTA_EXCEEDED:
            self._network.refusals.note("publish", message.topic, "Quota exceeded", not message.optional)
            self._postpone(message)
        elif (
            reason in UNEXPLAINED
            and message.topic not in self._refused
            and message.unexplained_refusals < MOST_UNEXPLAINED
        ):
            message.unexplained_refusals += 1
            self._postpone(message)
        else:
            self._give_up(message, _reason_name(reason))

    def _deliver(self, message: Outgoing) -> None:
        message.settled = True
        if message.topic in self._refused:
            self._network.refusals.note("publish", message.topic, None)
        if message.on_delivery:
            message.on_delivery()

    def _postpone(self, message: Outgoing) -> None:
        if not self._postponed:
            self._retry.plan(made_progress=message is not self._first_postponed)
            self._first_postponed = message
        self._postponed.append(message)

    def _send_again(self) -> None:
        messages, self._postponed = self._postponed, deque()
        # A later state may have been accepted meanwhile, and must not be replaced by an earlier one.
        latest = {message.topic: message.payload for message in self._sent if message.retain}
        for message in messages:
            if message.retain:
                self._bytes += len(latest[message.topic]) - len(message.payload)
                message.payload = latest[message.topic]
            self._publish(message)

    def _give_up(self, message: Outgoing, why: str) -> None:
        # Its reading is acknowledged all the same: held back, it would stall every line.
        message.settled = True
        if message.acknowledges:
            self._failures.pop(message.key, None)
        self._network.refusals.note("publish", message.topic, why, not message.optional)


def _reason_name(code: int) -> str:
    # Mosquitto also answers with codes that the standard has only for other packets.
    for packet in (PacketTypes.PUBACK, PacketTypes.DISCONNECT):
        with suppress(KeyError, ValueError):
            return str(ReasonCode(packet, identifier=code))
    return f"reason code {code}"
