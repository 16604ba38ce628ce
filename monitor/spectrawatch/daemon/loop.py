"""The daemon's one loop, which joins the broker, the lines and the journal."""

import threading
import time
from collections import defaultdict
from functools import partial
from itertools import cycle, islice

import msgspec

from spectrawatch.alarms.states import UNACKNOWLEDGED
from spectrawatch.base.clock import Now
from spectrawatch.base.log import Log
from spectrawatch.config.schema import Config
from spectrawatch.daemon import operator_commands
from spectrawatch.daemon.model_slots import ModelCache, open_slots
from spectrawatch.daemon.systemd import Systemd
from spectrawatch.daemon.view import BrokerView, DaemonView, JournalView, LineView
from spectrawatch.errors import UserError
from spectrawatch.events import KINDS, Event, Kind
from spectrawatch.journal.writer import MOST_WAITING, Journal
from spectrawatch.line.judge import RECENT_EVENTS, Line, LineState
from spectrawatch.line.outcome import Outcome
from spectrawatch.model.verdict import NO_SAMPLE
from spectrawatch.mqtt.line_session import RISKS
from spectrawatch.mqtt.link import Link
from spectrawatch.mqtt.names import Names
from spectrawatch.mqtt.outbox import Outgoing
from spectrawatch.mqtt.session import Route
from spectrawatch.mqtt.wire import Arrival

TICK_SECONDS = 0.5
# Chart levels are stored and the journal is pruned this often; events and lots are stored at once.
SAVE_SECONDS = 2.0
MODELS_A_TICK = 10
STALLED_SECONDS = 30.0
# A view waits this long for the loop to finish a batch. A slower loop is stuck and changes nothing.
VIEW_WAIT_SECONDS = 1.0
WARNINGS = {"raised", "refused", "topic_changed", *RISKS}


