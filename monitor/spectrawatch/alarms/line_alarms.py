"""A line's three alarms: their rules feed their states, and each change becomes an event."""

from collections import deque
from collections.abc import Callable

import msgspec
import numpy as np

from spectrawatch.alarms import messages
from spectrawatch.alarms.data_rule import DataRule, DataSettings, DataState
from spectrawatch.alarms.expiry import Expiries
from spectrawatch.alarms.explanation import LATEST, Explanation, explanation
from spectrawatch.alarms.quality_rule import ChartState, QualityChart, QualitySettings
from spectrawatch.alarms.silence_rule import SilenceRule
from spectrawatch.alarms.states import NORMAL, Alarm, Signature
from spectrawatch.base.clock import Now, iso
from spectrawatch.errors import UserError
from spectrawatch.events import KINDS, AlarmSpectra, Command, Event, Kind
from spectrawatch.model import Model
from spectrawatch.model.verdict import INVALID, NO_SAMPLE, Verdict

CHANGES = {
    "acknowledge": "acknowledged",
    "shelve": "shelved",
    "unshelve": "unshelved",
    "suppress": "suppressed",
    "resume": "resumed",
}


class AlarmsState(msgspec.Struct):
    """What must outlive the process."""

    alarms: dict[Kind, Alarm] = msgspec.field(default_factory=lambda: {kind: Alarm() for kind in KINDS})
    chart: ChartState = msgspec.field(default_factory=ChartState)
    data: DataState = msgspec.field(default_factory=DataState)
    charted_product: str | None = None
    """The class that had to accept the latest valid reading."""
    departed: float = 0
    """When the quality chart last left zero: the best estimate of when the fault began."""
    clock: float = 0
    """The wall clock when it was last compared with the steady one."""


