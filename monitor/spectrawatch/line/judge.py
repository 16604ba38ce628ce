"""One production line: its readings in, its verdicts and events out."""

import os
from collections import deque
from collections.abc import Callable

import msgspec

from spectrawatch.alarms.line_alarms import Panel, PanelState
from spectrawatch.alarms.states import UNACKNOWLEDGED
from spectrawatch.base.clock import Now, iso
from spectrawatch.base.log import Log
from spectrawatch.config.schema import Config
from spectrawatch.daemon.model_slots import ModelSlot
from spectrawatch.errors import UserError
from spectrawatch.events import Event, Evidence
from spectrawatch.journal.writer import Journal
from spectrawatch.line.counters import Tally
from spectrawatch.line.scoring import Scored, score
from spectrawatch.model import Model
from spectrawatch.model.bundle import short_digest
from spectrawatch.model.verdict import NO_SAMPLE, Verdict, invalid
from spectrawatch.readings.decoder import Decoder, Reading

RECENT_EVENTS = 20

_encode = msgspec.json.Encoder().encode


class LineState(msgspec.Struct):
    """What the journal keeps of a line. A command's product holds until the line's setting is changed."""

    panel: PanelState = msgspec.field(default_factory=PanelState)
    models: dict[str, str] = {}
    product: str | None = None
    product_setting: str | None = None


