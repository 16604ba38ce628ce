"""A line's three alarms: their rules feed their states, and each change becomes an event."""

from collections import deque
from collections.abc import Callable

import msgspec
import numpy as np

from spectrawatch.alarms import messages
from spectrawatch.alarms.cause import LATEST, cause
from spectrawatch.alarms.data_rule import DataRule, DataSettings, DataState
from spectrawatch.alarms.quality_rule import ChartState, QualityChart, QualitySettings
from spectrawatch.alarms.silence_rule import SilenceRule
from spectrawatch.alarms.states import Alarm
from spectrawatch.base.clock import Now
from spectrawatch.errors import UserError
from spectrawatch.events import KINDS, AlarmSpectra, Command, Event, Kind
from spectrawatch.model import Model
from spectrawatch.model.regions import Region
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
        self._model: Model | None = None
        self._chart: QualityChart | None = None
        self._last_fault = Verdict(INVALID)

    def use(self, model: Model) -> None:
        """Go on with another model. An active alarm stays until readings clear it."""
        self._model, self._chart = model, QualityChart(self._quality, model, self.state.chart)
        self.state.chart = self._chart.state
        self.spectra.clear()

    def hear(self, readings: int, now: Now) -> None:
        """Note that readings have arrived."""
        if self.silence.hear(now.steady, readings) != self.alarms["silence"].active:
            self._clear("silence", now)

    def observe(self, verdict: Verdict, spectrum: bytes | None, product: str | None, now: Now) -> None:
        """Take the next verdict. `product` is the class that had to accept, if one had to."""
        valid = verdict.verdict != INVALID
        if not valid:
            if verdict.reason == NO_SAMPLE:
                return
            self._last_fault = verdict
        else:
            self.state.charted_product = product
        if spectrum is not None:
            self.spectra.append((verdict, spectrum))
        if self._data.update(spectrum if valid else None) != self.alarms["data"].active:
            if self.alarms["data"].active:
                self._clear("data", now)
            else:
                self._raise("data", now, messages.data(self._data, self._last_fault, now))
        if not (valid and self._chart):
            return
        # A fixed rule's count may never return to zero, so its alarm is dated by the latest reading.
        if not self._chart.state.level or self._quality.rejects:
            self.state.departed = now.wall
        if self._chart.update(verdict, product) != self.alarms["quality"].active:
            if self.alarms["quality"].active:
                self._clear("quality", now)
            elif self._model:
                self._raise_quality(self._model, self._chart, now)

    def tick(self, now: Now, heard_until: float, connected: bool) -> None:
        """Let time pass: silence grows, and shelves and suppressions run out."""
        for kind, alarm in self.alarms.items():
            if alarm.suppressed_until is not None and now.wall >= alarm.suppressed_until:
                self._apply("resume", kind, now)
            if alarm.shelved_until is not None and now.wall >= alarm.shelved_until:
                self._apply("unshelve", kind, now)
        if self.silence.check(heard_until) and not self.alarms["silence"].active:
            message = messages.silence(self._topic, now.steady - self.silence.last, connected, now)
            self._raise("silence", now, message)

    def obey(self, command: Command, now: Now) -> str:
        """Carry out an alarm command and say what was done, or raise UserError."""
        kinds = [command.kind] if command.kind else list(KINDS)
        done = [kind for kind in kinds if self._apply(command.command, kind, now, command)]
        if not done:
            states = ", ".join(f"{kind} is {self.alarms[kind].state}" for kind in kinds)
            raise UserError(f"there is nothing to {command.command}: {states}")
        return f"{CHANGES[command.command].capitalize()}: {', '.join(done)}."

    def _apply(self, action: str, kind: Kind, now: Now, command: Command | None = None) -> bool:
        alarm = self.alarms[kind]
        if action == "resume" and alarm.suppressed:
            # What was measured during a stop or a cleaning says nothing of the product that follows.
            self._restart(kind, now, "the suppression has ended")
        if action in ("shelve", "suppress"):
            changed = getattr(alarm, action)(
                now.wall + command.seconds if command and command.seconds else None
            )
        else:
            changed = getattr(alarm, action)()
        if changed:
            event = self._event(kind, CHANGES[action])
            event.message = messages.handled(kind, CHANGES[action], alarm, command)
            if command:
                event.command_id, event.by, event.why = command.id, command.by, command.why or None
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
        self._clear(kind, now, because)

    def _raise_quality(self, model: Model, chart: QualityChart, now: Now) -> None:
        why = cause(model, ((verdict, np.frombuffer(spectrum)) for verdict, spectrum in self.spectra))
        message = messages.quality(why, self.state.departed, chart.interval)
        self._raise("quality", now, message, why.ratio, why.regions)

    def _raise(
        self,
        kind: Kind,
        now: Now,
        message: str,
        ratio: float | None = None,
        regions: list[Region] | None = None,
    ) -> None:
        alarm, evidence = self.alarms[kind], None
        alarm.follow(True, now.wall)
        alarm.message, alarm.ratio, alarm.regions = message, ratio, regions or []
        if kind != "silence" and self._model and self.spectra:
            ids = [verdict.id or "" for verdict, _ in self.spectra]
            evidence = AlarmSpectra(self._model.axis, ids, [spectrum for _, spectrum in self.spectra])
        self._emit(self._event(kind, "raised"), evidence)

    def _clear(self, kind: Kind, now: Now, because: str | None = None) -> None:
        alarm = self.alarms[kind]
        began = alarm.since or now.wall
        if alarm.follow(False, now.wall):
            alarm.message, alarm.ratio, alarm.regions = messages.cleared(kind, began, because), None, []
            self._emit(self._event(kind, "cleared"), None)

    def _event(self, kind: Kind, change: str) -> Event:
        event = Event(type="alarm", kind=kind, change=change, message="")
        return msgspec.structs.replace(event, **self.alarms[kind].describe())
