"""The daemon's session with its broker, driven from one thread by `poll`."""

import random
import select
import socket
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import msgspec
import paho.mqtt.client as mqtt
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from spectrawatch.base.log import Log
from spectrawatch.config.schema import Config
from spectrawatch.errors import UserError
from spectrawatch.mqtt.backlog import QueueWatch
from spectrawatch.mqtt.client import new_client
from spectrawatch.mqtt.outbox import WINDOW, Outbox, Parcel, Strikes
from spectrawatch.mqtt.refusals import Refusals

# Whatever has arrived is handed over together, up to this much.
BATCH_MESSAGES, BATCH_BYTES = 64, 1_000_000
# Waking for each message costs more than scoring it. With this many lines, reads lie a little apart.
MANY_LINES, GATHER_SECONDS, BEHIND_SECONDS = 20, 0.003, 0.1
# Beyond this much waiting to be published, further readings are left with the broker.
OUTBOX_BYTES = 8_000_000
FIRST_RETRY_SECONDS, LONGEST_RETRY_SECONDS = 0.1, 10.0
RETRY_REFUSED_SECONDS = 30.0
SETTLED_SECONDS = 300.0
SHORT_SECONDS, SUSPICIOUS_DROPS = 5.0, 5
STOP_SECONDS = 3.0
CORK = getattr(socket, "TCP_CORK", None)


class Arrival(msgspec.Struct, gc=False):
    """What is needed of paho's message, which holds some sixty objects and is dear to keep in a batch."""

    topic: str
    payload: bytes
    packet: int
    """Its number, if it must be acknowledged; else 0."""
    retained: bool
    time: float