class Daemon:
    """Runs the lines of one configuration on one thread. Other threads may only call `view`."""

    def __init__(self, config: Config, log: Log) -> None:
        self.config, self._log = config, log
        self.stopping = False
        self._ticked_at = self._saved_at = time.monotonic()
        self._changing = threading.Lock()
        cache = ModelCache()
        slots = self._slots = {name: open_slots(settings, cache) for name, settings in config.lines.items()}
        # One bad line never stops another, but with no model at all there is nothing to run.
        if not any(roles["live"].model for roles in slots.values()):
            raise UserError(
                "; ".join(f"line {name}: {roles['live'].problem}" for name, roles in slots.items())
            )
        self.journal = Journal(config.state_dir, config.journal, log)
        self.unpublished = {event.id: event for event in self.journal.unpublished()}
        self._news: list[Outgoing] = []
        stored = self.journal.states()
        self.lines: dict[str, Line] = {}
        now = Now.read()
        for name, settings in config.lines.items():
            state = msgspec.json.decode(stored.get(name, "{}"), type=LineState)
            events = self.journal.latest(name, RECENT_EVENTS)
            line = self.lines[name] = Line(name, config.name, settings, state, now, events)
            for role, slot in slots[name].items():
                self._keep(line, line.use_model(role, slot.model, slot.problem, now), now)
        self._commanded = {config.topic(name, "command"): line for name, line in self.lines.items()}
        self._in_turn = cycle(self.lines.values())
        retired = [name for name in stored if name not in config.lines]
        self._left_behind = {self._alarm_topic(name, kind) for name in retired for kind in KINDS}
        names = Names(config.name, config.prefix)
        self.link = Link(config.broker, names, config.state_dir, log, self._receive, self._greet)
        self.link.use_lines(_routes(config))
        self.link.watch(self._left_behind)

    def run(self) -> None:
        """Serve until `stopping` is set."""
        systemd = Systemd()
        self._store_and_publish()
        # Not tied to the broker: the daemon is meant to start before it.
        systemd.notify("READY=1")
        try:
            while not self.stopping:
                self.link.poll(max(self._ticked_at + TICK_SECONDS - time.monotonic(), 0))
                if time.monotonic() - self._ticked_at >= TICK_SECONDS:
                    self._tick(Now.read())
                    systemd.notify("WATCHDOG=1")
            systemd.notify("STOPPING=1")
            self.link.close()
        finally:
            self.journal.close()

    def view(self) -> DaemonView:
        """A frozen copy of the present state. It is made on request, so it costs nothing while unwatched."""
        locked = self._changing.acquire(timeout=VIEW_WAIT_SECONDS)
        try:
            alive = time.monotonic() - self._ticked_at < STALLED_SECONDS
            return DaemonView(
                name=self.config.name,
                made_at=time.time(),
                alive=alive,
                problems=tuple(self._problems(alive)),
                unpublished=len(self.unpublished),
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

    def _problems(self, alive: bool) -> list[str]:
        found = self.link.refusals.problems()
        if not self.link.subscribed:
            found.append(f"not connected and subscribed to {self.config.broker.url}")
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
                payloads = [messages[place].payload for place in places]
                outcome = line.judge(payloads, now, queued=messages[places[-1]].late)
                topic = self.config.topic(line.name, "verdict")
                for place, reply in zip(places, outcome.replies, strict=True):
                    replies[place].topic, replies[place].payload = topic, reply
                self._keep(line, outcome, now)
                line.counters.latency.observe(time.monotonic() - messages[places[0]].time, len(places))

        with self._changing:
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
        for outgoing in replies:
            self.link.send(outgoing)
        self._store_and_publish()

    def _tick(self, now: Now) -> None:
        self._ticked_at = now.steady
        with self._changing:
            for name, change, message in self.link.take_notices():
                if line := self.lines.get(name):
                    self._keep(
                        line, line.report(Event(type="delivery", change=change, message=message), now), now
                    )
            for line in self.lines.values():
                session = self.link.sessions[line.name]
                self._keep(line, line.tick(now, session.backlog.heard_until, session.connected), now)
            for line in islice(self._in_turn, min(MODELS_A_TICK, len(self.lines))):
                for role, slot in self._slots[line.name].items():
                    if slot.refresh():
                        self._keep(line, line.use_model(role, slot.model, slot.problem, now), now)
        self._store_and_publish()
        if now.steady - self._saved_at >= SAVE_SECONDS:
            self._saved_at = now.steady
            self.journal.prune(now.wall)
            self.journal.commit()
        self.link.tick(now.steady)

    def _store_and_publish(self) -> None:
        """Nothing leaves before the link's next write, so all of it is stored first."""
        self.journal.commit_urgent()
        for outgoing in self._news:
            self.link.send(outgoing)
        self._news.clear()

    def _keep(self, line: Line, outcome: Outcome, now: Now) -> None:
        """Give an outcome to the journal and the log, and queue its events for the broker."""
        name = line.name
        if outcome.judged or outcome.events:
            self.journal.keep_state(name, line.state)
        for fault in outcome.faults:
            self._log.throttled("error", fault.message, name, line=name, exc_info=fault.error)
        for judged in outcome.judged:
            verdict = judged.verdict
            if verdict.lot:
                lot = self.journal.lot(name, verdict.lot, verdict.model or "", now.wall)
                setattr(lot, verdict.verdict, getattr(lot, verdict.verdict) + 1)
                lot.worst_ratio = max(lot.worst_ratio, verdict.ratio or 0)
            if verdict.reason and verdict.reason != NO_SAMPLE:
                about = {"line": name, "id": verdict.id, "reason": verdict.reason, "detail": verdict.detail}
                self._log.throttled("warning", "invalid reading", f"{name} {verdict.reason}", **about)
        for event, spectra in outcome.events:
            if event.lot and event.change == "raised" and event.state == UNACKNOWLEDGED:
                self.journal.lot(name, event.lot, event.model or "", now.wall).alarms += 1
            self.journal.add(event, spectra, now.wall)
            self._announce(line, event)

    def _announce(self, line: Line, event: Event) -> None:
        level = "warning" if event.change in WARNINGS else "info"
        about = {"line": line.name, "kind": event.kind, "by": event.by, "message": event.message}
        what, about = f"{event.type} {event.change}", {name: value for name, value in about.items() if value}
        if event.type == "command" and event.change != "obeyed":
            self._log.throttled(level, what, line.name, **about)
        else:
            self._log.write(level, what, **about)
        self.unpublished[event.id] = event
        if len(self.unpublished) > MOST_WAITING:
            del self.unpublished[next(iter(self.unpublished))]
        if event.type == "alarm" and event.kind:
            self._news.append(self._alarm_message(line, event.kind))
        self._news.append(self._event_message(event))

    def _greet(self) -> None:
        self._news += [self._event_message(event) for event in self.unpublished.values()]
        self._news += [self._alarm_message(line, kind) for line in self.lines.values() for kind in KINDS]
        self._store_and_publish()

    def _alarm_message(self, line: Line, kind: Kind) -> Outgoing:
        state = {"daemon": self.config.name, "line": line.name, "kind": kind}
        payload = msgspec.json.encode(state | line.alarms.alarms[kind].describe())
        return Outgoing(self._alarm_topic(line.name, kind), payload, retain=True)

    def _alarm_topic(self, line: str, kind: Kind) -> str:
        return self.config.topic(line, f"alarm/{kind}")

    def _withdraw_if_ours(self, message: Arrival) -> None:
        """The alarm of a line that is no longer ours would look current, unless another daemon has it now."""
        ours = msgspec.json.encode({"daemon": self.config.name})[:-1]
        if message.retained and message.topic in self._left_behind and message.payload.startswith(ours):
            self._news.append(Outgoing(message.topic, retain=True))

    def _event_message(self, event: Event) -> Outgoing:
        topic = self.config.topic(event.line, "event")
        return Outgoing(topic, msgspec.json.encode(event), on_delivery=partial(self._delivered, event.id))

    def _delivered(self, event_id: str) -> None:
        self.unpublished.pop(event_id, None)
        self.journal.mark_published(event_id)


def _routes(config: Config) -> dict[str, Route]:
    return {
        name: Route((line.topic,), config.topic(name, "command"), int(line.max_megabytes * 1e6))
        for name, line in config.lines.items()
    }
