"""The topics that a session asks for, and the broker's answers."""

import paho.mqtt.client as mqtt
from paho.mqtt.reasoncodes import ReasonCode

from spectrawatch.mqtt.refusals import Refusals


class Subscriptions:
    """`answered` is true once the broker has granted or refused each topic on this connection."""

    def __init__(self, topics: list[str], refusals: Refusals) -> None:
        self.answered = False
        self._topics, self._refusals = dict.fromkeys(topics), refusals
        self._asked: dict[int, str] = {}

    def __contains__(self, topic: str) -> bool:
        return topic in self._topics

    def ask(self, client: mqtt.Client) -> None:
        """Subscribe to every topic."""
        client.on_subscribe = lambda _client, _userdata, mid, reasons, _more: self._answer(mid, reasons[0])
        for topic in self._topics:
            self._asked[client.subscribe(topic, 1)[1] or 0] = topic

    def reset(self) -> None:
        """The connection has ended."""
        self.answered = False
        self._asked.clear()

    def _answer(self, mid: int, reason: ReasonCode) -> None:
        self._refusals.note("subscribe", self._asked.pop(mid), str(reason) if reason.is_failure else None)
        self.answered = self.answered or not self._asked
