"""A connection to the broker that is made again whenever it ends."""

import random
import select
import socket
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import paho.mqtt.client as mqtt
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from spectrawatch.base.log import Log
from spectrawatch.errors import UserError
from spectrawatch.mqtt.client import new_client
from spectrawatch.mqtt.outbox import WINDOW
from spectrawatch.mqtt.settings import BrokerSettings

FIRST_RETRY_SECONDS, LONGEST_RETRY_SECONDS = 0.1, 10.0
SHORT_SECONDS, SUSPICIOUS_DROPS = 5.0, 5
CORK = getattr(socket, "TCP_CORK", None)


class Connection:
    """Holds paho's client and its socket. Setting `cause` asks for the connection to be dropped."""

    def __init__(self, settings: BrokerSettings, name: str, log: Log) -> None:
        self.connected = False
        self.connected_at = 0.0
        self.cause = ""
        self.client = new_client(settings, name)
        self._settings, self._name, self._log = settings, name, log
        self._retry_at, self._retry_seconds = 0.0, FIRST_RETRY_SECONDS
        self._short_lives = 0

    def wait_or_connect(self, seconds: float, prepare: Callable[[mqtt.Client], None]) -> None:
        """Connect if a retry is due, with a client that `prepare` sets up. Otherwise wait up to `seconds`."""
        if (left := self._retry_at - time.monotonic()) > 0:
            time.sleep(min(seconds, left))
            return
        session: dict[str, Any] = {}
        if self._settings.mqtt5:
            properties = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
            properties.SessionExpiryInterval = round(self._settings.session_days * 86_400)
            properties.ReceiveMaximum = WINDOW
            session = {"clean_start": False, "properties": properties}
        try:
            # A new client each time: an acknowledgement left over in the last could settle another message.
            client = self.client = new_client(self._settings, self._name)
            client.on_disconnect = self._on_disconnect
            # With this set, paho queues what it sends until `flush`.
            client.on_socket_register_write = lambda *_: None
            prepare(client)
            client.connect(*self._settings.address, self._settings.keepalive_seconds, **session)
        except (OSError, UserError) as error:
            self.cause = str(error)
            self.drop(was_useful=False)

    def readable(self, seconds: float) -> bool:
        """Wait up to `seconds` for something to read, or for room to write what is queued."""
        connection: Any = self.client.socket()
        writers = [connection] if self.client.want_write() else []
        decrypted = hasattr(connection, "pending") and connection.pending()
        return bool(decrypted or select.select([connection], writers, [], seconds)[0])

    def flush(self, several: bool) -> None:
        """Write what is queued. paho sends each packet by itself, so `several` are corked into one."""
        connection: Any = self.client.socket()
        if connection and self.client.want_write():
            cork = CORK if several else None
            if cork:
                connection.setsockopt(socket.IPPROTO_TCP, cork, 1)
            self.client.loop_write()
            if cork and self.client.socket():
                connection.setsockopt(socket.IPPROTO_TCP, cork, 0)

    def drop(self, was_useful: bool) -> None:
        """Close the socket, log the cause and plan the next attempt, which is soon if `was_useful`."""
        if connection := self.client.socket():
            with suppress(OSError):
                self.client.loop_write()
            connection.close()
        cause, self.cause = self.cause or "the connection was lost", ""
        now = time.monotonic()
        if self.connected:
            self._log.write("warning", "disconnected from the broker", cause=cause)
            self._short_lives = self._short_lives + 1 if now - self.connected_at < SHORT_SECONDS else 0
            if self._short_lives >= SUSPICIOUS_DROPS:
                doubt = f"does another client use the name {self._name}? Two of one name lose readings"
                self._log.throttled("error", "dropped again and again", "", doubt=doubt)
            if now - self.connected_at > 1 or was_useful:
                self._retry_seconds = FIRST_RETRY_SECONDS
        else:
            self._log.throttled("error", "cannot connect", cause, broker=self._settings.url, cause=cause)
        self.connected = False
        self.client = mqtt.Client(self.client.callback_api_version)
        self._retry_at = now + self._retry_seconds * random.uniform(0.5, 1)
        self._retry_seconds = min(2 * self._retry_seconds, LONGEST_RETRY_SECONDS)

    def _on_disconnect(
        self, _client: object, _userdata: object, _flags: object, reason: ReasonCode, _more: object
    ) -> None:
        self.cause = self.cause or str(reason).replace("Unspecified error", "the connection was lost")
