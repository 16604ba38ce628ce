"""The daemon's link to its broker, driven from one thread by `poll`."""

import time
from collections.abc import Callable, Mapping
from pathlib import Path

from spectrawatch.base.log import Log
from spectrawatch.mqtt.backlog import Probes
from spectrawatch.mqtt.connection import Network
from spectrawatch.mqtt.inbox import Inbox
from spectrawatch.mqtt.line_session import LineSession
from spectrawatch.mqtt.names import Names
from spectrawatch.mqtt.outbox import Outgoing
from spectrawatch.mqtt.publisher import Publisher
from spectrawatch.mqtt.session import Route, Shared
from spectrawatch.mqtt.session_record import SessionRecord
from spectrawatch.mqtt.sessions import Notice, Sessions
from spectrawatch.mqtt.settings import BrokerSettings
from spectrawatch.mqtt.wire import Arrival

# With this many lines, reads are gathered.
MANY_LINES = 20
FINISH_SECONDS, LINGER_SECONDS = 3.0, 1.0
BACKLOG_SECONDS = 1.0


class Link:
    """`receive` gets each line's messages in order, and must `send` an `Outgoing` that acknowledges each.

    `greet` is called whenever all that the broker should hold has to be published again.
    `poll` raises a UserError if another daemon has this one's name.
    """

    def __init__(
        self,
        settings: BrokerSettings,
        names: Names,
        state_dir: Path,
        log: Log,
        receive: Callable[[list[Arrival]], None],
        greet: Callable[[], None],
    ) -> None:
        network = self._network = Network(settings, log)
        self.refusals = network.refusals
        self._inbox = Inbox(receive)
        self._probes = Probes(names.probe)
        self._publisher = Publisher(network, names, self._probes, receive, greet)
        record = SessionRecord(state_dir / "sessions.json", names.daemon, log)
        self._sessions = Sessions(Shared(network, self._probes, self._inbox.add), names, record)
        self._settled = False

    @property
    def connected(self) -> bool:
        """Whether the daemon can publish."""
        return self._publisher.outbox is not None

    @property
    def unanswered_seconds(self) -> float:
        """How long the broker has left a ping unanswered, while it still counts as connected."""
        return self._publisher.unanswered_seconds

    @property
    def sessions(self) -> Mapping[str, LineSession]:
        """Each line's session."""
        return self._sessions.lines

    @property
    def connections(self) -> int:
        """How often the daemon has connected, or a line has had to connect again by itself."""
        return self._network.connections

    @property
    def unconfirmed(self) -> int:
        """The number of messages that the broker has yet to confirm."""
        return len(self._publisher.outbox or ())

    def problems(self) -> list[str]:
        """Why the link is not ready."""
        found = self.refusals.problems()
        waiting = {line: session for line, session in self.sessions.items() if not session.subscribed}
        # A resumed session subscribes again only at the end of its backlog.
        behind = [
            line for line, one in waiting.items() if one.connected and one.backlog.delay >= BACKLOG_SECONDS
        ]
        if len(waiting) > len(behind):
            found.append(f"not connected and subscribed to {self._network.settings.url}")
        return found + [f"line {line} is catching up on its backlog" for line in behind]

    def use_lines(self, routes: Mapping[str, Route]) -> None:
        """Serve these lines from now on. No queued reading is lost to a changed topic or a renamed line."""
        self._network.share_reads(len(routes))
        self._sessions.use(routes)
        self._settled = False

    def watch(self, topics: set[str]) -> None:
        """Also receive the retained messages of these topics, if the broker allows it."""
        self._publisher.watched = topics

    def take_notices(self) -> list[Notice]:
        """What has happened to the lines' delivery since the last call."""
        notices, self._sessions.notices = self._sessions.notices, []
        return notices

    def send(self, message: Outgoing) -> None:
        """Queue a message. It is lost with the connection, when the broker sends its reading again."""
        if (outbox := self._publisher.outbox) is not None:
            outbox.add(message)

    def poll(self, seconds: float, taking: bool = True) -> None:
        """Wait up to `seconds` for messages, hand over a batch if `taking`, and write what is queued."""
        publisher, inbox, now = self._publisher, self._inbox, time.monotonic()
        outbox = publisher.outbox
        taking = taking and outbox is not None and not outbox.full
        if taking and inbox.ready:
            seconds = 0
        else:
            inbox.gather(now)
        if outbox is not None:
            seconds = min(seconds, outbox.held_seconds)
            publisher.plan_reading()
        self._network.poll(max(min(seconds, publisher.due_at - now), 0))
        publisher.step(now)
        if (outbox := publisher.outbox) is None:
            # Their verdicts are lost, so the lines' unacknowledged readings must be sent again.
            self._sessions.close()
            self._settled = False
        else:
            if not self._settled and not publisher.stopping:
                self._sessions.connect(publisher.allowed)
                self._settled = self._sessions.settled
            if taking:
                inbox.hand_over()
            if self._probes.wanted:
                outbox.add(Outgoing(self._probes.topic, self._probes.make(time.monotonic()), optional=True))
            outbox.pump()
        self._network.flush()

    def tick(self, now: float) -> None:
        """Send keep-alives and probes, reconnect what has ended, and publish what was sent meanwhile."""
        self._publisher.tick(now)
        self._sessions.tick(now)
        self._settled = self._sessions.settled
        backlogs = [session.backlog for session in self.sessions.values()]
        if not self.connected:
            for backlog in backlogs:
                backlog.unreachable(self._publisher.unreachable_until)
        # Never while behind: a broker that allows few messages in flight would be held back.
        keeping_up = all(backlog.keeps_up for backlog in backlogs)
        self._inbox.gathers = keeping_up and len(backlogs) >= MANY_LINES
        if keeping_up and self._settled and self._inbox.batches > 1:
            self._publisher.measure_window(now)
        self._inbox.batches = 0
        self.poll(0)

    def finish(self) -> None:
        """Before sessions are closed: acknowledge the readings in hand, and take no others meanwhile."""
        deadline = time.monotonic() + FINISH_SECONDS
        while (self.unconfirmed or self._network.unwritten) and time.monotonic() < deadline:
            self.poll(0.01, taking=False)
        self._network.linger_until = time.monotonic() + LINGER_SECONDS

    def close(self) -> None:
        """Finish the readings in hand, and disconnect."""
        self._publisher.stop()
        self.finish()
        self._sessions.save()
        self._sessions.close()
        self._publisher.close()
