"""The daemon's one loop, which joins the broker, the lines and the journal."""

import threading
import time
from collections import defaultdict, deque
from contextlib import suppress
from copy import copy
from itertools import cycle, islice
from pathlib import Path

import msgspec

from spectrawatch.alarms.states import NORMAL
from spectrawatch.base.clock import Now
from spectrawatch.base.log import Log
from spectrawatch.config.loading import load_config
from spectrawatch.config.schema import Config
from spectrawatch.daemon import operator_commands, promotion, reloading, requests
from spectrawatch.daemon.announcer import Announcer
from spectrawatch.daemon.model_slots import ModelCache, open_slots
from spectrawatch.daemon.outages import Outages
from spectrawatch.daemon.systemd import Systemd
from spectrawatch.daemon.view import BrokerView, DaemonView, JournalView, LineView
from spectrawatch.errors import UserError
from spectrawatch.events import KINDS, Event
from spectrawatch.journal.stored import Stored
from spectrawatch.journal.writer import Journal
from spectrawatch.line.judge import Line
from spectrawatch.line.outcome import Outcome
from spectrawatch.line.settings import LineSettings
from spectrawatch.model.verdict import NO_SAMPLE
from spectrawatch.mqtt.link import HOLD_SECONDS, Link
from spectrawatch.mqtt.names import Names
from spectrawatch.mqtt.outbox import Outgoing
from spectrawatch.mqtt.session import Route
from spectrawatch.mqtt.wire import Arrival

TICK_SECONDS = 0.5
MODELS_A_TICK = 10
STALLED_SECONDS = 30.0
# A view waits this long for the loop to finish a batch. A slower loop is stuck and changes nothing.
VIEW_WAIT_SECONDS = 1.0
COMMAND_WAIT_SECONDS = 5.0


