"""Network connections to the broker, all served by one selector."""

import random
import selectors
import socket
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from typing import Any

import paho.mqtt.client as mqtt
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from spectrawatch.base.log import Log
from spectrawatch.mqtt.client import Secrets, new_client
from spectrawatch.mqtt.refusals import Refusals
from spectrawatch.mqtt.settings import BrokerSettings
from spectrawatch.mqtt.wire import PING_REQUEST, PING_RESPONSE, Arrival, Wire

# Messages that may await an acknowledgement at once, in either direction.
WINDOW = 256
FIRST_RETRY_SECONDS, LONGEST_RETRY_SECONDS = 0.1, 10.0
LOGIN_SECONDS = 10.0
# Keep-alives are too rare to show a hung broker soon. A connection can be pinged after this long a silence.
PING_SECONDS = 3.0
# One read takes at most this much. Lines share it, since each may hold a read's messages while it waits.
READ_BYTES, LEAST_READ_BYTES = 1_000_000, 65_536
# Enough for any message that is not a reading.
SMALL_PAYLOAD = 65_536
BLOCKED_WRITE_SECONDS = 0.002
# Unless told otherwise, a broker holds back a message until TCP has confirmed the one before. With no
# acknowledgement to carry it, that confirmation comes 40 ms late. Only some systems can send it at once.
QUICK_ACK: int | None = getattr(socket, "TCP_QUICKACK", None)
LOST = "the connection was lost"


class Retry:
    """When to try again: soon at first, then at doubling intervals."""

    def __init__(self) -> None:
        self.at, self._seconds = 0.0, FIRST_RETRY_SECONDS

    def plan(self, made_progress: bool) -> None:
        """Plan the next attempt after a failure."""
        if made_progress:
            self._seconds = FIRST_RETRY_SECONDS
        self.at = time.monotonic() + self._seconds * random.uniform(0.5, 1)
        self._seconds = min(2 * self._seconds, LONGEST_RETRY_SECONDS)


