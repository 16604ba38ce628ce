"""A queue at the broker. Each line has its own, so that one line's backlog cannot delay another line."""

import time
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from spectrawatch.base.topics import matches
from spectrawatch.mqtt.backlog import PROBE, QUIET_SECONDS, Backlog, Probes
from spectrawatch.mqtt.connection import SMALL_PAYLOAD, Connection, Network, Retry
from spectrawatch.mqtt.subscriptions import Subscriptions
from spectrawatch.mqtt.wire import Arrival


class Route(NamedTuple):
    """What a line receives: the topic filters of its readings, and its command topic."""

    filters: tuple[str, ...]
    command: str
    largest_payload: int

    @property
    def topics(self) -> tuple[str, ...]:
        """All that its session subscribes to, apart from the probe."""
        return (*self.filters, self.command)

    def find(self, topic: str) -> str | None:
        """A delivered topic as the line's settings spell it, or None if the line does not read it."""
        for one in self.topics:
            if matches(one, topic):
                return topic if "+" in one or "#" in one else one
        return None


class Shared(NamedTuple):
    """What a session needs of the daemon. `waiting` takes a session that has messages to hand over."""

    network: Network
    probes: Probes
    waiting: Callable[["Session"], None]


class Session:
    """Keeps one session connected, and measures its backlog. A subclass says what its messages are for.

    While `held`, its messages are not handed over.
    """

    def __init__(self, shared: Shared, client_id: str, largest_payload: int) -> None:
        self.backlog = Backlog(time.monotonic())
        self.pending: deque[Arrival] = deque()
        self.held = False
        self.connection: Connection | None = None
        self.subscriptions: Subscriptions | None = None
        self._shared, self._network, self.client_id = shared, shared.network, client_id
        self._probe = shared.probes.topic
        self._login = f"{shared.network.settings.url} as {client_id}"
        self._largest_payload = max(largest_payload, SMALL_PAYLOAD)
        self._keep, self._dropped = True, False
        self._retry = Retry()
        self._asked_after: int | None = None

    @property
    def connected(self) -> bool:
        """Whether the broker has accepted its present connection."""
        return self.subscriptions is not None

    @property
    def _unacknowledged(self) -> int:
        return self.connection.wire.received - self.connection.wire.acknowledged if self.connection else 0

    def connect(self, now: float) -> None:
        """Connect, unless it is connected or must wait before another try."""
        if self.connection or now < self._retry.at:
            return
        try:
            self.connection = Connection(
                self._network, self.client_id, self._read, self._keep, largest_payload=self._largest_payload
            )
        except OSError as error:
            self._fail(str(error), made_progress=False)

    def close(self) -> None:
        """Disconnect. The broker keeps the session, and sends again what was not acknowledged."""
        if self.connection:
            self.connection.close()
            self.backlog.interrupt(time.monotonic())
        self.connection = self.subscriptions = None
        self.pending.clear()
        self._dropped = False
        self._network.refusals.note("login", self._login, None)

    def take(self, most: int, now: float) -> list[Arrival]:
        """The oldest messages, up to `most`, each marked with its line. All must be acknowledged."""
        pending, subscriptions = self.pending, self.subscriptions
        arrivals = [pending.popleft() for _ in range(min(most, len(pending)))]
        late, was_catching_up = self.backlog.behind(now), self.backlog.catching_up
        has_room = self.backlog.keeps_up and self._unacknowledged < self._network.room
        for arrival in arrivals:
            arrival.may_wait = has_room and bool(arrival.packet)
            if arrival.retained and subscriptions and subscriptions.is_replay(arrival.topic):
                continue
            arrival.retained, arrival.late = False, late
            if not self._assign(arrival) and (sent := self._shared.probes.sent_at(arrival.payload)):
                self.backlog.returned(sent, now)
                late = self.backlog.behind(now)
        if self.connection and not pending:
            self.connection.pause(False)
        if was_catching_up and not self.backlog.catching_up:
            self.update(now)
        return arrivals

    def tick(self, now: float) -> None:
        """Send keep-alives, probes and the subscriptions that are due."""
        if not (connection := self.connection):
            if self._dropped:
                self.backlog.unreachable(now)
            return
        connection.tick(now)
        if connection.cause:
            self._drop(connection)
        elif self.subscriptions:
            all_done = not (self.pending or self._unacknowledged)
            if all_done and (not self.backlog.catching_up or self._has_answered(connection)):
                self.backlog.idle(connection.active_at, self._network.polled_at)
            if all_done and self._shared.probes.denied(now) and self.backlog.wants_check(now):
                self._ask(connection)
            self.update(now)

    def update(self, now: float) -> None:
        """Ask for a probe if one is due. A subclass also subscribes."""
        if self.subscriptions and self.backlog.wants_probe(now):
            self._shared.probes.wanted = True

    def _assign(self, arrival: Arrival) -> bool:
        """Mark a message with its line, or return False for a probe."""
        raise NotImplementedError

    def _has_answered(self, connection: Connection) -> bool:
        """Whether the broker has answered a request since its last message, and so has not merely stalled."""
        if self._asked_after == connection.wire.received:
            return not connection.awaits_answer
        if self._network.polled_at - connection.active_at >= QUIET_SECONDS:
            self._ask(connection)
        return False

    def _ask(self, connection: Connection) -> None:
        """Send a request that changes nothing. Queued messages would come before its answer."""
        if not connection.awaits_answer:
            self._asked_after = connection.wire.received
            connection.subscribe(self._probe)

    def _is_probe(self, arrival: Arrival) -> bool:
        # By its payload too, since the prefix may have changed while it was queued.
        return matches(self._probe, arrival.topic) or (
            arrival.topic.endswith("/probe") and arrival.payload.startswith(PROBE)
        )

    def _start(self, connection: Connection) -> None:
        self._network.refusals.note("login", self._login, None)
        self._network.connections += self._dropped
        self._dropped, self._asked_after = False, None
        self.subscriptions = Subscriptions(connection, self._network.refusals, required=())
        if connection.resumed:
            self.backlog.interrupt(connection.active_at)
        else:
            self.backlog.empty(connection.active_at)

    def _read(self) -> None:
        if not (connection := self.connection):
            return
        # A held session must still read the answers to its subscriptions, or its hold would never end.
        if self.pending and (connection.resumed or not connection.awaits_answer):
            connection.pause(True)
            return
        arrivals = connection.read()
        if connection.cause:
            self._drop(connection)
            return
        if arrivals:
            self.pending.extend(arrivals)
            self._shared.waiting(self)
        if starting := connection.accepted and not self.subscriptions:
            self._start(connection)
        answered_first = connection.answers and self._asked_after == connection.wire.received
        if (
            answered_first
            and not connection.awaits_answer
            and self._shared.probes.denied(connection.active_at)
        ):
            self.backlog.empty(connection.active_at)
        if starting or connection.answers:
            self.update(connection.active_at)

    def _drop(self, connection: Connection) -> None:
        self.close()
        if connection.refusal:
            self._network.refusals.note("login", self._login, connection.refusal)
        self._fail(connection.cause, connection.accepted and time.monotonic() - connection.opened_at > 1)

    def _fail(self, cause: str, made_progress: bool) -> None:
        self._dropped = True
        about = {"client_id": self.client_id, "cause": cause}
        self._network.log.throttled("warning", "a session is not connected", cause, **about)
        self._retry.plan(made_progress)
