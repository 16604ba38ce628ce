"""All of a daemon's sessions: one a line, and those that are left over from an earlier configuration."""

import time
from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

from spectrawatch.mqtt.line_session import LineSession
from spectrawatch.mqtt.names import Names
from spectrawatch.mqtt.outbox import Allowed
from spectrawatch.mqtt.retired_session import RetiredSession
from spectrawatch.mqtt.session import Route, Session, Shared
from spectrawatch.mqtt.session_record import SessionRecord

# Connecting blocks, so with many lines it is spread over several turns of the loop.
CONNECT_SECONDS = 0.1
# The key of the session that version 0.1 kept for all lines together, under the daemon's bare name.
ALL_LINES = ""


class Notice(NamedTuple):
    """Something about a line's delivery that should become an event."""

    line: str
    change: str
    message: str


class Sessions:
    """`lines` has each line's session. Its owner empties `notices`."""

    def __init__(self, shared: Shared, names: Names, record: SessionRecord) -> None:
        self.lines: dict[str, LineSession] = {}
        self.notices: list[Notice] = []
        self._shared, self._names, self._record = shared, names, record
        self._retired: dict[str, RetiredSession] = {}
        self._stored: dict[str, set[str] | None] = {ALL_LINES: None}
        if record.lines is not None:
            self._stored = {line: set(filters) or None for line, filters in record.lines.items()}

    @property
    def settled(self) -> bool:
        """Whether every line has subscribed, and no session is left over."""
        return not self._retired and all(session.subscribed for session in self.lines.values())

    def use(self, routes: Mapping[str, Route]) -> None:
        """Serve these lines from now on."""
        stored, self._stored = self._stored | self._filters(), {}
        for line, session in self.lines.items():
            if line not in routes:
                session.held = False
                session.forget_refusals()
                session.close()
        for retired in self._retired.values():
            retired.close()
        self.lines = {line: self._session(line, route, stored.get(line)) for line, route in routes.items()}
        self._retired = {line: self._retire(line, stored[line]) for line in stored if line not in routes}
        self._hold()

    def connect(self, allowed: Allowed) -> None:
        """Connect those that are due. Left-over sessions wait for the lines, so nothing is missed."""
        began = time.monotonic()
        for session in self.lines.values():
            session.allowed = allowed
            if (now := time.monotonic()) - began < CONNECT_SECONDS:
                session.connect(now)
        for line, retired in list(self._retired.items()):
            fed = [session for session in self.lines.values() if retired.feeds(session.route)]
            if retired.done:
                self._retired.pop(line).close()
                self._hold()
            elif all(session.listening for session in fed):
                retired.connect(began)

    def tick(self, now: float) -> None:
        """Send keep-alives and probes, and keep the record."""
        for session in self._all():
            session.tick(now)
        self.save()

    def save(self) -> None:
        """Bring the record up to date, once there is a session to record."""
        filters = {line: own or set() for line, own in self._filters().items()}
        if any(filters.values()):
            self._record.save(filters)

    def close(self) -> None:
        """Disconnect them all."""
        for session in self._all():
            session.close()

    def _all(self) -> list[Session]:
        return [*self.lines.values(), *self._retired.values()]

    def _filters(self) -> dict[str, set[str] | None]:
        ours = {line: session.stored for line, session in self.lines.items() if session.stored is not None}
        return {**ours, **{line: retired.filters for line, retired in self._retired.items()}}

    def _session(self, line: str, route: Route, stored: set[str] | None) -> LineSession:
        if session := self.lines.get(line):
            session.use(route)
            return session
        client_id = self._names.client_id(f"line:{line}")
        return LineSession(self._shared, client_id, line, route, stored, partial(self._notify, line))

    def _retire(self, line: str, filters: set[str] | None) -> RetiredSession:
        client_id = self._names.daemon if line == ALL_LINES else self._names.client_id(f"line:{line}")
        routes = {name: session.route for name, session in self.lines.items()}
        return RetiredSession(self._shared, client_id, filters, routes)

    def _hold(self) -> None:
        """A line's new readings wait for its older ones in a left-over session."""
        for session in self.lines.values():
            session.held = any(retired.feeds(session.route) for retired in self._retired.values())

    def _notify(self, line: str, change: str, message: str) -> None:
        self.notices.append(Notice(line, change, message))
