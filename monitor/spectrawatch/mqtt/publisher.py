"""The connection that publishes. It receives no readings, so no backlog can delay its confirmations."""

import os
import time
from collections import Counter
from collections.abc import Callable

from spectrawatch.base.topics import matches
from spectrawatch.errors import UserError
from spectrawatch.mqtt.backlog import Probes
from spectrawatch.mqtt.client import Secrets
from spectrawatch.mqtt.connection import LOGIN_SECONDS, LOST, Connection, Network, Retry
from spectrawatch.mqtt.names import (
    WAIT_FOR_NEW_NAME_SECONDS,
    WAIT_SECONDS,
    WAIT_WITHOUT_STATUS_SECONDS,
    NameClaim,
    Names,
)
from spectrawatch.mqtt.outbox import Allowed, Failures, Outbox, Outgoing
from spectrawatch.mqtt.subscriptions import Subscriptions
from spectrawatch.mqtt.window import Window
from spectrawatch.mqtt.wire import Arrival

RETRY_REFUSED_SECONDS = 30.0
# After this long, earlier connections that ended on a message are taken as chance.
SETTLED_SECONDS = 300.0
# An MQTT 3.1.1 broker with retain off closes on a retained will, and gives no reason.
CLOSED_LOGINS_WITHOUT_RETAIN = 2


class Trial:
    """A short connection under an id of its own. It asks who has the name, and learns what is allowed."""

    def __init__(self, network: Network, names: Names, claim: NameClaim) -> None:
        self._names, self._claim, self._mqtt5 = names, claim, network.settings.mqtt5
        self._probe = names.probe
        self._asked_at: float | None = None
        self._status: bytes | None = None
        self._qos, self._status_grants = 1, 0
        self.connection = Connection(network, names.client_id(f"check:{os.urandom(4).hex()}"), self._read)

    @property
    def allowed(self) -> Allowed:
        """MQTT 3.1.1 states no limits, but grants a subscription no more than its highest QoS."""
        limits = self.connection.limits
        qos = getattr(limits, "MaximumQoS", 1) if self._mqtt5 else self._qos
        return Allowed(min(qos, 1), bool(getattr(limits, "RetainAvailable", True)))

    @property
    def ends_at(self) -> float:
        """When another daemon of this name would have answered."""
        if self._asked_at is None:
            return self.connection.opened_at + LOGIN_SECONDS
        if self._claim.since is not None:
            return self._asked_at  # a daemon that took the name meanwhile gives way on hearing the question
        status = self._status if self.allowed.retain else b"online"
        # MQTT 5 says that the broker retains, so a status that has not come by the second grant is not there.
        if status is None and self._mqtt5 and self._status_grants > 1:
            return self._asked_at + WAIT_FOR_NEW_NAME_SECONDS
        return self._asked_at + WAIT_SECONDS.get(status or b"", WAIT_WITHOUT_STATUS_SECONDS)

    def _read(self) -> None:
        connection, was_accepted = self.connection, self.connection.accepted
        for arrival in connection.read():
            if matches(self._names.status, arrival.topic):
                self._status = arrival.payload
            else:
                self._claim.hear(arrival)
        if connection.accepted and not was_accepted:
            connection.subscribe(self._probe)
        for topic, reason in connection.answers:
            if topic == self._probe:
                self._qos, self._asked_at = min(reason.value, 1), time.monotonic()
                connection.publish(self._probe.encode(), self._claim.question())
                # Last, since some brokers close the connection on a subscription that they deny.
                connection.subscribe(self._names.status)
            elif not reason.is_failure:
                self._status_grants += 1
                if self._status_grants == 1:
                    connection.subscribe(topic)
        connection.answers.clear()


