"""Telling the log and the broker of events, and of the alarms' present states."""

from collections import deque
from collections.abc import Callable, Iterable
from functools import partial

import msgspec

from spectrawatch.base.log import Log
from spectrawatch.config.schema import Config
from spectrawatch.daemon.unsaved import Unsaved
from spectrawatch.events import KINDS, Event, Kind
from spectrawatch.journal.events_table import MOST_WAITING, is_routine
from spectrawatch.journal.writer import Journal
from spectrawatch.line.judge import Line
from spectrawatch.mqtt.line_session import RISKS
from spectrawatch.mqtt.names import Names
from spectrawatch.mqtt.outbox import Outgoing

WARNINGS = {
    *("raised", "refused", "topic_changed", "broker_lost", *RISKS),
    *("failed", "damaged", "log_damaged", "restored_file", "doubt"),
}


class Announcer:
    """Messages wait here, in order, until the journal has stored what they tell of."""

    def __init__(self, config: Config, journal: Journal, log: Log) -> None:
        self.config = config
        self.unpublished = {event.id: event for event in journal.stored.unpublished}
        self._journal, self._log = journal, log
        self.unsaved = Unsaved(Names(config.name, config.prefix).probe, journal)
        self._waiting: deque[tuple[Outgoing, Callable[[], float]]] = deque()

    @property
    def held_seconds(self) -> float:
        """How soon `ready` may have a message."""
        return self._waiting[0][1]() if self._waiting else float("inf")

    def announce(self, line: Line, event: Event) -> None:
        """Log an event that the journal has been given, and queue it with its alarm's new state."""
        level = "warning" if event.change in WARNINGS else "info"
        about = {"line": line.name, "kind": event.kind, "by": event.by, "message": event.message}
        what, about = f"{event.type} {event.change}", {name: value for name, value in about.items() if value}
        if is_routine(event):
            self._log.throttled(level, what, line.name, **about)
        else:
            self._log.write(level, what, **about)
        if event.type == "alarm" and event.kind and line.name in self.config.lines:
            self.states([line], [event.kind])
        elif event.type == "blend" and line.name in self.config.lines:
            self.states([line], [])
        self.publish([event])

    def publish(self, events: Iterable[Event]) -> None:
        """Queue events. Each is published again on every connection until the broker has confirmed it."""
        for event in events:
            self.unpublished[event.id] = event
            if len(self.unpublished) > MOST_WAITING:
                del self.unpublished[next(iter(self.unpublished))]
            topic, delivered = self.config.topic(event.line, "event"), partial(self._delivered, event.id)
            self._queue(Outgoing(topic, msgspec.json.encode(event), on_delivery=delivered))

    def states(self, lines: Iterable[Line], kinds: Iterable[Kind] = KINDS) -> None:
        """Queue the present state of these lines' alarms and end points, as retained messages."""
        for line in lines:
            for kind in kinds:
                state = {"daemon": self.config.name, "line": line.name, "kind": kind}
                payload = msgspec.json.encode(state | line.alarms.alarms[kind].describe())
                self._queue(Outgoing(self.alarm_topic(line.name, kind), payload, retain=True))
            if line.blend:
                payload = msgspec.json.encode(
                    {"daemon": self.config.name, "line": line.name} | line.blend.describe()
                )
                self._queue(Outgoing(self.end_point_topic(line.name), payload, retain=True))
            elif line.state.blend:
                self.withdraw(self.end_point_topic(line.name))

    def withdraw(self, topic: str) -> None:
        """Queue the removal of a retained message."""
        self._queue(Outgoing(topic, retain=True))

    def greet(self, lines: Iterable[Line]) -> None:
        """Queue all that the broker should hold, in place of what waits."""
        self._waiting.clear()
        self.unsaved.reconnected()
        self.publish(list(self.unpublished.values()))
        self.states(lines)

    def ready(self, all_of_them: bool = False) -> list[Outgoing]:
        """Take the messages that need wait no longer."""
        due = []
        while self._waiting and (all_of_them or not self._waiting[0][1]()):
            due.append(self._waiting.popleft()[0])
        # First, so that the broker has it for every event that it has.
        return [note, *due] if (note := self.unsaved.update()) else due

    def alarm_topic(self, line: str, kind: Kind) -> str:
        """Where an alarm's state is retained."""
        return self.config.topic(line, f"alarm/{kind}")

    def end_point_topic(self, line: str) -> str:
        """Where the state of a line's blend is retained."""
        return self.config.topic(line, "end_point")

    def _queue(self, message: Outgoing) -> None:
        self._waiting.append((message, self._journal.hold()))

    def _delivered(self, event_id: str) -> None:
        self.unpublished.pop(event_id, None)
        self._journal.mark_published(event_id)
