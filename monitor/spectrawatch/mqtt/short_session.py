"""A short connection for a command that a person runs: any trouble ends it with a clear error."""

import os
import time
from collections import deque
from collections.abc import Callable, Iterator
from typing import Self

import paho.mqtt.client as mqtt
from paho.mqtt.reasoncodes import ReasonCode

from spectrawatch.errors import UserError
from spectrawatch.mqtt.client import Secrets, new_client
from spectrawatch.mqtt.connection import WINDOW
from spectrawatch.mqtt.settings import BrokerSettings

PATIENCE_SECONDS = 15


class ShortSession:
    """A context manager. Leaving it waits until the broker has confirmed all that was published."""

    def __init__(self, settings: BrokerSettings) -> None:
        self._settings = settings
        self._messages: deque[mqtt.MQTTMessage] = deque()
        self._awaited: dict[int, str] = {}
        self._refusal: str | None = None
        self._window = WINDOW
        client = self._client = new_client(
            settings, Secrets.read(settings), f"spectrawatch-{os.urandom(5).hex()}"
        )
        client.max_inflight_messages_set(0)
        client.on_connect = lambda _c, _u, _flags, reason, limits: self._connected(reason, limits)
        client.on_subscribe = lambda _c, _u, mid, reasons, _p: self._answered(mid, reasons[0])
        client.on_publish = lambda _c, _u, mid, reason, _p: self._answered(mid, reason)
        client.on_message = lambda _c, _u, message: self._messages.append(message)

    def __enter__(self) -> Self:
        try:
            self._client.connect(*self._settings.address, self._settings.keepalive_seconds)
        except OSError as error:
            raise UserError(f"cannot connect to {self._settings.url}: {error}") from None
        self._awaited[0] = "the login"
        self._wait_until(lambda: not self._awaited)
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        try:
            if failure is None:
                self.flush()
        finally:
            self._client.disconnect()

    def subscribe(self, topic: str) -> None:
        """Subscribe, and wait for the broker's answer."""
        self._awaited[self._client.subscribe(topic, 1)[1] or 0] = f"the subscription to {topic}"
        self._wait_until(lambda: not self._awaited)

    def publish(self, topic: str, payload: bytes, confirmed: bool = True) -> None:
        """Publish at QoS 1, or else 0, waiting only while too many messages are unconfirmed."""
        number = self._client.publish(topic, payload, int(confirmed)).mid
        if confirmed:
            self._awaited[number] = f"a message on {topic}"
        self._wait_until(lambda: len(self._awaited) < self._window)

    def flush(self) -> None:
        """Wait until the broker has confirmed all that was published."""
        self._wait_until(lambda: not self._awaited)

    def messages(self, seconds: float) -> Iterator[mqtt.MQTTMessage]:
        """What arrives within this time."""
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            if self._messages:
                yield self._messages.popleft()
            else:
                self._step(min(left, 1))

    def pause(self, seconds: float) -> None:
        """Sleep, while keeping the connection alive."""
        deque(self.messages(seconds), maxlen=0)

    def _wait_until(self, condition: Callable[[], bool]) -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not condition():
            if time.monotonic() > deadline:
                raise UserError(f"the broker at {self._settings.url} does not answer")
            self._step(1)

    def _step(self, seconds: float) -> None:
        lost = self._client.loop(seconds)
        if self._refusal:
            raise UserError(f"the broker at {self._settings.url} refused {self._refusal}")
        if lost:
            doubt = "; check its port, its TLS, and whether it needs protocol 3.1.1" * (0 in self._awaited)
            raise UserError(f"the broker at {self._settings.url} closed the connection{doubt}")

    def _connected(self, reason: ReasonCode, limits: object) -> None:
        self._window = min(getattr(limits, "ReceiveMaximum", WINDOW), WINDOW)
        self._answered(0, reason)

    def _answered(self, mid: int, reason: ReasonCode) -> None:
        what = self._awaited.pop(mid, None)
        if reason.is_failure:
            self._refusal = f"{what}: {reason}"
