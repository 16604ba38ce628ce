"""One production line: payloads, commands and models in, an `Outcome` out."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from itertools import repeat

import msgspec

from spectrawatch.alarms.line_alarms import LineAlarms
from spectrawatch.alarms.trend_rule import DRIFT_MESSAGE
from spectrawatch.base.clock import Now, iso, spoken
from spectrawatch.batches.clock import BatchClock
from spectrawatch.batches.end_point import BlendState
from spectrawatch.errors import UserError
from spectrawatch.events import AlarmSpectra, Command, Event
from spectrawatch.line.batches import Blend, give_ages, note_interruption
from spectrawatch.line.copies import Copies
from spectrawatch.line.counters import Counters
from spectrawatch.line.model_changes import note_model
from spectrawatch.line.outcome import Fault, Judged, Outcome
from spectrawatch.line.scoring import Scored, score
from spectrawatch.line.settings import LineSettings
from spectrawatch.line.state import LineState, restore
from spectrawatch.line.stream import Stream
from spectrawatch.lots.blame import blamed_lot
from spectrawatch.lots.rows import BLENDING, DATA, NEW_RUN, chart_flags
from spectrawatch.model import Model
from spectrawatch.model.bundle import short_digest
from spectrawatch.model.verdict import Verdict, invalid
from spectrawatch.readings.decoder import Decoder
from spectrawatch.readings.reading import Reading

RECENT_EVENTS = 20

_encode = msgspec.json.Encoder().encode


class Line:
    """Scores a line's readings and follows its alarms. It changes `state` in place, and does no I/O.

    `daemon` is the name that its events carry, and `events` are its latest stored ones. `came_before`
    tells its latest stored readings.
    """

    def __init__(
        self,
        name: str,
        daemon: str,
        settings: LineSettings,
        state: LineState,
        now: Now,
        events: Iterable[Event] = (),
        came_before: Callable[[Judged], bool] | None = None,
    ) -> None:
        self.name, self.state = name, state
        self.model: Model | None = None
        self.counters = Counters()
        self.events = deque(events, RECENT_EVENTS)
        self._daemon, self._now, self._outcome = daemon, now, Outcome()
        self._copies = Copies(came_before)
        self.configure(settings, now)

    def configure(self, settings: LineSettings, now: Now) -> None:
        """Go on with these settings. The stored state and the counters stay; `use_model` must follow."""
        self.settings, state = settings, self.state
        self.model = None
        self.shadow: Model | None = None
        self.latest: Verdict | None = None
        self.stream = Stream(state.stream, settings.silence_seconds, self._copies)
        self.alarms = self._new_alarms(now)
        self._decoder = Decoder(settings, state.sparkplug)
        self.blend: Blend | None = None
        if settings.end_point:
            state.blend = state.blend or BlendState()
            self.blend = Blend(state.blend, settings.end_point_seconds, self._emit)
        if state.product_setting != settings.product:
            state.product = state.product_setting = settings.product

    @property
    def waiting(self) -> str | None:
        """What must happen before readings can arrive, such as a Sparkplug birth."""
        return self._decoder.format.waiting

    def judge(
        self,
        payloads: list[bytes],
        now: Now,
        queued: bool = False,
        topics: Iterable[str] | None = None,
        resent: bool = False,
    ) -> Outcome:
        """Judge these messages. Each gets a reply, whatever it holds; an empty one if it is no reading.

        `queued` says that they waited at the broker for an unknown time. `topics` are where they arrived,
        by default the line's own. `resent` says that the broker has sent the first ones before: those that
        were judged then count towards no alarm now.
        """
        outcome, decode = self._begin(now), self._decoder.decode
        self._copies.resent = resent
        points = len(self.model.axis) if self.model else None
        messages = []
        for payload, topic in zip(payloads, topics or repeat(self.settings.topic), strict=False):
            try:
                messages.append(decode(payload, points, topic))
            except Exception as error:
                messages.append(([Reading(id=short_digest(payload), fault=self._failure(error))], False))
        if (self.model and self.model.by_age) or (self.shadow and self.shadow.by_age):
            clock = self.state.batch_clock = self.state.batch_clock or BatchClock()
            for readings, _ in messages:
                give_ages(readings, clock, self.state.lot, None if queued else now.wall)
        else:
            self.state.batch_clock = None
        outcome.replies = self._replies(messages, queued)
        if self._decoder.format.events:
            self._report_source()
        return outcome

    def request(self, now: Now) -> tuple[str, bytes] | None:
        """The topic and payload of a message that is due to the sender, at QoS 0."""
        return self._decoder.format.request(now)

    def obey(self, command: Command, now: Now) -> Outcome:
        """Carry out a command or refuse it. The last event is the answer."""
        outcome = self._begin(now)
        try:
            answer = command.answer("obeyed", self._carry_out(command, now))
        except UserError as error:
            answer = command.answer("refused", f"The command was refused: {error}.")
        self._emit(answer)
        return outcome

    def report(self, event: Event, now: Now) -> Outcome:
        """Make an event that arose outside the line one of the line's own."""
        outcome = self._begin(now)
        if self.state.batch_clock:
            note_interruption(self.state.batch_clock, event, self.settings.silence_seconds)
        self._emit(event)
        return outcome

    def note(self, event: Event) -> None:
        """Count an event of the line that is complete already, and list it among the latest."""
        self.counters.count_event(event)
        self.events.append(event)

    def restore(self, stored: LineState, now: Now) -> Outcome:
        """Take back the state that could not be read when the line started."""
        outcome = self._begin(now)
        restore(self.state, stored)
        self._decoder = Decoder(self.settings, self.state.sparkplug)
        self.alarms = self._new_alarms(now)
        if self.model:
            self.alarms.use(self.model)
        message = "The journal can be read again, and the alarms' stored states are back."
        self._emit(Event(type="journal", change="states_restored", message=message))
        return outcome

    def tick(self, now: Now, heard_until: float, connected: bool) -> Outcome:
        """Let time pass. All that was sent before `heard_until`, on the steady clock, has arrived."""
        outcome = self._begin(now)
        if not connected:
            self.stream.interrupt()
        self._report_source()
        self.alarms.tick(now, heard_until, connected)
        return outcome

    def retire(self, now: Now) -> Outcome:
        """End the alarms and the lot of a line that is no longer in the configuration."""
        outcome = self._begin(now)
        self.alarms.end(now, "the line was removed or renamed. This says nothing of the product")
        if lot := self.state.running_lot:
            message = f"The line was removed or renamed while lot {lot} was running."
            self._emit(Event(type="configuration", change="line_removed", message=message))
            self._change_lot(None)
        return outcome

    def use_model(
        self, role: str, model: Model | None, problem: str | None, now: Now, event: Event | None = None
    ) -> Outcome:
        """Go on with this `live` or `shadow` model. The other arguments are as for `note_model`."""
        outcome = self._begin(now)
        if role != "live":
            self.shadow = model
        elif model and model is not self.model:
            self.model = model
            self.alarms.use(model)
        for change in note_model(self.state, role, model, problem, event):
            self._emit(change)
        return outcome

    def _new_alarms(self, now: Now) -> LineAlarms:
        settings = self.settings
        return LineAlarms(
            self.state.alarms,
            now,
            self._emit,
            quality=settings.quality,
            data=settings.data,
            silence_seconds=settings.silence_seconds,
            topic=settings.topic,
        )

    def _begin(self, now: Now) -> Outcome:
        self._now, self._outcome = now, Outcome()
        return self._outcome

    def _carry_out(self, command: Command, now: Now) -> str:
        if command.expires and command.expires.timestamp() < now.wall:
            raise UserError(f"it expired before it arrived, at {spoken(now.wall)} by the monitor's clock")
        running = self.state.running_lot or ""
        if {command.if_lot, command.lot if command.command == "end_lot" else None} - {None, running}:
            raise UserError(f"the lot has changed, and {f'lot {running}' if running else 'none'} is running")
        if command.command in ("set_lot", "end_lot"):
            return self._change_lot(command.lot if command.command == "set_lot" else None)
        if command.command != "set_product":
            return self.alarms.obey(command, now)
        if not self.model or not self.model.several:
            raise UserError("the line's model does not have several classes to choose from")
        self.model.require_class(command.product)
        self.state.product = command.product
        return f"The product is now {command.product}."

    def _change_lot(self, lot: str | None) -> str:
        state, ended = self.state, self.state.running_lot
        if not (lot or ended or state.lot):
            raise UserError("no lot is running")
        state.batch_clock = state.batch_clock or BatchClock()
        if state.lot and not lot:  # its name is free for another batch
            state.batch_clock.starts.pop(state.lot, None)
        state.lot = state.running_lot = lot
        state.runs.command(lot)
        self._outcome.lot_ended = True
        state.batch_clock.watching, state.batch_clock.doubted = True, None
        if self.blend:
            self.blend.enter(lot, state.runs.fresh)
        return f"The lot is now {lot}." if lot else f"Lot {ended} has ended."

    def _emit(self, event: Event, spectra: AlarmSpectra | None = None) -> None:
        event.id, event.recorded = os.urandom(16).hex(), iso(self._now.wall)
        event.time = event.time or event.recorded
        event.daemon, event.line = self._daemon, self.name
        event.lot = self.alarms.lot_of(event, self.state.running_lot)
        event.model = event.model or (self.model.id if self.model else None)
        event.product = event.product or self.state.alarms.charted_product
        self.note(event)
        self._outcome.events.append((event, spectra))

    def _report_source(self) -> None:
        events = self._decoder.format.events
        if events and self.waiting:
            self.stream.interrupt()
        for event in events:
            self._emit(event)
        events.clear()

    def _failure(self, error: Exception) -> Verdict:
        """Left unanswered, the message would be delivered again and stop every line each time."""
        self._outcome.faults.append(Fault("fault in scoring", error))
        return invalid("internal_error", "the monitor failed on this message; see its log")

    def _replies(self, messages: list[tuple[list[Reading], bool]], queued: bool) -> list[bytes]:
        readings = [reading for batch, _ in messages for reading in batch]
        if not readings:
            return [b""] * len(messages)
        try:
            scored = score(readings, self.model, self.settings, self.state.product)
            self._follow(readings, scored, self._shadow_verdicts(readings), queued)
        except Exception as error:
            if len(messages) > 1:
                return [self._replies([message], queued)[0] for message in messages]
            verdict = self._failure(error)
            self._follow([Reading(id=readings[0].id)], [(verdict, None, None)], [None], queued)
            return [_encode(verdict)]
        verdicts = (verdict for verdict, _, _ in scored)
        return [
            _encode([next(verdicts) for _ in batch] if many else next(verdicts)) if batch else b""
            for batch, many in messages
        ]

    def _shadow_verdicts(self, readings: list[Reading]) -> Sequence[Verdict | None]:
        if self.settings.shadow:
            try:
                return [row[0] for row in score(readings, self.shadow, self.settings, self.state.product)]
            except Exception as error:  # a model on trial must not harm the live one
                self._outcome.faults.append(Fault("fault in the shadow", error))
        return [None] * len(readings)

    def _follow(
        self, readings: list[Reading], scored: list[Scored], shadows: Sequence[Verdict | None], queued: bool
    ) -> None:
        """Label the verdicts, and feed them to the stream, the alarms and the counters."""
        now, alarms, state, blend = self._now, self.alarms, self.state, self.blend
        batch = [
            Judged(reading, verdict, spectrum, product, now.wall, now.wall, shadow)
            for reading, (verdict, spectrum, product), shadow in zip(readings, scored, shadows, strict=True)
        ]
        # Repeats are no sign of life, unless the data alarm reports them: one fault needs one alarm.
        if new := self.stream.place(batch, now, queued) or alarms.alarms["data"].active:
            self.state.running_lot = readings[0].lot or self.state.running_lot
            alarms.hear(new, now)
        name, model_id, arrival = self.name, self.model.id if self.model else None, iso(now.wall)
        observe, chart, data = alarms.observe, state.alarms.chart, alarms.alarms["data"]
        for judged in batch:
            reading, verdict, repeated = judged.reading, judged.verdict, judged.repeated
            verdict.line, verdict.id, verdict.model = name, reading.id, model_id
            verdict.lot, verdict.topic = reading.lot or state.lot, reading.topic
            verdict.timestamp, verdict.sequence = reading.timestamp or arrival, reading.sequence
            if not repeated:
                self.latest = verdict
                if reading.lot or reading.fault is None:
                    self.state.running_lot = verdict.lot
                if state.runs.follow(state.running_lot):
                    judged.flags |= NEW_RUN
            was_active = chart.active
            overdue = blend.follow(judged, state.running_lot, self.model) if blend else None
            if not (repeated and self._copies.resent):
                observe(
                    verdict, judged.spectrum, judged.product, judged.time, judged.copies, repeated, overdue
                )
            judged.flags |= chart_flags(chart, was_active) | (DATA if data.active else 0)
            if chart.level or state.evidence:
                judged.blamed = blamed_lot(state.evidence, chart, was_active, judged.product, verdict.lot)
        # Repeats say nothing of drift, and nor do a blend's readings, which are meant to move.
        scores = [
            j.verdict.z for j in batch if j.verdict.z is not None and not (j.repeated or j.flags & BLENDING)
        ]
        if scores and state.course.add(scores, batch[-1].time):
            self._emit(Event(type="model", change="drifting", message=DRIFT_MESSAGE))
        self.counters.count(batch, now)
        self._outcome.judged += batch
