"""The daemon's one loop, which joins the broker, the lines and the journal."""

import time
from collections import defaultdict
from functools import partial
from itertools import cycle, islice

import msgspec

from spectrawatch.base.clock import Now
from spectrawatch.base.log import Log
from spectrawatch.config.schema import Config
from spectrawatch.daemon import operator_commands
from spectrawatch.daemon.model_slots import Shelf, open_slots
from spectrawatch.daemon.systemd import Systemd
from spectrawatch.errors import UserError
from spectrawatch.events import KINDS, Event, Kind
from spectrawatch.journal.writer import MOST_WAITING, Journal
from spectrawatch.line.judge import Line, LineState
from spectrawatch.mqtt.link import Arrival, Link
from spectrawatch.mqtt.outbox import Parcel

TICK_SECONDS = 0.5
# Chart levels are stored and the journal is pruned this often; events and lots are stored at once.
SAVE_SECONDS = 2.0
MODELS_A_TICK = 10
STALLED_SECONDS = 30.0


class Daemon:
    def __init__(self, config: Config, log: Log) -> None:
        self.config, self._log = config, log
        self.stopping = False
        self._ticked_at = self._saved_at = time.monotonic()
        shelf = Shelf()
        slots = {name: open_slots(settings, shelf) for name, settings in config.lines.items()}
        # One bad line never stops another, but with no model at all there is nothing to run.
        if not any(roles["live"].model for roles in slots.values()):
            raise UserError(
                "; ".join(f"line {name}: {roles['live'].problem}" for name, roles in slots.items())
            )
        self.journal = Journal(config.state_dir, config.journal, log)
        self.unpublished = {event.id: event for event in self.journal.unpublished()}
        self._news: list[Parcel] = []
        stored = self.journal.states()
        self.lines: dict[str, Line] = {}
        for name in config.lines:
            state = msgspec.json.decode(stored.get(name, "{}"), type=LineState)
            self.lines[name] = Line(name, config, slots[name], state, self.journal, log, self._announce)
        self._readers = {line.settings.topic: line for line in self.lines.values()}
        self._commanded = {config.topic(name, "command"): line for name, line in self.lines.items()}
        self._in_turn = cycle(self.lines.values())
        retired = [name for name in stored if name not in config.lines]
        self._left_behind = {self._alarm_topic(name, kind) for name in retired for kind in KINDS}
        topics = [*self._readers, *self._commanded]
        self.link = Link(config, topics, self._left_behind, log, self._receive, self._greet)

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

    @property
    def alive(self) -> bool:
        return time.monotonic() - self._ticked_at < STALLED_SECONDS

    def problems(self) -> list[str]:
        """Why the daemon is not ready. Any thread may ask."""
        found = self.link.refusals.problems()
        if not self.link.subscribed:
            found.append(f"not connected and subscribed to {self.config.broker.url}")
        if not self.alive:
            found.append("the scoring loop has stalled")
        if problem := self.journal.problem:
            found.append(problem)
        return found + [f"line {name} has no model" for name, line in self.lines.items() if not line.model]

    def _receive(self, messages: list[Arrival]) -> None:
        now = Now.read()
        parcels = [Parcel("", answers=message.packet) for message in messages]
        waiting: dict[Line, list[int]] = defaultdict(list)

        def score(line: Line) -> None:
            if places := waiting.pop(line, None):
                verdicts = line.take([messages[place].payload for place in places], now)
                for place, verdict in zip(places, verdicts, strict=True):
                    parcels[place].topic, parcels[place].payload = line.verdict_topic, verdict
                line.tally.latency.observe(time.monotonic() - messages[places[0]].time, len(places))

        for place, message in enumerate(messages):
            if message.retained:  # replayed on subscribing, so it is old
                self._withdraw_if_ours(message)
            elif line := self._readers.get(message.topic):
                waiting[line].append(place)
            elif line := self._commanded.get(message.topic):
                score(line)  # a command applies only to the readings after it
                operator_commands.answer(line, message.payload, self.journal, now)
        for line in list(waiting):
            score(line)
        for parcel in parcels:
            self.link.send(parcel)
        self._store_and_publish()

    def _tick(self, now: Now) -> None:
        self._ticked_at = now.steady
        for line in self.lines.values():
            line.panel.tick(now, self.link.queue.heard_until, self.link.connected)
        for line in islice(self._in_turn, min(MODELS_A_TICK, len(self.lines))):
            line.refresh_models()
        self._store_and_publish()
        if now.steady - self._saved_at >= SAVE_SECONDS:
            self._saved_at = now.steady
            self.journal.prune(now.wall)
            self.journal.commit()
        self.link.tick(now.steady, any(line.panel.silence.due(now.steady) for line in self.lines.values()))

    def _store_and_publish(self) -> None:
        """Nothing leaves before the link's next write, so all of it is stored first."""
        self.journal.commit_urgent()
        for parcel in self._news:
            self.link.send(parcel)
        self._news.clear()

    def _announce(self, line: Line, event: Event) -> None:
        level = "warning" if event.change in ("raised", "refused") else "info"
        about = {"line": line.name, "kind": event.kind, "by": event.by, "message": event.message}
        what, about = f"{event.type} {event.change}", {name: value for name, value in about.items() if value}
        if event.type == "command" and event.change != "obeyed":
            self._log.now_and_then(level, what, line.name, **about)
        else:
            self._log.write(level, what, **about)
        self.unpublished[event.id] = event
        if len(self.unpublished) > MOST_WAITING:
            del self.unpublished[next(iter(self.unpublished))]
        if event.type == "alarm" and event.kind:
            self._news.append(self._alarm_parcel(line, event.kind))
        self._news.append(self._event_parcel(event))

    def _greet(self) -> None:
        self._news += [self._event_parcel(event) for event in self.unpublished.values()]
        self._news += [self._alarm_parcel(line, kind) for line in self.lines.values() for kind in KINDS]
        self._store_and_publish()

    def _alarm_parcel(self, line: Line, kind: Kind) -> Parcel:
        state = {"daemon": self.config.name, "line": line.name, "kind": kind}
        payload = msgspec.json.encode(state | line.panel.alarms[kind].describe())
        return Parcel(self._alarm_topic(line.name, kind), payload, retain=True)

    def _alarm_topic(self, line: str, kind: Kind) -> str:
        return self.config.topic(line, f"alarm/{kind}")

    def _withdraw_if_ours(self, message: Arrival) -> None:
        """The alarm of a line that is no longer ours would look current, unless another daemon has it now."""
        ours = msgspec.json.encode({"daemon": self.config.name})[:-1]
        if message.topic in self._left_behind and message.payload.startswith(ours):
            self._news.append(Parcel(message.topic, retain=True))

    def _event_parcel(self, event: Event) -> Parcel:
        topic = self.config.topic(event.line, "event")
        return Parcel(topic, msgspec.json.encode(event), on_delivery=partial(self._delivered, event.id))

    def _delivered(self, event_id: str) -> None:
        self.unpublished.pop(event_id, None)
        self.journal.mark_published(event_id)