class LineAlarms:
    """`emit` gets each change as it happens, with the spectra that raised it."""

    def __init__(
        self,
        state: AlarmsState,
        now: Now,
        emit: Callable[[Event, AlarmSpectra | None], None],
        *,
        quality: QualitySettings,
        data: DataSettings,
        silence_seconds: float,
        topic: str,
    ) -> None:
        self.state, self.alarms = state, state.alarms
        self.spectra: deque[tuple[Verdict, bytes]] = deque(maxlen=LATEST)
        """The latest spectra with their verdicts, as float64 values on the model's axis."""
        self.silence = SilenceRule(silence_seconds, now.steady, state.alarms["silence"].active)
        self._quality, self._topic, self._emit = quality, topic, emit
        self._data = DataRule(data, state.data)
        self._expiries = Expiries(state.alarms, state.clock, now)
        self._model: Model | None = None
        self._chart: QualityChart | None = None
        self._last_fault = Verdict(INVALID)

    @property
    def frozen(self) -> bool:
        """Whether the instrument keeps sending what it has sent before."""
        return self._data.frozen

    def use(self, model: Model) -> None:
        """Go on with another model. An active alarm stays until readings clear it."""
        self._model, self._chart = model, QualityChart(self._quality, model, self.state.chart)
        self.state.chart = self._chart.state
        self.spectra.clear()

    def hear(self, readings: int, now: Now) -> None:
        """Note that readings have arrived."""
        if self.silence.hear(now.steady, readings) != self.alarms["silence"].active:
            self._clear("silence", now.wall)

    def observe(
        self,
        verdict: Verdict,
        spectrum: bytes | None,
        product: str | None,
        time: float,
        copies: int = 1,
        repeated: bool = False,
        overdue: float | None = None,
    ) -> None:
        """Take the next verdict, of a reading that was measured at `time`.

        `product` is the class that had to accept, if one had to. `copies` is as for `DataRule.update`.
        A `repeated` reading was observed before, so it is no further evidence about the product.
        `overdue` is the seconds that a blend was allowed, if it has used them up.
        """
        valid = verdict.verdict != INVALID
        if not valid:
            if verdict.reason == NO_SAMPLE:
                return
            self._last_fault = verdict
        else:
            self.state.charted_product = product
        if spectrum is not None and not repeated:
            self.spectra.append((verdict, spectrum))
        if self._data.update(spectrum if valid else None, copies) != self.alarms["data"].active:
            if self.alarms["data"].active:
                self._clear("data", time)
            else:
                self._raise("data", time, messages.data(self._data, self._last_fault, time))
        if repeated or not (valid and self._chart):
            return
        # A fixed rule's count may never return to zero, so its alarm is dated by the latest reading.
        if not self._chart.state.level or self._quality.rejects:
            self.state.departed = time
        if self._chart.update(verdict, product, bool(overdue)) != self.alarms["quality"].active:
            if self.alarms["quality"].active:
                self._clear("quality", time, "a new blend has begun" if verdict.end_point is False else None)
            elif self._model:
                self._raise_quality(self._model, self._chart, time, overdue)

    def tick(self, now: Now, heard_until: float, connected: bool) -> None:
        """Let time pass: silence grows, and shelves and suppressions run out."""
        self._follow_clock(now)
        for kind, alarm in self.alarms.items():
            if alarm.suppressed_until is not None and now.wall >= alarm.suppressed_until:
                self._apply("resume", kind, now)
            if alarm.shelved_until is not None and now.wall >= alarm.shelved_until:
                self._apply("unshelve", kind, now)
        if self.silence.check(heard_until) and not self.alarms["silence"].active:
            message = messages.silence(self._topic, now.steady - self.silence.last, connected, now)
            self._raise("silence", now.wall, message)

    def obey(self, command: Command, now: Now) -> str:
        """Carry out an alarm command and say what was done, or raise UserError."""
        self._follow_clock(now)
        kinds = [command.kind] if command.kind else list(KINDS)
        if command.if_since and self.alarms[kinds[0]].has_risen_anew(command.if_since.timestamp()):
            raise UserError(f"it was meant for an earlier {command.kind} alarm. Look at the new one first")
        done = [kind for kind in kinds if self._apply(command.command, kind, now, command)]
        if not done:
            states = ", ".join(f"{kind} is {self.alarms[kind].state}" for kind in kinds)
            raise UserError(f"there is nothing to {command.command}: {states}")
        return f"{CHANGES[command.command].capitalize()}: {', '.join(done)}."

    def end(self, now: Now, because: str) -> None:
        """Return every alarm to normal, each with an event, since nobody could clear or acknowledge it."""
        self.state.chart, self.state.data = ChartState(), DataState()
        for kind, alarm in self.alarms.items():
            if alarm.state != NORMAL:
                message = f"The {kind} alarm has ended while {alarm.state.replace('_', ' and ')}: {because}."
                self.alarms[kind] = Alarm(since=now.wall, message=message, lot=alarm.lot)
                self._emit(self._event(kind, "cleared", now.wall), None)

    def lot_of(self, event: Event, running: str | None) -> str | None:
        """An event's lot. All that follows from an alarm stays with the lot that raised it."""
        if event.type != "alarm" or not event.kind:
            return running
        alarm = self.alarms[event.kind]
        if event.change == "raised":
            alarm.lot = running
        follows = alarm.active or (event.change in ("cleared", "acknowledged") and not alarm.doubted)
        return alarm.lot if follows else running

    def _follow_clock(self, now: Now) -> None:
        self.state.clock = now.wall
        for kind, step in self._expiries.follow(now).items():
            event = self._event(kind, "retimed", now.wall)
            event.message = messages.retimed(kind, step, self.alarms[kind])
            self._emit(event, None)

    def _apply(self, action: str, kind: Kind, now: Now, command: Command | None = None) -> bool:
        alarm = self.alarms[kind]
        if action == "resume" and alarm.suppressed:
            # What was measured during a stop or a cleaning says nothing of the product that follows.
            self._restart(kind, now, "the suppression has ended")
        if action in ("shelve", "suppress"):
            self._expiries.renew(kind, action)
            changed = getattr(alarm, action)(
                now.wall + command.seconds if command and command.seconds else None
            )
        else:
            changed = getattr(alarm, action)()
        if changed:
            event = self._event(kind, CHANGES[action], now.wall)
            event.message = messages.handled(kind, CHANGES[action], alarm, command)
            if command:
                event.command_id, event.by, event.why = command.id, command.by, command.why or None
                if action in ("acknowledge", "shelve", "suppress"):
                    alarm.signatures[CHANGES[action]] = Signature(command.by, command.why)
            self._emit(event, None)
        return bool(changed)

    def _restart(self, kind: Kind, now: Now, because: str) -> None:
        if kind == "silence":
            self.silence = SilenceRule(self.silence.seconds, now.steady)
        elif kind == "data":
            self.state.data = DataState()
            self._data = DataRule(self._data.settings, self.state.data)
        else:
            self.state.chart = ChartState()
            if self._model:
                self.use(self._model)
        self._clear(kind, now.wall, because)

    def _raise_quality(self, model: Model, chart: QualityChart, time: float, overdue: float | None) -> None:
        why = explanation(model, ((verdict, np.frombuffer(spectrum)) for verdict, spectrum in self.spectra))
        message = (
            messages.overdue(why, overdue)
            if overdue
            else messages.quality(why, self.state.departed, chart.interval)
        )
        self._raise("quality", time, message, why)

    def _raise(self, kind: Kind, time: float, message: str, why: Explanation | None = None) -> None:
        alarm, evidence = self.alarms[kind], None
        alarm.follow(True, time)
        _describe(alarm, message, why)
        if kind != "silence" and self._model and self.spectra:
            evidence = AlarmSpectra(
                self._model.axis,
                [verdict.id or "" for verdict, _ in self.spectra],
                [spectrum for _, spectrum in self.spectra],
                [verdict.timestamp or "" for verdict, _ in self.spectra],
                [verdict.lot or "" for verdict, _ in self.spectra],
            )
        self._emit(self._event(kind, "raised", time), evidence)

    def _clear(self, kind: Kind, time: float, because: str | None = None) -> None:
        alarm = self.alarms[kind]
        began = alarm.since or time
        if alarm.follow(False, time):
            _describe(alarm, messages.cleared(kind, began, because), None)
            self._emit(self._event(kind, "cleared", time), None)

    def _event(self, kind: Kind, change: str, time: float) -> Event:
        event = Event(type="alarm", kind=kind, change=change, message="", time=iso(time))
        return msgspec.structs.replace(event, **self.alarms[kind].describe())


def _describe(alarm: Alarm, message: str, why: Explanation | None) -> None:
    alarm.message = message
    alarm.ratio, alarm.regions, alarm.cause = (
        (why.ratio, why.regions, why.cause.name) if why else (None, [], None)
    )
