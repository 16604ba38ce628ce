"""The running lines with their models. Each outcome of a line goes from here to the journal and the log."""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from copy import copy
from itertools import cycle, islice
from pathlib import Path

import msgspec

from spectrawatch.alarms.states import NORMAL
from spectrawatch.base.clock import Now
from spectrawatch.base.log import Log
from spectrawatch.base.topics import matches
from spectrawatch.config.schema import Config
from spectrawatch.daemon import operator_commands, promotion
from spectrawatch.daemon.announcer import Announcer
from spectrawatch.daemon.model_slots import ModelCache, open_slots
from spectrawatch.daemon.outages import Outages
from spectrawatch.daemon.reloading import Slots
from spectrawatch.daemon.requests import Rollback
from spectrawatch.daemon.unsaved import Note
from spectrawatch.errors import UserError
from spectrawatch.events import KINDS, Event
from spectrawatch.journal.repeats import repeat_test
from spectrawatch.journal.stored import Stored, StoredLine
from spectrawatch.journal.writer import Journal
from spectrawatch.line.judge import Line
from spectrawatch.line.outcome import Outcome
from spectrawatch.line.settings import LineSettings
from spectrawatch.line.state import UNSAVED, cast_doubt
from spectrawatch.model.verdict import NO_SAMPLE
from spectrawatch.mqtt.line_session import LineSession
from spectrawatch.mqtt.outbox import Outgoing
from spectrawatch.mqtt.sessions import Notice
from spectrawatch.mqtt.wire import Arrival

MODELS_A_TICK = 20


