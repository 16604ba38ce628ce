"""The daemon's one loop, which joins the broker, the lines and the journal."""

import threading
import time
from collections import deque
from contextlib import suppress
from pathlib import Path

from spectrawatch.base.clock import Now
from spectrawatch.base.log import Log
from spectrawatch.config.loading import load_config
from spectrawatch.config.passwords import accounts
from spectrawatch.config.schema import Config
from spectrawatch.daemon import operator_commands, reloading, requests
from spectrawatch.daemon.lines import Lines
from spectrawatch.daemon.systemd import Systemd
from spectrawatch.daemon.view import BrokerView, DaemonView, JournalView, LineView
from spectrawatch.errors import UserError
from spectrawatch.events import Event
from spectrawatch.mqtt.link import Link
from spectrawatch.mqtt.names import Names
from spectrawatch.mqtt.session import Route
from spectrawatch.mqtt.wire import Arrival

# A tick ends the gathering of readings, so it is rarer while there is one.
TICK_SECONDS, GATHERING_TICK_SECONDS = 0.5, 1.0
STALLED_SECONDS = 30.0
# A view waits this long for the loop to finish a batch. A slower loop is stuck and changes nothing.
VIEW_WAIT_SECONDS = 1.0
COMMAND_WAIT_SECONDS = 5.0