class Daemon:
    """Runs the lines of the configuration at `path` on one thread.

    Other threads may only call `view` and `command`. Signal handlers may set `stopping` and `reload_wanted`.
    """

    def __init__(self, path: Path, log: Log) -> None:
        self.config = config = load_config(path)
        self._path, self._log = path, log
        self.stopping = self.reload_wanted = False
        self._ticked_at = time.monotonic()
        self._changing = threading.Lock()
        cache = self._cache = ModelCache()
        slots = self._slots = {name: open_slots(config, name, cache) for name in config.lines}
        # One bad line never stops another, but with no model at all there is nothing to run.
        if not any(roles["live"].model for roles in slots.values()):
            raise UserError(
                "; ".join(f"line {name}: {roles['live'].problem}" for name, roles in slots.items())
            )
        self.journal = Journal(config.state_dir, config.name, log)
        self.journal.configure(config.journal, config.history, len(config.lines))
        self._announcer = Announcer(config, self.journal, log)
        self.lines: dict[str, Line] = {}
        self._outages: dict[str, Outages] = {}
        self._connections = 0
        self._submitted: deque[operator_commands.Submitted] = deque()
        for name in config.lines:
            self._start_line(name, Now.read(), with_daemon=True)
        names = Names(config.name, config.prefix)
        self.link = Link(config.broker, names, config.state_dir, log, self._receive, self._greet)
        self._route(Now.read())

    def run(self) -> None:
        """Serve until `stopping` is set."""
        systemd = Systemd()
        self.journal.start()
        # Not tied to the broker: the daemon is meant to start before it.
        systemd.notify("READY=1")
        try:
            while not self.stopping:
                wait = HOLD_SECONDS if self._announcer.waiting else TICK_SECONDS
                self.link.poll(max(min(self._ticked_at + TICK_SECONDS - time.monotonic(), wait), 0))
                if time.monotonic() - self._ticked_at >= TICK_SECONDS:
                    self._tick(Now.read())
                    systemd.notify("WATCHDOG=1")
                if self._submitted:
                    self._answer_submitted()
                self._publish()
            systemd.notify("STOPPING=1")
            self._publish(all_of_them=True)
            self.link.close()
        finally:
            saved = self.journal.close()
        if not saved:
            raise UserError(f"stopped with changes that are not stored: {self.journal.problem}")

    def view(self) -> DaemonView:
        """A frozen copy of the present state. It is made on request, so it costs nothing while unwatched."""
        locked = self._changing.acquire(timeout=VIEW_WAIT_SECONDS)
        try:
            alive = time.monotonic() - self._ticked_at < STALLED_SECONDS
            return DaemonView(
                name=self.config.name,
                http=self.config.http,
                state_dir=self.config.state_dir,
                made_at=time.time(),
                alive=alive,
                problems=tuple(self._problems(alive)),
                unpublished=len(self._announcer.unpublished),
                broker=BrokerView.of(self.link),
                journal=JournalView.of(self.journal),
                lines={
                    name: LineView.of(line, self._slots[name], self.link.sessions[name])
                    for name, line in self.lines.items()
                },
            )
        finally:
            if locked:
                self._changing.release()

    def command(self, line: str, payload: bytes) -> Event | None:
        """Take a message as if it had come on the line's command topic. Gives the answer, if one came."""
        return operator_commands.submit(self._submitted, line, payload, COMMAND_WAIT_SECONDS)

    def _answer_submitted(self) -> None:
        try:
            command = self._submitted.popleft()
        except IndexError:  # its sender has given up
            return
        if line := self.lines.get(command.line):
            with self._changing:
                outcome = operator_commands.answer(line, command.payload, self.journal, now := Now.read())
                self._keep(line, outcome, now)
            command.answer, command.held = outcome.events[-1][0], self.journal.hold()
        command.taken.set()

    def _problems(self, alive: bool) -> list[str]:
        found = self.link.problems()
        if not alive:
            found.append("the scoring loop has stalled")
        if problem := self.journal.problem:
            found.append(problem)
        return found + [f"line {name} has no model" for name, line in self.lines.items() if not line.model]

    def _receive(self, messages: list[Arrival]) -> None:
        now = Now.read()
        replies = [Outgoing("", acknowledges=message.packet) for message in messages]
        waiting: dict[Line, list[int]] = defaultdict(list)

        def score(line: Line) -> None:
            if places := waiting.pop(line, None):
                self._report(line, self._outages[line.name].follow(True, now), now)
                payloads = [messages[place].payload for place in places]
                topics = [messages[place].topic for place in places]
                outcome = line.judge(payloads, now, messages[places[-1]].late, topics)
                topic = self.config.topic(line.name, "verdict")
                for place, reply in zip(places, outcome.replies, strict=True):
                    if reply:
                        replies[place].topic, replies[place].payload = topic, reply
                self._keep(line, outcome, now)
                line.counters.latency.observe(time.monotonic() - messages[places[0]].time, len(places))

        with self._changing:
            if self._connections != self.link.connections:
                self._connections = self.link.connections
                self.journal.expect_redelivery()
            for place, message in enumerate(messages):
                if not message.line:  # a probe, or a retained message that was replayed
                    self._withdraw_if_ours(message)
                elif line := self._commanded.get(message.topic):
                    score(line)  # a command applies only to the readings after it
                    self._keep(line, operator_commands.answer(line, message.payload, self.journal, now), now)
                elif line := self.lines.get(message.line):
                    waiting[line].append(place)
            for line in list(waiting):
                score(line)
        hold = self.journal.hold()
        for outgoing in replies:
            outgoing.hold = hold
            self.link.send(outgoing)

    def _tick(self, now: Now) -> None:
        self._ticked_at = now.steady
        if self.reload_wanted:
            self.reload_wanted = False
            with suppress(UserError):  # the lines' events have it
                self._reload(now)
        requests.serve(self.config.state_dir, lambda request: self._serve(request, now))
        with self._changing:
            for name, change, message in self.link.take_notices():
                if line := self.lines.get(name):
                    self._report(line, Event(type="delivery", change=change, message=message), now)
            for line in self.lines.values():
                session = self.link.sessions[line.name]
                self._report(line, self._outages[line.name].follow(session.connected, now), now)
                self._keep(line, line.tick(now, session.backlog.heard_until, session.connected), now)
                # The answer to a request would be missed without the subscription.
                if session.subscribed and (request := line.request(now)):
                    self.link.send(Outgoing(*request, confirmed=False))
            for line in islice(self._in_turn, min(MODELS_A_TICK, len(self.lines))):
                for role, slot in self._slots[line.name].items():
                    if slot.refresh():
                        self._keep(line, line.use_model(role, slot.model, slot.problem, now), now)
                    try:
                        if not self.journal.problem:  # or the disk is known to be failing
                            slot.keep()
                    except OSError as error:
                        self._log.throttled("warning", "model not kept", line.name, cause=str(error))
        self.link.tick(now.steady)

    def _serve(self, request: requests.Request, now: Now) -> str:
        if isinstance(request, requests.Reload):
            return self._reload(now)
        self.config.line(request.line)
        line, slot = self.lines[request.line], self._slots[request.line]["live"]
        with self._changing:
            event = promotion.change_model(slot, request, line.state.product)
            self._keep(line, line.use_model("live", slot.model, None, now, event), now)
        return event.message

    def _reload(self, now: Now) -> str:
        """Take the whole file or none of it. Lines whose settings are the same go on undisturbed."""
        old = self.config
        try:
            config = reloading.read_again(self._path, old)
            slots = reloading.slots_for(config, old, self._slots, self._cache)
        except UserError as error:
            message = f"The new configuration was refused, and the old one stays: {error}."
            with self._changing:
                for line in self.lines.values():
                    self._report(line, Event(type="configuration", change="refused", message=message), now)
            raise UserError(message) from error
        message = reloading.describe_changes(old, config)
        self._log.info("reloaded", message=message)
        with self._changing:
            self.config = self._announcer.config = config
            self._slots = slots
            self.journal.configure(config.journal, config.history, len(config.lines))
            for name, settings in config.lines.items():
                if name not in self.lines:
                    self._start_line(name, now, with_daemon=False)
                    self._announcer.states([self.lines[name]])
                elif settings != old.lines[name]:
                    self.lines[name].configure(settings, now)
                    self._use_models(self.lines[name], now)
                    self._announcer.states([self.lines[name]], [])
                else:
                    continue
                event = Event(type="configuration", change="reloaded", message=message)
                self._report(self.lines[name], event, now)
            self.lines = {name: self.lines[name] for name in config.lines}
            self._route(now)
        return message

    def _route(self, now: Now) -> None:
        """Point the link at the configuration's lines, and away from those that it no longer has."""
        self._commanded = {self.config.topic(name, "command"): line for name, line in self.lines.items()}
        self._in_turn = cycle(self.lines.values())
        self.link.use_lines(_routes(self.config))
        self._retire_removed_lines(now)

    def _retire_removed_lines(self, now: Now) -> None:
        removed = [name for name in self.journal.stored.lines if name not in self.lines]
        for name in removed:
            alarms = self.journal.stored.line_state(name).alarms.alarms
            if any(alarm.state != NORMAL for alarm in alarms.values()):
                state, _ = self.journal.line_state(name, now)
                # Its settings have gone from the file, and ending alarms needs none.
                unused = LineSettings(topic=name, model=Path(), product=state.product_setting)
                line = Line(name, self.config.name, unused, state, now)
                self._keep(line, line.retire(now), now)
        self._left_behind = {self._announcer.alarm_topic(name, kind) for name in removed for kind in KINDS}
        blenders = (name for name in removed if self.journal.stored.line_state(name).blend)
        self._left_behind |= set(map(self._announcer.end_point_topic, blenders))
        self.link.watch(self._left_behind)

    def _use_models(self, line: Line, now: Now) -> None:
        for role, slot in self._slots[line.name].items():
            self._keep(line, line.use_model(role, slot.model, slot.problem, now), now)

    def _start_line(self, name: str, now: Now, with_daemon: bool) -> None:
        """Make a line from its stored state, and give it its models."""
        state, doubt = self.journal.line_state(name, now)
        events = self.journal.stored.lines[name].events
        outages = self._outages[name] = Outages(name, self.journal, now)
        outage = outages.of_daemon(now) if with_daemon else None
        line = self.lines[name] = Line(name, self.config.name, self.config.lines[name], state, now, events)
        self._use_models(line, now)
        self._report(line, outage, now)
        self._report(line, doubt, now)

    def _hear_journal(self, now: Now) -> None:
        for news in self.journal.news():
            if isinstance(news, Stored):
                self._announcer.publish(news.unpublished)
                for name, line in self.lines.items():
                    self._keep(line, line.restore(news.line_state(name), now), now)
                self._announcer.states(self.lines.values())
                self._retire_removed_lines(now)
            elif not news.line:
                for line in self.lines.values():
                    self._report(line, copy(news), now)
            elif owner := self.lines.get(news.line):
                owner.note(news)
                self._announcer.announce(owner, news)

    def _publish(self, all_of_them: bool = False) -> None:
        """Pass on what the journal has to tell, and send the events that it has stored."""
        if self.journal.has_news:
            with self._changing:
                self._hear_journal(Now.read())
        if ready := list(self._announcer.ready(all_of_them)):
            for outgoing in ready:
                self.link.send(outgoing)
            self.link.poll(0)

    def _report(self, line: Line, event: Event | None, now: Now) -> None:
        if event:
            self._keep(line, line.report(event, now), now)

    def _keep(self, line: Line, outcome: Outcome, now: Now) -> None:
        """Give an outcome to the journal and the log, and queue its events for the broker."""
        name = line.name
        self.journal.keep(line, outcome, now)
        for fault in outcome.faults:
            self._log.throttled("error", fault.message, name, line=name, exc_info=fault.error)
        for judged in outcome.judged:
            verdict = judged.verdict
            if verdict.reason and verdict.reason != NO_SAMPLE:
                about = {"line": name, "id": verdict.id, "reason": verdict.reason, "detail": verdict.detail}
                self._log.throttled("warning", "invalid reading", f"{name} {verdict.reason}", **about)
        for event, _ in outcome.events:
            self._announcer.announce(line, event)

    def _greet(self) -> None:
        self._announcer.greet(self.lines.values())
        for outgoing in self._announcer.ready():
            self.link.send(outgoing)

    def _withdraw_if_ours(self, message: Arrival) -> None:
        """The alarm of a line that is no longer ours would look current, unless another daemon has it now."""
        ours = msgspec.json.encode({"daemon": self.config.name})[:-1]
        if message.retained and message.topic in self._left_behind and message.payload.startswith(ours):
            self._announcer.withdraw(message.topic)


def _routes(config: Config) -> dict[str, Route]:
    return {
        name: Route(line.filters, config.topic(name, "command"), int(line.max_megabytes * 1e6))
        for name, line in config.lines.items()
    }
