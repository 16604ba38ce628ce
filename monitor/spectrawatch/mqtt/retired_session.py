"""A session that no line has any more. Its queued readings go to the lines that now read their topics."""

from collections.abc import Mapping

from spectrawatch.base.topics import overlap
from spectrawatch.mqtt.connection import Connection
from spectrawatch.mqtt.session import Route, Session, Shared
from spectrawatch.mqtt.wire import Arrival

# A session that the broker will not open is left to expire, since lines are waiting for it.
MOST_FAILURES = 5


class RetiredSession(Session):
    """Is drained and then deleted, after which it is `done`.

    `filters` are those that it holds, or None if they are unknown. `routes` has the present lines.
    """

    def __init__(
        self,
        shared: Shared,
        client_id: str,
        filters: set[str] | None,
        routes: Mapping[str, Route],
    ) -> None:
        super().__init__(shared, client_id, max(route.largest_payload for route in routes.values()))
        self.filters, self.done = filters, False
        self._routes, self._unread, self._failures = routes, 0, 0
        # How many messages must be acknowledged on this connection before the session may go.
        self._needed = 0
        self._found: dict[str, tuple[str, str]] = {}
        self._keep = any(self.feeds(route) for route in routes.values())

    @property
    def given_up(self) -> bool:
        """Whether it is `done` only because the broker would not open it."""
        return self._failures >= MOST_FAILURES

    def feeds(self, route: Route) -> bool:
        """Whether it may hold readings for this line."""
        return self.filters is None or any(overlap(old, new) for old in self.filters for new in route.filters)

    def update(self, now: float) -> None:
        """Probe for the end of the queue. After it, connect with a clean start, which deletes the session."""
        if not (connection := self.connection) or not self.subscriptions:
            return
        if self.backlog.catching_up:
            self.subscriptions.ask([self._probe], now)
            super().update(now)
        elif not self._keep:
            self.done = True
        elif connection.wire.acknowledged >= self._needed:
            if self._unread:
                about = {"client_id": self.client_id, "messages": self._unread}
                self._network.log.write("warning", "dropped queued messages that no line reads", **about)
            self.close()
            self._keep = False
            self.connect(now)

    def _start(self, connection: Connection) -> None:
        super()._start(connection)
        self._needed = 0

    def _fail(self, cause: str, made_progress: bool) -> None:
        super()._fail(cause, made_progress)
        self._failures = 0 if made_progress else self._failures + 1
        self.done = self.given_up

    def _assign(self, arrival: Arrival) -> bool:
        self._needed += bool(arrival.packet) and self.backlog.catching_up
        if arrival.topic not in self._found:
            if self._is_probe(arrival):
                return False
            found = ((line, route.find(arrival.topic)) for line, route in self._routes.items())
            self._found[arrival.topic] = next(((line, topic) for line, topic in found if topic), ("", ""))
        # What follows the probe was sent after the lines had subscribed, so they get it themselves.
        if self.backlog.catching_up:
            arrival.line, arrival.topic = self._found[arrival.topic]
            self._unread += not arrival.line
        return True