class Network:
    """What the connections of one daemon share."""

    def __init__(self, settings: BrokerSettings, log: Log) -> None:
        self.settings, self.log, self.refusals = settings, log, Refusals(log)
        self.secrets = Secrets.read(settings)
        self.selector = selectors.DefaultSelector()
        self.open: dict[int, Connection] = {}
        self.unwritten: set[Connection] = set()
        self.serials = count(1)
        self.connections = 0
        self.room = 0.0
        """With fewer messages than this unacknowledged on a connection, the broker is known to send more."""
        self.linger_until = float("-inf")
        """Up to this time, a connection that says goodbye waits for the broker to close first."""
        self.polled_at = time.monotonic()
        self.buffer = self._whole_buffer = memoryview(bytearray(READ_BYTES))

    def share_reads(self, lines: int) -> None:
        """Size the reads for this many lines."""
        self.buffer = self._whole_buffer[: max(READ_BYTES // lines, LEAST_READ_BYTES)]

    def poll(self, seconds: float) -> None:
        """Wait up to `seconds`, and call the owner of each connection that has something to read."""
        self.polled_at = time.monotonic()
        if not self.open:
            time.sleep(seconds)  # on Windows, a selector cannot wait for nothing
            return
        for key, _ in self.selector.select(
            min(seconds, BLOCKED_WRITE_SECONDS) if self.unwritten else seconds
        ):
            key.data()

    def acknowledge(self, packet: int) -> None:
        """Acknowledge an arrival. If its connection has ended, the broker sends it again instead."""
        if connection := self.open.get(packet >> 16):
            connection.wire.acknowledge(packet)
            self.unwritten.add(connection)

    def flush(self) -> None:
        """Write what the connections have queued."""
        for connection in list(self.unwritten):
            connection.flush()


class Connection:
    """One connection, from the login to its end. Once `cause` is set, its owner must `close` it.

    With `keep`, the broker keeps its session. `on_readable` must call `read`, or `pause`.
    `will` is the topic, payload, QoS and retain flag of the last will.
    """

    def __init__(
        self,
        network: Network,
        client_id: str,
        on_readable: Callable[[], None],
        keep: bool = False,
        will: tuple[str, bytes, int, bool] | None = None,
        largest_payload: int = SMALL_PAYLOAD,
    ) -> None:
        """Raises OSError if the broker cannot be reached."""
        settings = network.settings
        self.accepted = self.resumed = False
        self.cause = ""
        self.refusal: str | None = None
        self.limits: object = None
        self.answers: list[tuple[str, ReasonCode]] = []
        self._network, self._on_readable, self._serial = network, on_readable, next(network.serials)
        self._asked: dict[int, str] = {}
        self._paused = self._heard = False
        self._quick_ack = QUICK_ACK if keep else None
        self._pinged_at: float | None = None
        client = self._client = new_client(settings, network.secrets, client_id, keep)
        client.on_connect, client.on_disconnect = self._on_connect, self._on_disconnect
        client.on_subscribe = self._on_subscribe
        if will:
            client.will_set(*will)
        # paho has no public way to wrap its socket. Its own WebSocket support uses this method.
        create: Any = client._create_socket
        client._create_socket = lambda: Wire(create(), settings.mqtt5, self._serial, largest_payload)  # type: ignore[method-assign, assignment, return-value]
        client.connect(*settings.address, settings.keepalive_seconds, **_session_options(settings, keep))
        self.wire: Wire = client.socket()  # type: ignore[assignment]
        self.opened_at = self.active_at = self._heard_at = time.monotonic()
        network.selector.register(self.wire, selectors.EVENT_READ, on_readable)
        network.open[self._serial] = self
        self.flush()

    @property
    def awaits_answer(self) -> bool:
        """Whether the broker has yet to answer a subscription."""
        return bool(self._asked)

    @property
    def unanswered_seconds(self) -> float:
        """How long the broker has sent nothing since a `ping`."""
        return 0.0 if self._pinged_at is None else max(self._network.polled_at - self._pinged_at, 0.0)

    def ping(self, now: float) -> None:
        """Ask the broker for a sign of life, unless it has just given one."""
        if self._pinged_at is None and now - self._heard_at >= PING_SECONDS:
            self._pinged_at = now
            self.wire.send(PING_REQUEST)
            self._network.unwritten.add(self)

    def read(self) -> list[Arrival]:
        """The messages that have arrived. The answers to subscriptions go to `answers`."""
        self.active_at, self._heard = time.monotonic(), True
        self._heard_at, self._pinged_at = self.active_at, None
        arrivals = []
        try:
            arrivals = self.wire.read(self._network.buffer, self.active_at)
            self._feed_paho()
            if self._quick_ack and self._network.room:  # the setting does not last
                self.wire.setsockopt(socket.IPPROTO_TCP, self._quick_ack, 1)
        except (EOFError, ConnectionError):
            self.cause = self.cause or LOST
        except OSError as error:
            self.cause = self.cause or str(error)
        except Exception as error:  # a malformed packet
            self._network.log.throttled("error", "fault on the connection", "", exc_info=error)
            self.cause = repr(error)
        return arrivals

    def pause(self, paused: bool) -> None:
        """Stop or resume reading. Meanwhile, further messages stay with the broker."""
        if paused and not self._paused:
            self._network.selector.unregister(self.wire)
        elif self._paused and not paused:
            self._network.selector.register(self.wire, selectors.EVENT_READ, self._on_readable)
            self.active_at = time.monotonic()
        self._paused = paused

    def subscribe(self, topic: str) -> None:
        """Ask for a topic at QoS 1."""
        self._asked[self._client.subscribe(topic, 1)[1] or 0] = topic
        self._network.unwritten.add(self)

    def unsubscribe(self, topic: str) -> None:
        """Leave a topic."""
        self._client.unsubscribe(topic)
        self._network.unwritten.add(self)

    def publish(self, topic: bytes, payload: bytes, number: int = 0, retain: bool = False) -> None:
        """Queue a message: at QoS 1 with this packet number, or at QoS 0 if the number is 0."""
        self.wire.publish(topic, payload, number, retain)
        self._network.unwritten.add(self)

    def flush(self) -> None:
        """Write as much as the socket takes."""
        self.active_at = time.monotonic()
        try:
            self.wire.flush()
        except OSError:
            self.cause = self.cause or LOST
        if self.cause or not self.wire.unwritten:
            self._network.unwritten.discard(self)
        else:
            self._network.unwritten.add(self)

    def tick(self, now: float) -> None:
        """Send keep-alives, and notice a broker that does not answer."""
        if not self.accepted:
            if self._network.polled_at - self.opened_at >= LOGIN_SECONDS:
                self.cause = self.cause or "the broker does not answer the login"
            return
        # The answer to a ping may wait behind a backlog, so anything from the broker counts as one.
        if self._heard or self._paused:
            self._heard = False
            self.wire.for_paho += PING_RESPONSE
            self._feed_paho()
        self._client.loop_misc()
        if self.wire.unwritten:
            self.flush()

    def close(self) -> None:
        """Close the socket. Unless there is a `cause`, say so first, so that the broker drops the will."""
        if goodbye := self.accepted and not self.cause:
            self._client.disconnect()
        with suppress(OSError):
            self.wire.flush()
            # Closing with messages unread resets the connection, and the broker misses the last packets.
            if goodbye:
                self.wire.discard(self._network.buffer, self._network.linger_until)
        self.pause(True)
        self.wire.close_socket()
        del self._network.open[self._serial]
        self._network.unwritten.discard(self)

    def _feed_paho(self) -> None:
        while self.wire.for_paho and not self.cause:
            if self._client.loop_read():
                self.cause = self.cause or LOST

    def _on_connect(
        self, _client: object, _userdata: object, flags: mqtt.ConnectFlags, reason: ReasonCode, limits: object
    ) -> None:
        self.accepted, self.resumed, self.limits = not reason.is_failure, flags.session_present, limits
        if reason.is_failure:
            self.cause = self.refusal = str(reason)

    def _on_subscribe(
        self, _client: object, _userdata: object, mid: int, reasons: list[ReasonCode], _more: object
    ) -> None:
        self.answers.append((self._asked.pop(mid), reasons[0]))

    def _on_disconnect(
        self, _client: object, _userdata: object, _flags: object, reason: ReasonCode, _more: object
    ) -> None:
        self.cause = self.cause or str(reason).replace("Unspecified error", LOST)


def _session_options(settings: BrokerSettings, keep: bool) -> dict[str, Any]:
    if not settings.mqtt5:
        return {}
    properties = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
    properties.ReceiveMaximum = WINDOW
    if keep:
        properties.SessionExpiryInterval = settings.session_seconds
    return {"clean_start": not keep, "properties": properties}