class Line:
    """`announce` gets each of the line's events, once the journal has been given it."""

    def __init__(
        self,
        name: str,
        config: Config,
        slots: dict[str, ModelSlot],
        state: LineState,
        journal: Journal,
        log: Log,
        announce: Callable[["Line", Event], None],
    ) -> None:
        self.name, self.settings, self.slots, self.state = name, config.lines[name], slots, state
        self.verdict_topic = config.topic(name, "verdict")
        self.tally = Tally()
        self.events = deque(journal.latest(name, RECENT_EVENTS), RECENT_EVENTS)
        self.latest: Verdict | None = None
        self.panel = Panel(self.settings, state.panel, Now.read(), self.emit)
        self._daemon, self._journal, self._log, self._announce = config.name, journal, log, announce
        self._decoder = Decoder(self.settings)
        self._lot: str | None = None
        if state.product_setting != self.settings.product:
            state.product = state.product_setting = self.settings.product
        for role in slots:
            self._note_model(role)

    @property
    def model(self) -> Model | None:
        return self.slots["live"].model

    @property
    def model_id(self) -> str | None:
        return model.id if (model := self.model) else None

    @property
    def fresh(self) -> bool:
        """Whether the latest reading is recent enough to describe the line."""
        recent, silence = self.tally.recent, self.panel.silence
        return bool(recent) and not silence.active and Now.read().wall - recent[-1][0] < silence.seconds

    def take(self, payloads: list[bytes], now: Now) -> list[bytes]:
        """The verdict message for each of these messages."""
        try:
            return self._take(payloads, now)
        except Exception as error:
            # Left unanswered, the message would come back and stop every line again.
            if len(payloads) > 1:
                return [self.take([payload], now)[0] for payload in payloads]
            self._log.now_and_then("error", "fault in scoring", self.name, line=self.name, exc_info=error)
            verdict = invalid("internal_error", "the monitor failed on this message; see its log")
            reading = Reading(id=short_digest(payloads[0]))
            self._judge([reading], [(verdict, None, None)], now)
            return [_encode(verdict)]

    def refresh_models(self) -> None:
        for role, slot in self.slots.items():
            if slot.refresh():
                self._note_model(role)

    def set_product(self, product: str | None) -> str:
        if not self.model or not self.model.several:
            raise UserError("the line's model does not have several classes to choose from")
        self.model.require_class(product)
        self.state.product = product
        return f"The product is now {product}."

    def emit(self, event: Event, evidence: Evidence | None = None) -> None:
        now = Now.read().wall
        event.id, event.time, event.daemon, event.line = (
            os.urandom(16).hex(),
            iso(now),
            self._daemon,
            self.name,
        )
        event.lot, event.model = self._lot, event.model or self.model_id
        event.product = event.product or self.state.panel.charted_product
        if event.type == "alarm" and event.kind and event.state:
            self.tally.transitions[event.kind, event.state] += 1
            if self._lot and event.change == "raised" and event.state == UNACKNOWLEDGED:
                self._journal.lot(self.name, self._lot, event.model or "", now).alarms += 1
        self.events.append(event)
        self._journal.keep_state(self.name, self.state)
        self._journal.add(event, evidence, now)
        self._announce(self, event)

    def _take(self, payloads: list[bytes], now: Now) -> list[bytes]:
        model, decode = self.model, self._decoder.decode
        points = len(model.axis) if model else None
        messages = [decode(payload, points) for payload in payloads]
        readings = [reading for batch, _ in messages for reading in batch]
        scored = score(readings, model, self.settings, self.state.product)
        self._judge(readings, scored, now)
        if "shadow" in self.slots:
            self._try_shadow(readings, scored)
        verdicts = (verdict for verdict, _, _ in scored)
        return [
            _encode([next(verdicts) for _ in batch] if many else next(verdicts)) for batch, many in messages
        ]

    def _judge(self, readings: list[Reading], scored: list[Scored], now: Now) -> None:
        name, model_id, arrival = self.name, self.model_id, iso(now.wall)
        count, observe = self.tally.count, self.panel.observe
        self._lot = readings[0].lot or self._lot
        self.panel.hear(len(readings), now)
        for reading, (verdict, spectrum, product) in zip(readings, scored, strict=True):
            verdict.line, verdict.id, verdict.model = name, reading.id, model_id
            verdict.timestamp, verdict.sequence = reading.timestamp or arrival, reading.sequence
            count(reading, verdict, now.wall)
            if reading.lot:
                verdict.lot = self._lot = reading.lot
                lot = self._journal.lot(name, reading.lot, model_id or "", now.wall)
                setattr(lot, verdict.verdict, getattr(lot, verdict.verdict) + 1)
                lot.worst_ratio = max(lot.worst_ratio, verdict.ratio or 0)
            elif reading.fault is None:
                self._lot = None
            if verdict.reason and verdict.reason != NO_SAMPLE:
                about = {"line": name, "id": verdict.id, "reason": verdict.reason, "detail": verdict.detail}
                self._log.now_and_then("warning", "invalid reading", f"{name} {verdict.reason}", **about)
            observe(verdict, spectrum, product, now)
        self.latest = scored[-1][0]
        self._journal.keep_state(name, self.state)

    def _try_shadow(self, readings: list[Reading], live: list[Scored]) -> None:
        try:
            shadow = score(readings, self.slots["shadow"].model, self.settings, self.state.product)
        except Exception as error:  # a model on trial must not harm the live one
            self._log.now_and_then("error", "fault in the shadow", self.name, line=self.name, exc_info=error)
            return
        for (ours, _, _), (theirs, _, _) in zip(live, shadow, strict=True):
            self.tally.shadow_verdicts[theirs.verdict] += 1
            self.tally.shadow_disagreements += ours.verdict != theirs.verdict

    def _note_model(self, role: str) -> None:
        slot, before = self.slots[role], self.state.models.get(role)
        if slot.problem:
            goes_on = f"Model {slot.model.id} keeps running" if slot.model else "None is running"
            message = f"The {role} model was refused: {slot.problem}. {goes_on}."
            self.emit(Event(type="model", change="refused", message=message))
        elif slot.model:
            if role == "live":
                self.panel.use(slot.model)
            if slot.model.id != before:
                self.state.models[role] = slot.model.id
                message = f"The {role} model is now {slot.model.id}{f', after {before}' if before else ''}."
                change = "loaded" if role == "live" else "shadow_loaded"
                self.emit(Event(type="model", change=change, message=message, model=slot.model.id))
