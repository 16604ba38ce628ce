"""The topic filters that one connection asks for, and the broker's answers."""

from collections.abc import Container, Iterable

from spectrawatch.base.topics import matches
from spectrawatch.mqtt.connection import Connection, Retry
from spectrawatch.mqtt.refusals import Refusals


class Subscriptions:
    """`granted` gives the QoS of each filter. Only the refusal of a `required` one is a lasting problem."""

    def __init__(self, connection: Connection, refusals: Refusals, required: Container[str]) -> None:
        self.granted: dict[str, int] = {}
        self.required = required
        self._connection, self._refusals = connection, refusals
        self._asked: set[str] = set()
        self._refused: dict[str, Retry] = {}
        # For each filter asked for, the topics whose retained message has been replayed since.
        self._replayed: dict[str, set[str]] = {}
        self._queued_with_flag: set[str] = set()

    def answered(self, filters: Iterable[str]) -> bool:
        """Whether the broker has granted or refused each of these."""
        return all(one in self.granted or one in self._refused for one in filters)

    def ask(self, filters: Iterable[str], now: float) -> None:
        """Take in the answers, and subscribe to those filters that are new or due for another try."""
        for one, reason in self._connection.answers:
            if one in self._asked:
                self._asked.remove(one)
                self._answer(one, str(reason) if reason.is_failure else None, reason.value)
        self._connection.answers.clear()
        for one in filters:
            retry = self._refused.get(one)
            if one not in self.granted and one not in self._asked and (not retry or now >= retry.at):
                self._asked.add(one)
                self._replayed[one] = set()
                self._connection.subscribe(one)

    def leave(self, topic_filter: str) -> None:
        """Unsubscribe."""
        self._connection.unsubscribe(topic_filter)
        self._asked.discard(topic_filter)
        self._refused.pop(topic_filter, None)
        # To RabbitMQ, `a.b` and `a/b` are one filter, so the other spelling must be asked for again.
        same = topic_filter.replace(".", "/")
        self.granted = {one: qos for one, qos in self.granted.items() if one.replace(".", "/") != same}

    def is_replay(self, topic: str) -> bool:
        """Whether a message with the retain flag is the one that subscribing replays.

        aedes also leaves the flag on messages that it queued, which only a resumed session has. Its replay
        may come among them, so on such a topic all are judged: a repeat does less harm than a loss.
        """
        if topic in self._queued_with_flag:
            return False
        for one, replayed in self._replayed.items():
            if topic not in replayed and matches(one, topic):
                replayed.add(topic)
                return True
        if self._connection.resumed:
            self._queued_with_flag.add(topic)
        return not self._connection.resumed

    def _answer(self, topic_filter: str, refusal: str | None, qos: int) -> None:
        self._refusals.note("subscribe", topic_filter, refusal, lasting=topic_filter in self.required)
        if refusal:
            self._refused.setdefault(topic_filter, Retry()).plan(made_progress=False)
        else:
            self._refused.pop(topic_filter, None)
            self.granted[topic_filter] = qos
