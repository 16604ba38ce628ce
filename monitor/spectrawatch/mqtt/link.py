"""The daemon's session with its broker, driven from one thread by `poll`."""

import time
from collections import Counter
from collections.abc import Callable

import paho.mqtt.client as mqtt
from paho.mqtt.reasoncodes import ReasonCode

from spectrawatch.base.log import Log
from spectrawatch.mqtt.backlog import Backlog
from spectrawatch.mqtt.connection import Connection
from spectrawatch.mqtt.inbox import BATCH_MESSAGES, Arrival, Inbox
from spectrawatch.mqtt.outbox import WINDOW, Failures, Outbox, Outgoing
from spectrawatch.mqtt.refusals import Refusals
from spectrawatch.mqtt.settings import BrokerSettings
from spectrawatch.mqtt.subscriptions import Subscriptions

# Waking for each message costs more than scoring it. With this many lines, reads lie a little apart.
MANY_LINES, GATHER_SECONDS, BEHIND_SECONDS = 20, 0.003, 0.1
# Beyond this much waiting to be published, further readings are left with the broker.
OUTBOX_BYTES = 8_000_000
RETRY_REFUSED_SECONDS = 30.0
SETTLED_SECONDS = 300.0
STOP_SECONDS = 3.0


class Link:
    """`receive` gets messages in order, and must `send` an `Outgoing` that acknowledges each.

    `greet` is called whenever all that the broker should hold has to be published again.
    The daemon can do without the `optional` topics.
    """

    def __init__(
        self,
        settings: BrokerSettings,
        name: str,
        prefix: str,
        topics: list[str],
        optional: set[str],
        lines: int,
        log: Log,
        receive: Callable[[list[Arrival]], None],
        greet: Callable[[], None],
    ) -> None:
        self.connections = 0
        self.queue = Backlog(time.monotonic())
        self._settings, self._log, self._receive, self._greet = settings, log, receive, greet
        self._status, self._probe = f"{prefix}/{name}/status", f"{prefix}/{name}/probe"
        self.refusals = Refusals(log, {*optional, self._probe})
        self._subscriptions = Subscriptions([*topics, *optional, self._probe], self.refusals)
        self._inbox = Inbox(self._hand_over, GATHER_SECONDS if lines >= MANY_LINES else 0)
        self._connection = Connection(settings, name, log)
        self._failures: Failures = Counter()
        self._greeted_at, self._progress = 0.0, (0, 0.0)
        self._prepare(self._connection.client)

    @property
    def connected(self) -> bool:
        """Whether the broker has accepted the present connection."""
        return self._connection.connected

    @property
    def subscribed(self) -> bool:
        """Whether the broker has answered every subscription."""
        return self._subscriptions.answered

    def send(self, message: Outgoing) -> None:
        """Queue a message. It is lost with the connection, when the broker sends its reading again."""
        if self._connection.connected:
            self.outbox.add(message)

    def poll(self, seconds: float) -> None:
        """Wait up to `seconds` for messages, hand them over, and write what there is to write."""
        connection, began = self._connection, time.monotonic()
        if connection.client.socket() is None:
            self.queue.idle(began)
            connection.wait_or_connect(seconds, self._prepare)
            return
        try:
            self._inbox.gather(began)
            if connection.readable(seconds):
                self._read()
            else:
                self.queue.idle(began)
            self.outbox.pump()
            connection.flush(several=len(self.outbox) > 2)
        except Exception as error:  # paho raises on packets that it does not expect
            self._log.throttled("error", "fault on the connection", "", exc_info=error)
            connection.cause = repr(error)
        if connection.cause or connection.client.socket() is None:
            self._drop()

    def tick(self, now: float, silence_due: bool) -> None:
        """Send keep-alives and probes, and reconnect if the broker stops confirming."""
        connection, client = self._connection, self._connection.client
        if client.socket() is None:
            return
        client.loop_misc()
        if self.subscribed and (probe := self.queue.next_probe(now, silence_due)):
            self.send(Outgoing(self._probe, probe))
        if self.connected and self.refusals.problems() and now - self._greeted_at >= RETRY_REFUSED_SECONDS:
            self._subscribe_and_greet()
        if self.connected and now - connection.connected_at >= SETTLED_SECONDS:
            self._failures.clear()
        if not self.outbox or self.outbox.confirmations != self._progress[0]:
            self._progress = self.outbox.confirmations, now
        if self.queue.heard_until - self._progress[1] >= 2 * self._settings.keepalive_seconds:
            connection.cause = "the broker has stopped confirming messages"
        elif not self._inbox.taking and not self.outbox and not client.want_write():
            connection.cause = "reconnecting to fetch the rest of the backlog"
            client.disconnect()
        if connection.cause:
            self._drop()
        else:
            self.poll(0)

    def close(self) -> None:
        """Take no more readings, finish those in hand, and disconnect."""
        self._inbox.taking = False
        self.send(Outgoing(self._status, b"offline", retain=True))
        deadline = time.monotonic() + STOP_SECONDS
        while self.connected and self.outbox and time.monotonic() < deadline:
            self.poll(0.01)
        # Without a DISCONNECT packet, the broker publishes the last will instead.
        if self.connected and not self.outbox:
            self._connection.client.disconnect()
            self._connection.flush(several=False)

    def _prepare(self, client: mqtt.Client) -> None:
        self.outbox = Outbox(client, self._failures, self.refusals.current["publish"], self.refusals.publish)
        client.will_set(self._status, b"offline", 1, retain=True)
        client.on_connect, client.on_message = self._on_connect, self._on_message

    def _drop(self) -> None:
        if self.connected:
            self.outbox.count_failure()
        self._connection.drop(was_useful=bool(self.outbox.confirmations))
        self._inbox.clear()
        self._subscriptions.reset()

    def _read(self) -> None:
        inbox, client = self._inbox, self._connection.client
        first, seen, began = inbox.arrivals, -1, time.monotonic()
        while seen != inbox.arrivals + self.outbox.confirmations and inbox.arrivals - first < BATCH_MESSAGES:
            seen = inbox.arrivals + self.outbox.confirmations
            client.loop_read()
        # Never while behind: a broker that allows few messages in flight would be held back.
        if inbox.arrivals - first < BATCH_MESSAGES // 4 and self.queue.delay < BEHIND_SECONDS:
            inbox.gather_from(began)
        if client.socket():
            inbox.hand_over()

    def _hand_over(self, messages: list[Arrival]) -> None:
        self._receive(messages)
        self.queue.last_arrival = time.monotonic()
        # A broker may send its whole queue at once, with our confirmations behind it, so we must read on.
        if self.outbox.waiting_bytes > OUTBOX_BYTES:
            self._inbox.taking = False

    def _on_message(self, client: mqtt.Client, _userdata: object, message: mqtt.MQTTMessage) -> None:
        inbox = self._inbox
        inbox.arrivals += 1
        if not inbox.taking:
            self.queue.last_arrival = message.timestamp
            return
        if (topic := message.topic) == self._probe:
            inbox.hand_over()
            self.queue.returned(bytes(message.payload), time.monotonic())
        elif topic not in self._subscriptions:
            # The session remembers topics that the configuration has since dropped.
            self._log.throttled("info", "leaving a topic that no line reads", "", topic=topic)
            client.unsubscribe(topic)
        packet = message.mid if message.qos else 0
        inbox.add(Arrival(topic, bytes(message.payload), packet, message.retain, message.timestamp))

    def _on_connect(
        self, _client: object, _userdata: object, flags: mqtt.ConnectFlags, reason: ReasonCode, limits: object
    ) -> None:
        connection = self._connection
        self.refusals.note("login", self._settings.url, str(reason) if reason.is_failure else None)
        if reason.is_failure:
            connection.cause = str(reason)
            return
        self.outbox.window = min(getattr(limits, "ReceiveMaximum", WINDOW), WINDOW)
        self.outbox.largest_packet = getattr(limits, "MaximumPacketSize", self.outbox.largest_packet)
        connection.connected = self._inbox.taking = True
        self.connections += 1
        connection.connected_at = self.queue.last_arrival = time.monotonic()
        self._progress = 0, connection.connected_at
        self._log.info("connected", broker=self._settings.url, session_resumed=flags.session_present)
        self._subscribe_and_greet()

    def _subscribe_and_greet(self) -> None:
        self._greeted_at = time.monotonic()
        self._subscriptions.ask(self._connection.client)
        self._greet()
        self.send(Outgoing(self._status, b"online", retain=True))
