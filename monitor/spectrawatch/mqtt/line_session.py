"""A line's session: its topics, and whether the broker granted what the delivery promise needs."""

import time
from collections.abc import Callable

from spectrawatch.base.topics import filters_for, matches
from spectrawatch.mqtt.connection import SMALL_PAYLOAD, Connection
from spectrawatch.mqtt.outbox import Allowed
from spectrawatch.mqtt.session import Route, Session, Shared
from spectrawatch.mqtt.wire import Arrival

RISKS = ("session_capped", "session_lost", "qos_0", "no_retain")
# A lost session is reported as a risk for this long, so that an alert rule sees it.
LOST_SHOWN_SECONDS = 900.0
# Subscribing again waits for the end of the backlog, but no longer than this.
LONGEST_WAIT_SECONDS = 30.0
# These bound the search for an unknown filter. A topic of 8 levels has 767.
MOST_LEVELS, MOST_FILTERS = 8, 2000


class LineSession(Session):
    """All that arrives on this session is for its line, also from a topic that the line has since left.

    `stored` has the filters that the broker holds for it, or is None if no session is known to exist.
    `notify` gets the change and the message of each event.
    """

    def __init__(
        self,
        shared: Shared,
        client_id: str,
        line: str,
        route: Route,
        stored: set[str] | None,
        notify: Callable[[str, str], None],
    ) -> None:
        super().__init__(shared, client_id, route.largest_payload)
        self.route, self.stored = route, stored
        self.risks: frozenset[str] = frozenset()
        self.subscribed = False
        self.allowed = Allowed()
        self._line, self._notify = line, notify
        self._lost_at = float("-inf")
        self._left_topics: set[str] = set()
        self._unknown_filters: set[str] = set()

    @property
    def listening(self) -> bool:
        """Whether the broker queues the line's readings in this session."""
        return self.subscribed or bool(self.connection and self.connection.resumed)

    def use(self, route: Route) -> None:
        """Change the topics. An old one is left only after its queued readings have arrived."""
        if route == self.route:
            return
        self.forget_refusals()
        self.route, self._largest_payload = route, max(route.largest_payload, SMALL_PAYLOAD)
        if self.connection:
            self.connection.wire.largest_payload = self._largest_payload
            self.backlog.interrupt(time.monotonic())
            self.update(time.monotonic())

    def note_loss(self, message: str) -> None:
        """Report that readings which waited for the line may be gone."""
        self._lost_at = time.monotonic()
        self._notify("session_lost", message)

    def forget_refusals(self) -> None:
        """Withdraw the problems of its present topics."""
        for topic in self.route.topics:
            self._network.refusals.note("subscribe", topic, None)

    def close(self) -> None:
        """Disconnect. The broker keeps the session."""
        super().close()
        self.subscribed = False

    def update(self, now: float) -> None:
        """Subscribe to what is due, leave old topics, and report what the broker has not granted."""
        if not self.connection or not (subscriptions := self.subscriptions):
            return
        wanted = subscriptions.required = self.route.topics
        due = list(wanted)
        # Queued readings may have the retain flag, and can be told from a replay only before subscribing.
        if self.backlog.catching_up and now - self.connection.opened_at < LONGEST_WAIT_SECONDS:
            due = [topic for topic in wanted if self.stored is not None and topic not in self.stored]
        subscriptions.ask([self._probe, *due], now)
        super().update(now)
        self.subscribed = subscriptions.answered(wanted)
        if self.subscribed:
            self.stored = {*(self.stored or ()), *subscriptions.granted} - {self._probe}
            if not self.backlog.catching_up:
                for topic in sorted(self.stored.difference(wanted)):
                    subscriptions.leave(topic)
                    self._left_topics.add(topic)
                    self._notify("topic_changed", self._change_message(topic))
                self.stored.intersection_update(wanted)
                for unknown in sorted(self._unknown_filters.difference(wanted, [self._probe])):
                    subscriptions.leave(unknown)
                self._unknown_filters.clear()
            self._review(self.connection, [subscriptions.granted.get(topic) for topic in wanted], now)

    def _assign(self, arrival: Arrival) -> bool:
        if arrival.topic not in self.route.filters:
            if topic := self.route.find(arrival.topic):
                arrival.topic = topic
            elif self._is_probe(arrival):
                return False
            elif not any(matches(one, arrival.topic) for one in (*(self.stored or ()), *self._left_topics)):
                # The session was made from another state folder, so its old filters are not on record.
                # MQTT cannot list them, and a new session would miss readings. So all that fit are left.
                self.stored = {*(self.stored or ()), arrival.topic}
                if arrival.topic.count("/") < MOST_LEVELS and len(self._unknown_filters) < MOST_FILTERS:
                    self._unknown_filters |= filters_for(arrival.topic)
        arrival.line = self._line
        return True

    def _start(self, connection: Connection) -> None:
        super()._start(connection)
        if not connection.resumed and self.stored is not None:
            self.stored = None
            self.note_loss(
                "The broker no longer had this line's session, so any readings that were sent while the "
                "daemon was away are lost. Check the broker's persistence and session expiry."
            )

    def _change_message(self, topic: str) -> str:
        return (
            f"The line no longer reads {topic}; it reads {', '.join(self.route.filters)}. "
            "The readings that were queued from the old topic have been judged."
        )

    def _review(self, connection: Connection, granted: list[int | None], now: float) -> None:
        asked, found = self._network.settings.session_seconds, {}
        if (kept := getattr(connection.limits, "SessionExpiryInterval", asked)) < asked:
            found["session_capped"] = (
                f"The broker keeps readings for {kept / 3600:.3g} h, not the {asked / 3600:.3g} h "
                "asked for. A longer outage loses them. Raise the broker's limit, or lower `session_days`."
            )
        if 0 in granted or not self.allowed.qos:
            found["qos_0"] = (
                "The broker grants only QoS 0, so readings are lost whenever the daemon is away. "
                "Allow QoS 1 at the broker."
            )
        if not self.allowed.retain:
            found["no_retain"] = (
                "The broker retains no messages, so a client that subscribes later sees no alarm state "
                "until it changes. Allow retained messages at the broker."
            )
        for risk, message in found.items():
            if risk not in self.risks:
                self._notify(risk, message)
        if not found and self.risks - {"session_lost"}:
            self._notify("restored", "The broker now grants all that the delivery promise needs.")
        self.risks = frozenset([*found, *["session_lost"] * (now - self._lost_at < LOST_SHOWN_SECONDS)])