class Publisher:
    """Connects, and reconnects for ever. There is an `outbox` while it is connected.

    `receive` gets the retained messages of the `watched` topics and the probe's. `greet` is called
    whenever all that the broker should hold has to be published again.
    """

    def __init__(
        self,
        network: Network,
        names: Names,
        probes: Probes,
        receive: Callable[[list[Arrival]], None],
        greet: Callable[[], None],
    ) -> None:
        self.outbox: Outbox | None = None
        self.allowed = Allowed()
        self.watched: set[str] = set()
        self.unreachable_until = float("-inf")
        self.stopping = False
        self._network, self._names, self._receive, self._greet = network, names, receive, greet
        self._probe, self._claim = names.probe, NameClaim(names.daemon)
        self._probes = probes
        self._trial: Trial | None = None
        self._connection: Connection | None = None
        self._subscriptions: Subscriptions | None = None
        self._retry, self._window = Retry(), Window(network, self._probe)
        self._failures: Failures = Counter()
        self._closed_logins = 0
        self._greeted_at, self._progress = 0.0, (0, 0.0)

    @property
    def due_at(self) -> float:
        """When `step` has something to do, if nothing arrives before."""
        if self.outbox is not None:
            return self.outbox.retry_at
        if self._trial:
            return self._trial.ends_at
        return float("inf") if self._connection else self._retry.at

    @property
    def unanswered_seconds(self) -> float:
        """How long the broker has left a ping unanswered."""
        return connection.unanswered_seconds if (connection := self._connection) else 0.0

    def step(self, now: float) -> None:
        """Go on with connecting, or notice that the connection has ended."""
        try:
            if self._connection:
                if self._connection.cause:
                    self._drop(self._connection)
            elif self._trial:
                if self._trial.connection.cause or self._network.polled_at >= self._trial.ends_at:
                    self._end_trial(self._trial)
            elif now >= self._retry.at:
                # Read anew each time, so that a renewed password or certificate needs no restart.
                self._network.secrets = Secrets.read(self._network.settings)
                self._trial = Trial(self._network, self._names, self._claim)
            else:
                self.unreachable_until = now
        except (OSError, UserError) as error:
            self._fail(str(error))

    def tick(self, now: float) -> None:
        """Send keep-alives, try refused messages again, and reconnect if the broker stops confirming."""
        if not (connection := self._connection):
            return
        connection.tick(now)
        if (outbox := self.outbox) is None:
            return
        connection.ping(now)
        self._window.tick(now)
        if not self._network.settings.mqtt5:
            outbox.retry_passed_over(now)
        self._subscribe(now)
        refused = self._network.refusals.current["publish"]
        if refused and now - self._greeted_at >= RETRY_REFUSED_SECONDS and not outbox.full:
            self._say_online(outbox, now)
        if now - connection.opened_at >= SETTLED_SECONDS:
            self._failures.clear()
        if not outbox or outbox.confirmations != self._progress[0]:
            self._progress = outbox.confirmations, now
        if self._network.polled_at - self._progress[1] >= 2 * self._network.settings.keepalive_seconds:
            connection.cause = "the broker has stopped confirming messages"

    def plan_reading(self) -> None:
        """Spare the loop a wake for each verdict's confirmation, while that can wait."""
        if self.outbox is not None and self._connection:
            self._connection.pause(self.outbox.can_leave_unread)

    def measure_window(self, now: float) -> None:
        """Find how many acknowledgements may wait, once a connection."""
        if self.outbox is not None:
            self._window.measure(self.outbox, now)

    def stop(self) -> None:
        """Say that the daemon is offline, and leave its name to a successor."""
        self.stopping = True
        if self.outbox is not None:
            self.outbox.add(Outgoing(self._names.status, b"offline", retain=True))

    def close(self) -> None:
        """Disconnect. If messages are left, the broker publishes the last will."""
        if self._trial:
            self._trial.connection.close()
        if self._connection:
            if self.outbox:
                self._connection.cause = "stopped with messages unconfirmed"
            self._connection.close()

    def _end_trial(self, trial: Trial) -> None:
        self._trial, connection = None, trial.connection
        connection.close()
        if not connection.accepted:
            self._fail(connection.cause or "the broker does not answer the login", connection.refusal)
            return
        retain = trial.allowed.retain and self._closed_logins < CLOSED_LOGINS_WITHOUT_RETAIN
        self.allowed = Allowed(trial.allowed.qos, retain)
        will = self._names.status, b"offline", self.allowed.qos, retain
        self._connection = Connection(self._network, self._names.client_id("out"), self._read, will=will)

    def _read(self) -> None:
        if not (connection := self._connection):
            return
        arrivals = connection.read()
        if self.outbox is None and connection.accepted:
            self._start(connection)
        if connection.answers:
            self._subscribe(connection.active_at)
        for arrival in arrivals:
            if arrival.packet:
                self._window.acknowledge(arrival.packet)
            if watched := next((topic for topic in self.watched if matches(topic, arrival.topic)), None):
                self._receive([Arrival(watched, arrival.payload, 0, arrival.retained, arrival.time)])
                continue
            self._probes.unheard_since = None
            if arrival.retained:
                self._receive([Arrival(self._probe, arrival.payload, 0, True, arrival.time)])
            elif not self.stopping and (answer := self._claim.hear(arrival)):
                connection.publish(self._probe.encode(), answer)

    def _start(self, connection: Connection) -> None:
        network, now = self._network, time.monotonic()
        network.connections += 1
        network.refusals.note("login", network.settings.url, None)
        network.log.info("connected", broker=network.settings.url)
        self._claim.since = self._claim.since or now
        self._closed_logins, self._progress, self._probes.unheard_since = 0, (0, now), None
        self._window = Window(network, self._probe)
        self._subscriptions = Subscriptions(connection, network.refusals, required=())
        self._subscribe(now)
        self.outbox = Outbox(network, connection, self.allowed, self._failures)
        self._say_online(self.outbox, now)

    def _subscribe(self, now: float) -> None:
        if self._subscriptions:
            # A topic that is watched again later needs a new subscription, for its retained message.
            for topic in set(self._subscriptions.granted) - {self._probe, *self.watched}:
                self._subscriptions.leave(topic)
            self._subscriptions.ask([self._probe, *self.watched], now)

    def _say_online(self, outbox: Outbox, now: float) -> None:
        self._greeted_at = now
        self._greet()
        outbox.add(Outgoing(self._names.status, b"online", retain=True))

    def _drop(self, connection: Connection) -> None:
        outbox, self.outbox, self._connection, self._subscriptions = self.outbox, None, None, None
        if outbox is not None:
            outbox.take_confirmations()
        connection.close()
        if outbox is None:
            self._closed_logins += connection.cause == LOST or connection.refusal == "Retain not supported"
            self._fail(connection.cause, connection.refusal)
            return
        outbox.count_failure()
        self._network.log.write("warning", "disconnected from the broker", cause=connection.cause)
        self._retry.plan(time.monotonic() - connection.opened_at > 1 or bool(outbox.confirmations))

    def _fail(self, cause: str, refusal: str | None = None) -> None:
        url = self._network.settings.url
        if refusal:
            self._network.refusals.note("login", url, refusal)
        self._network.log.throttled("error", "cannot connect", cause, broker=url, cause=cause)
        self.unreachable_until = time.monotonic()
        self._retry.plan(made_progress=False)