class Daemon:
    """Runs the lines of the configuration at `path` on one thread.

    Other threads may use only `config`, `accounts`, `view` and `command`. Signal handlers may set `stopping`
    and `reload_wanted`.
    """

    def __init__(self, path: Path, log: Log) -> None:
        config = load_config(path)
        self._path, self._log = path, log
        self.accounts = accounts(config.http.users, {})
        self.stopping = self.reload_wanted = False
        self._ticked_at = time.monotonic()
        self._changing = threading.Lock()
        self._lines = Lines(config, log, Now.read())
        self._journal, self._announcer = self._lines.journal, self._lines.announcer
        self._connections = 0
        self._submitted: deque[operator_commands.Submitted] = deque()
        names = Names(config.name, config.prefix)
        self._link = Link(config.broker, names, config.state_dir, log, self._receive, self._greet)
        self._route()

    @property
    def config(self) -> Config:
        """The settings in force."""
        return self._lines.config

    def run(self) -> None:
        """Serve until `stopping` is set."""
        systemd = Systemd()
        self._journal.start()
        # Not tied to the broker: the daemon is meant to start before it.
        systemd.notify("READY=1")
        try:
            while not self.stopping:
                gathering = self._journal.hand_over()
                tick_at = self._ticked_at + (GATHERING_TICK_SECONDS if gathering else TICK_SECONDS)
                # While readings are gathered, the tick follows one of them and needs no wake of its own.
                wait = gathering or tick_at - time.monotonic()
                self._link.poll(max(min(wait, self._announcer.held_seconds), 0))
                if time.monotonic() >= tick_at:
                    self._tick(Now.read())
                    systemd.notify("WATCHDOG=1")
                if self._submitted:
                    self._answer_submitted()
                self._publish()
            systemd.notify("STOPPING=1")
            self._publish(all_of_them=True)
            self._journal.hurry()
            self._journal.hand_over()
            self._link.close()
        finally:
            saved = self._journal.close()
        if not saved:
            raise UserError(f"stopped with changes that are not stored: {self._journal.problem}")

    def view(self) -> DaemonView:
        """A frozen copy of the present state. It is made on request, so it costs nothing while unwatched."""
        locked = self._changing.acquire(timeout=VIEW_WAIT_SECONDS)
        try:
            tick_age = time.monotonic() - self._ticked_at
            alive = tick_age < STALLED_SECONDS
            return DaemonView(
                name=self.config.name,
                http=self.config.http,
                state_dir=self.config.state_dir,
                made_at=time.time(),
                alive=alive,
                tick_age=tick_age,
                problems=tuple(self._problems(alive)),
                unpublished=len(self._announcer.unpublished),
                broker=BrokerView.of(self._link),
                journal=JournalView.of(self._journal),
                lines={
                    name: LineView.of(line, self._lines.slots[name], self._link.sessions[name])
                    for name, line in self._lines.running.items()
                },
            )
        finally:
            if locked:
                self._changing.release()

    def command(self, line: str, payload: bytes) -> Event | None:
        """Take a message as if it had come on the line's command topic. Gives the answer, if one came."""
        return operator_commands.submit(self._submitted, line, payload, COMMAND_WAIT_SECONDS)

    def _problems(self, alive: bool) -> list[str]:
        found = self._link.problems()
        if not alive:
            found.append("the scoring loop has stalled")
        if problem := self._journal.problem:
            found.append(problem)
        running = self._lines.running
        return found + [f"line {name} has no model" for name, line in running.items() if not line.model]

    def _receive(self, messages: list[Arrival]) -> None:
        now, link = Now.read(), self._link
        with self._changing:
            if self._connections != link.connections:
                self._connections = link.connections
                self._journal.expect_redelivery()
                # A lost session must be on record before the readings that follow the loss.
                self._lines.note_delivery(link.take_notices(), now)
            replies = self._lines.answer(messages, now)
        for outgoing in replies:
            link.send(outgoing)

    def _answer_submitted(self) -> None:
        try:
            command = self._submitted.popleft()
        except IndexError:  # its sender has given up
            return
        if line := self._lines.running.get(command.line):
            with self._changing:
                command.answer = self._lines.obey(line, command.payload, Now.read())
            command.held = self._journal.hold()
        command.taken.set()

    def _tick(self, now: Now) -> None:
        self._ticked_at = now.steady
        self._journal.record()
        if self.reload_wanted:
            self.reload_wanted = False
            with suppress(UserError):  # the lines' events have it
                self._reload(now)
        requests.serve(self.config.state_dir, lambda request: self._serve(request, now))
        with self._changing:
            self._lines.note_delivery(self._link.take_notices(), now)
            for outgoing in self._lines.tick(self._link.sessions, now):
                self._link.send(outgoing)
            self._lines.refresh_models(now)
        self._link.tick(now.steady)

    def _serve(self, request: requests.Request, now: Now) -> str:
        if isinstance(request, requests.Reload):
            return self._reload(now)
        with self._changing:
            return self._lines.change_model(request, now)

    def _reload(self, now: Now) -> str:
        """Take the whole file or none of it."""
        old, lines = self.config, self._lines
        try:
            config = reloading.read_again(self._path, old)
            slots = reloading.slots_for(config, old, lines.slots, lines.cache)
        except UserError as error:
            message = f"The new configuration was refused, and the old one stays: {error}."
            with self._changing:
                lines.report_to_all(Event(type="configuration", change="refused", message=message), now)
            raise UserError(message) from error
        message = reloading.describe_changes(old, config)
        self._log.info("reloaded", message=message)
        if old.lines.keys() - config.lines.keys():
            # A line that takes over a topic would judge its unacknowledged readings again.
            self._journal.hand_over()
            self._link.finish()
        with self._changing:
            self.accounts = accounts(config.http.users, self.accounts)
            lines.reconfigure(config, slots, message, now)
            self._route()
        return message

    def _route(self) -> None:
        """Point the link at the configuration's lines, and away from those that it no longer has."""
        config = self.config
        routes = {
            name: Route(line.filters, config.topic(name, "command"), line.most_bytes)
            for name, line in config.lines.items()
        }
        self._link.use_lines(routes)
        self._link.watch(self._lines.left_behind)

    def _publish(self, all_of_them: bool = False) -> None:
        """Pass on what the journal has to tell, and send the events that it has stored."""
        if self._journal.has_news:
            with self._changing:
                self._lines.hear_journal(Now.read())
            self._link.watch(self._lines.left_behind)
        if ready := list(self._announcer.ready(all_of_them)):
            for outgoing in ready:
                self._link.send(outgoing)
            self._link.poll(0)

    def _greet(self) -> None:
        self._announcer.greet(self._lines.running.values())
        for outgoing in self._announcer.ready():
            self._link.send(outgoing)