class Lines:
    """`running` and `slots` have each configured line and its models. Events wait in the `announcer`."""

    def __init__(self, config: Config, log: Log, now: Now) -> None:
        self.config, self._log, self.cache = config, log, ModelCache()
        slots = self.slots = {name: open_slots(config, name, self.cache) for name in config.lines}
        # One bad line never stops another, but with no model at all there is nothing to run.
        if not any(roles["live"].model for roles in slots.values()):
            raise UserError(
                "; ".join(f"line {name}: {roles['live'].problem}" for name, roles in slots.items())
            )
        self.journal = Journal(config.state_dir, config.name, log)
        self.journal.configure(config.journal, config.history, len(config.lines))
        self.announcer = Announcer(config, self.journal, log)
        self.running: dict[str, Line] = {}
        self.left_behind: set[str] = set()
        """The retained topics of lines that have left the configuration."""
        self._outages: dict[str, Outages] = {}
        for name in config.lines:
            self._start(name, now, with_daemon=True)
        self._settle(now)

    def answer(self, messages: list[Arrival], now: Now) -> list[Outgoing]:
        """Judge the readings and obey the commands. Gives what acknowledges each message, in order."""
        replies = [Outgoing("", acknowledges=message.packet) for message in messages]
        waiting: dict[Line, list[int]] = defaultdict(list)

        def score(line: Line) -> None:
            if places := waiting.pop(line, None):
                self._report(line, self._outages[line.name].follow(True, now), now)
                payloads = [messages[place].payload for place in places]
                topics = [messages[place].topic for place in places]
                first, last = messages[places[0]], messages[places[-1]]
                outcome = line.judge(payloads, now, last.late, topics, first.resent)
                topic = self.config.topic(line.name, "verdict")
                for place, reply in zip(places, outcome.replies, strict=True):
                    if reply:
                        replies[place].topic, replies[place].payload = topic, reply
                self._keep(line, outcome, now)
                line.counters.latency.observe(time.monotonic() - first.time, len(places))

        for place, message in enumerate(messages):
            if not message.line:  # a probe, or a retained message that was replayed
                self._hear_retained(message, now)
            elif line := self._commanded.get(message.topic):
                score(line)  # a command applies only to the readings after it
                self.obey(line, message.payload, now)
            elif line := self.running.get(message.line):
                waiting[line].append(place)
        for line in list(waiting):
            score(line)
        if not all(message.may_wait for message in messages):
            self.journal.hurry()
        hold = self.journal.hold()
        for outgoing in replies:
            outgoing.hold = hold
        return replies

    def obey(self, line: Line, payload: bytes, now: Now) -> Event:
        """Take an operator's command, and give its answer."""
        self.journal.record()
        self._keep(line, outcome := operator_commands.answer(line, payload, self.journal, now), now)
        return outcome.events[-1][0]

    def note_delivery(self, notices: Iterable[Notice], now: Now) -> None:
        """Make an event of each notice, also if its line has left the configuration."""
        for name, change, message in notices:
            if line := self.running.get(name):
                # A notice comes over a connection, and a lost session's gap is the outage that this ends.
                self._report(line, self._outages[name].follow(True, now), now)
            else:
                line = self._removed_line(name, now)
            self._report(line, Event(type="delivery", change=change, message=message), now)

    def report_to_all(self, event: Event, now: Now) -> None:
        """Give each line a copy of an event."""
        for line in self.running.values():
            self._report(line, copy(event), now)

    def tick(self, sessions: Mapping[str, LineSession], now: Now) -> Iterator[Outgoing]:
        """Let time pass, and yield the requests that are due to the senders."""
        for line in self.running.values():
            session = sessions[line.name]
            self._report(line, self._outages[line.name].follow(session.connected, now), now)
            self._keep(line, line.tick(now, session.backlog.heard_until, session.connected), now)
            # The answer to a request would be missed without the subscription.
            if session.subscribed and (request := line.request(now)):
                yield Outgoing(*request, confirmed=False)

    def refresh_models(self, now: Now) -> None:
        """Look at the model files of the next few lines."""
        for line in islice(self._in_turn, min(MODELS_A_TICK, len(self.running))):
            for role, slot in self.slots[line.name].items():
                if slot.refresh():
                    self._keep(line, line.use_model(role, slot.model, slot.problem, now), now)
            self._store_model(line.name)

    def change_model(self, request: Rollback, now: Now) -> str:
        """Promote or roll back, and say what was done. On a UserError nothing has changed."""
        self.config.line(request.line)
        line, slot = self.running[request.line], self.slots[request.line]["live"]
        event = promotion.change_model(slot, request, line.state.product)
        self._keep(line, line.use_model("live", slot.model, None, now, event), now)
        return event.message

    def reconfigure(self, config: Config, slots: Slots, message: str, now: Now) -> None:
        """Go on with a new configuration. Lines whose settings are the same go on undisturbed."""
        old, self.config, self.announcer.config, self.slots = self.config, config, config, slots
        self.journal.configure(config.journal, config.history, len(config.lines))
        for name, settings in config.lines.items():
            if name not in self.running:
                self._start(name, now, with_daemon=False)
                self.announcer.states([self.running[name]])
            elif settings != old.lines[name]:
                self.running[name].configure(settings, now)
                self._use_models(self.running[name], now)
                self.announcer.states([self.running[name]], [])
            else:
                continue
            self._report(
                self.running[name], Event(type="configuration", change="reloaded", message=message), now
            )
        self.running = {name: self.running[name] for name in config.lines}
        self._settle(now)

    def hear_journal(self, now: Now) -> None:
        """Pass on what has happened on the journal's thread."""
        self.journal.record()
        for news in self.journal.news():
            if isinstance(news, Stored):
                self.announcer.publish(news.unpublished)
                for name, line in self.running.items():
                    self._keep(line, line.restore(news.line_state(name), now), now)
                self.announcer.states(self.running.values())
                self._settle(now)
            elif not news.line:
                self.report_to_all(news, now)
            else:
                owner = self.running.get(news.line) or self._removed_line(news.line, now)
                owner.note(news)
                self.announcer.announce(owner, news)

    def _start(self, name: str, now: Now, with_daemon: bool) -> None:
        """Make a line from its stored state, and give it its models."""
        came_before = repeat_test(self.journal.stored.lines.get(name, StoredLine()).rows)
        state, doubt = self.journal.line_state(name, now)
        events = self.journal.stored.lines[name].events
        outages = self._outages[name] = Outages(name, self.journal, now)
        outage = outages.of_daemon(now) if with_daemon else None
        line = Line(name, self.config.name, self.config.lines[name], state, now, events, came_before)
        self.running[name] = line
        self._use_models(line, now)
        self._report(line, outage, now)
        self._report(line, doubt, now)

    def _store_model(self, line: str) -> None:
        try:
            if not self.journal.problem:  # or the disk is known to be failing
                self.slots[line]["live"].keep()
        except OSError as error:
            self._log.throttled("warning", "model not kept", line, cause=str(error))

    def _use_models(self, line: Line, now: Now) -> None:
        self._store_model(line.name)
        for role, slot in self.slots[line.name].items():
            self._keep(line, line.use_model(role, slot.model, slot.problem, now), now)

    def _settle(self, now: Now) -> None:
        """Follow a change in which lines there are. Alarms and lots of those that have gone are ended."""
        self._commanded = {self.config.topic(name, "command"): line for name, line in self.running.items()}
        self._in_turn = cycle(self.running.values())
        self.left_behind = set()
        for name in [name for name in self.journal.stored.lines if name not in self.running]:
            state = self.journal.stored.line_state(name)
            if state.running_lot or any(alarm.state != NORMAL for alarm in state.alarms.alarms.values()):
                line = self._removed_line(name, now)
                self._keep(line, line.retire(now), now)
            self.left_behind |= {self.announcer.alarm_topic(name, kind) for kind in KINDS}
            if state.blend:
                self.left_behind.add(self.announcer.end_point_topic(name))

    def _removed_line(self, name: str, now: Now) -> Line:
        """Its settings have gone from the file, and its last events need none."""
        state, _ = self.journal.line_state(name, now)
        unused = LineSettings(topic=name, model=Path(), product=state.product_setting)
        return Line(name, self.config.name, unused, state, now)

    def _hear_retained(self, message: Arrival, now: Now) -> None:
        if not message.retained:
            return
        # The alarm of a line that is no longer ours would look current, unless another daemon has it now.
        ours, unsaved = msgspec.json.encode({"daemon": self.config.name})[:-1], self.announcer.unsaved
        if message.topic in self.left_behind and message.payload.startswith(ours):
            self.announcer.withdraw(message.topic)
        elif matches(unsaved.topic, message.topic) and (note := unsaved.hear(message.payload)):
            self._take_back(note, now)

    def _take_back(self, note: Note, now: Now) -> None:
        """Store the events that the last run could not, and doubt what they may have changed."""
        self.journal.note_unstored()
        for name, line in self.running.items():
            known = {event.id for event in line.events}
            lost = [event for event in note.events if event.line == name and event.id not in known]
            line.events += lost
            self._keep(line, Outcome(events=[(event, None) for event in lost]), now)
            if name in note.changed:
                self._report(line, cast_doubt(line.state, UNSAVED, now.wall), now)
                self.announcer.states([line])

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
            self.announcer.announce(line, event)
