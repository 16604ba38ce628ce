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
        self._retired: list[RetiredSession] = []
        # Each session's filters by its client id. With no record, version 0.1 may have left its own.
        self._stored: dict[str, set[str] | None] = {names.daemon: None}
        if record.sessions is not None:
            self._stored = {session: set(filters) or None for session, filters in record.sessions.items()}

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
        for retired in self._retired:
            retired.close()
        self.lines = {
            line: self._session(line, route, stored.pop(self._names.session(line), None))
            for line, route in routes.items()
        }
        self._retired = [RetiredSession(self._shared, *left, routes) for left in stored.items()]
        self._hold()

    def connect(self, allowed: Allowed) -> None:
        """Connect those that are due. Left-over sessions wait for the lines, so nothing is missed."""
        began = time.monotonic()
        for session in self.lines.values():
            session.allowed = allowed
            if (now := time.monotonic()) - began < CONNECT_SECONDS:
                session.connect(now)
        for retired in list(self._retired):
            fed = [session for session in self.lines.values() if retired.feeds(session.route)]
            if retired.done:
                self._retired.remove(retired)
                retired.close()
                self._report_end(retired, fed)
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
        filters = {session: own or set() for session, own in self._filters().items()}
        if any(filters.values()):
            self._record.save(filters)

    def close(self) -> None:
        """Disconnect them all."""
        for session in self._all():
            session.close()

    def _all(self) -> list[Session]:
        return [*self.lines.values(), *self._retired]

    def _filters(self) -> dict[str, set[str] | None]:
        ours = {one.client_id: one.stored for one in self.lines.values() if one.stored is not None}
        return {**ours, **{retired.client_id: retired.filters for retired in self._retired}}

    def _session(self, line: str, route: Route, stored: set[str] | None) -> LineSession:
        if session := self.lines.get(line):
            session.use(route)
            return session
        client_id = self._names.session(line)
        return LineSession(self._shared, client_id, line, route, stored, partial(self._notify, line))

    def _report_end(self, retired: RetiredSession, fed: list[LineSession]) -> None:
        if not (line := self._names.line_of(retired.client_id)):
            return
        if retired.given_up:
            for session in fed:
                session.note_loss(
                    f"The broker would not open the earlier session {retired.client_id}, so any readings "
                    "that wait in it are lost. Its reason is in the daemon's log."
                )
        elif line not in self.lines:
            how = (
                "after its readings had gone to the lines that now read their topics"
                if fed
                else "with any readings that waited in it"
            )
            self._notify(line, "session_deleted", f"The line is gone. Its session was deleted, {how}.")

    def _hold(self) -> None:
        """A line's new readings wait for its older ones in a left-over session."""
        for session in self.lines.values():
            session.held = any(retired.feeds(session.route) for retired in self._retired)

    def _notify(self, line: str, change: str, message: str) -> None:
        self.notices.append(Notice(line, change, message))