class Link:
    """`receive` gets messages in order, and must `send` a parcel that answers each.

    `greet` is called whenever all that the broker should hold has to be published again.
    The daemon can do without the `optional` topics.
    """

    def __init__(
        self,
        config: Config,
        topics: list[str],
        optional: set[str],
        log: Log,
        receive: Callable[[list[Arrival]], None],
        greet: Callable[[], None],
    ) -> None:
        self.connected = self.subscribed = False
        self.connections = 0
        self.queue = QueueWatch(time.monotonic())
        self._settings, self._name, self._log = config.broker, config.name, log
        self._status, self._probe = config.topic(config.name, "status"), config.topic(config.name, "probe")
        self.refusals = Refusals(log, {*optional, self._probe})
        self._topics = [*topics, *optional, self._probe]
        self._wanted = {*topics, *optional}
        self._receive, self._greet = receive, greet
        self._strikes: Strikes = Counter()
        self._subscribing: dict[int, str] = {}
        self._inbox: list[Arrival] = []
        self._inbox_bytes = self._arrivals = self._short_lives = 0
        self._taking = True
        self._retry_at = self._connected_at = self._greeted_at = 0.0
        self._retry_seconds = FIRST_RETRY_SECONDS
        self._progress = (0, 0.0)
        self._gather_seconds = GATHER_SECONDS if len(config.lines) >= MANY_LINES else 0
        self._gather_until = 0.0
        self._cause = ""
        self._new_connection()

    def send(self, parcel: Parcel) -> None:
        """Queue a parcel. It is lost with the connection, when the broker sends its reading again."""
        if self.connected:
            self.outbox.add(parcel)

    def poll(self, seconds: float) -> None:
        """Wait up to `seconds` for messages, hand them over, and write what there is to write."""
        connection: Any = self._client.socket()
        if connection is None:
            self._wait_or_connect(seconds)
            return
        try:
            began = time.monotonic()
            if began < self._gather_until:
                time.sleep(self._gather_until - began)
            writers = [connection] if self._client.want_write() else []
            decrypted = hasattr(connection, "pending") and connection.pending()
            if decrypted or select.select([connection], writers, [], seconds)[0]:
                self._read()
            else:
                self.queue.idle(began)
            self._write(connection)
        except Exception as error:  # paho raises on packets that it does not expect
            self._log.throttled("error", "fault on the connection", "", exc_info=error)
            self._cause = repr(error)
        if self._cause or self._client.socket() is None:
            self._drop()

    def tick(self, now: float, silence_due: bool) -> None:
        """Keep the connection alive and honest."""
        if self._client.socket() is None:
            return
        self._client.loop_misc()
        if self.subscribed and (probe := self.queue.next_probe(now, silence_due)):
            self.send(Parcel(self._probe, probe))
        if self.connected and self.refusals.problems() and now - self._greeted_at >= RETRY_REFUSED_SECONDS:
            self._subscribe_and_greet()
        if self.connected and now - self._connected_at >= SETTLED_SECONDS:
            self._strikes.clear()
        if not self.outbox or self.outbox.confirmations != self._progress[0]:
            self._progress = self.outbox.confirmations, now
        if self.queue.heard_until - self._progress[1] >= 2 * self._settings.keepalive_seconds:
            self._cause = "the broker has stopped confirming messages"
        elif not self._taking and not self.outbox and not self._client.want_write():
            self._cause = "reconnecting to fetch the rest of the backlog"
            self._client.disconnect()
        if self._cause:
            self._drop()
        else:
            self.poll(0)

    def close(self) -> None:
        """Take no more readings, finish those in hand, and say goodbye."""
        self._taking = False
        self.send(Parcel(self._status, b"offline", retain=True))
        deadline = time.monotonic() + STOP_SECONDS
        while self.connected and self.outbox and time.monotonic() < deadline:
            self.poll(0.01)
        # Without a goodbye, the broker publishes the last will instead.
        if self.connected and not self.outbox:
            self._client.disconnect()
            self._client.loop_write()

    def _new_connection(self) -> None:
        """A new client each time: an acknowledgement left over from the last could settle another message."""
        client = self._client = new_client(self._settings, self._name)
        self.outbox = Outbox(client, self._strikes, self.refusals.current["publish"], self.refusals.publish)
        client.will_set(self._status, b"offline", 1, retain=True)
        client.on_connect, client.on_disconnect = self._on_connect, self._on_disconnect
        client.on_subscribe, client.on_message = self._on_subscribe, self._on_message
        # With this set, paho queues what it sends, and `_write` flushes it once a batch.
        client.on_socket_register_write = lambda *_: None

    def _wait_or_connect(self, seconds: float) -> None:
        now = time.monotonic()
        self.queue.idle(now)
        if now < self._retry_at:
            time.sleep(min(seconds, self._retry_at - now))
            return
        session: dict[str, Any] = {}
        if self._settings.mqtt5:
            properties = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
            properties.SessionExpiryInterval = round(self._settings.session_days * 86_400)
            properties.ReceiveMaximum = WINDOW
            session = {"clean_start": False, "properties": properties}
        try:
            self._new_connection()
            self._client.connect(*self._settings.address, self._settings.keepalive_seconds, **session)
        except (OSError, UserError) as error:
            self._cause = str(error)
            self._drop()

    def _drop(self) -> None:
        if connection := self._client.socket():
            with suppress(OSError):
                self._client.loop_write()
            connection.close()
        cause, self._cause = self._cause or "the connection was lost", ""
        now = time.monotonic()
        if self.connected:
            self.outbox.blame()
            self._log.write("warning", "disconnected from the broker", cause=cause)
            self._short_lives = self._short_lives + 1 if now - self._connected_at < SHORT_SECONDS else 0
            if self._short_lives >= SUSPICIOUS_DROPS:
                doubt = f"does another client use the name {self._name}? Two of one name lose readings"
                self._log.throttled("error", "dropped again and again", "", doubt=doubt)
            if now - self._connected_at > 1 or self.outbox.confirmations:
                self._retry_seconds = FIRST_RETRY_SECONDS
        else:
            self._log.throttled("error", "cannot connect", cause, broker=self._settings.url, cause=cause)
        self.connected = self.subscribed = False
        self._inbox, self._inbox_bytes = [], 0
        self._subscribing.clear()
        self._client = mqtt.Client(self._client.callback_api_version)
        self._retry_at = now + self._retry_seconds * random.uniform(0.5, 1)
        self._retry_seconds = min(2 * self._retry_seconds, LONGEST_RETRY_SECONDS)

    def _read(self) -> None:
        first, seen, began = self._arrivals, -1, time.monotonic()
        while seen != self._arrivals + self.outbox.confirmations and self._arrivals - first < BATCH_MESSAGES:
            seen = self._arrivals + self.outbox.confirmations
            self._client.loop_read()
        # Never while behind: a broker that allows few messages in flight would be held back.
        if self._arrivals - first < BATCH_MESSAGES // 4 and self.queue.delay < BEHIND_SECONDS:
            self._gather_until = began + self._gather_seconds
        if self._inbox and self._client.socket():
            self._hand_over()

    def _write(self, connection: Any) -> None:
        self.outbox.pump()
        if self._client.want_write() and self._client.socket():
            # paho sends each packet by itself; corked, a batch leaves as one.
            cork = CORK if len(self.outbox) > 2 else None
            if cork:
                connection.setsockopt(socket.IPPROTO_TCP, cork, 1)
            self._client.loop_write()
            if cork and self._client.socket():
                connection.setsockopt(socket.IPPROTO_TCP, cork, 0)

    def _hand_over(self) -> None:
        messages, self._inbox, self._inbox_bytes = self._inbox, [], 0
        self._receive(messages)
        self.queue.last_arrival = time.monotonic()
        # A broker may send its whole queue at once, with our confirmations behind it, so we must read on.
        if self.outbox.waiting_bytes > OUTBOX_BYTES:
            self._taking = False

    def _on_message(self, _client: object, _userdata: object, message: mqtt.MQTTMessage) -> None:
        self._arrivals += 1
        if not self._taking:
            self.queue.last_arrival = message.timestamp
            return
        if (topic := message.topic) not in self._wanted:
            if topic == self._probe:
                self._hand_over()
                self.queue.returned(bytes(message.payload), time.monotonic())
            else:
                # The session remembers topics that the configuration has since dropped.
                self._log.throttled("info", "leaving a topic that no line reads", "", topic=topic)
                self._client.unsubscribe(topic)
        packet = message.mid if message.qos else 0
        self._inbox.append(Arrival(topic, bytes(message.payload), packet, message.retain, message.timestamp))
        self._inbox_bytes += len(message.payload)
        if len(self._inbox) >= BATCH_MESSAGES or self._inbox_bytes >= BATCH_BYTES:
            self._hand_over()

    def _on_connect(
        self, _client: object, _userdata: object, flags: mqtt.ConnectFlags, reason: ReasonCode, limits: object
    ) -> None:
        self.refusals.note("login", self._settings.url, str(reason) if reason.is_failure else None)
        if reason.is_failure:
            self._cause = str(reason)
            return
        self.outbox.window = min(getattr(limits, "ReceiveMaximum", WINDOW), WINDOW)
        self.outbox.largest_packet = getattr(limits, "MaximumPacketSize", self.outbox.largest_packet)
        self.connected = self._taking = True
        self.connections += 1
        self._connected_at = self.queue.last_arrival = time.monotonic()
        self._progress = 0, self._connected_at
        self._log.info("connected", broker=self._settings.url, session_resumed=flags.session_present)
        self._subscribe_and_greet()

    def _subscribe_and_greet(self) -> None:
        self._greeted_at = time.monotonic()
        for topic in self._topics:
            self._subscribing[self._client.subscribe(topic, 1)[1] or 0] = topic
        self._greet()
        self.send(Parcel(self._status, b"online", retain=True))

    def _on_subscribe(
        self, _client: object, _userdata: object, mid: int, reasons: list[ReasonCode], _more: object
    ) -> None:
        (reason,) = reasons
        self.refusals.note(
            "subscribe", self._subscribing.pop(mid), str(reason) if reason.is_failure else None
        )
        self.subscribed = self.subscribed or not self._subscribing

    def _on_disconnect(
        self, _client: object, _userdata: object, _flags: object, reason: ReasonCode, _more: object
    ) -> None:
        self._cause = self._cause or str(reason).replace("Unspecified error", "the connection was lost")
