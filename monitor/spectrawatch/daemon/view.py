"""Frozen copies of the daemon's state, which are all that the web threads read."""

import time
from collections.abc import Mapping
from copy import copy
from pathlib import Path

import msgspec

from spectrawatch.alarms.states import Alarm
from spectrawatch.config.schema import HttpSettings
from spectrawatch.daemon.model_slots import ModelSlot
from spectrawatch.events import Event, Kind
from spectrawatch.journal.writer import Journal
from spectrawatch.line.counters import Histogram
from spectrawatch.line.judge import Line
from spectrawatch.model import Model
from spectrawatch.model.verdict import Verdict
from spectrawatch.mqtt.line_session import RISKS, LineSession
from spectrawatch.mqtt.link import Link


class HistogramView(msgspec.Struct, frozen=True):
    """`counts` has one entry for each upper bound, and a last one for what lies above them all."""

    bounds: tuple[float, ...]
    counts: tuple[int, ...]
    sum: float

    @classmethod
    def of(cls, histogram: Histogram) -> "HistogramView":
        """Copy a histogram."""
        return cls(histogram.bounds, tuple(histogram.counts), histogram.sum)


class SlotView(msgspec.Struct, frozen=True):
    """A line's model in one role, and why newer files were refused, if they were."""

    model: Model | None
    problem: str | None
    loads: Mapping[str, int]


class LineView(msgspec.Struct, frozen=True, kw_only=True):
    """One line. The counts are those of `Counters`."""

    name: str
    topic: str
    lot: str | None
    product: str | None
    """The class that must accept readings which name none."""
    waiting: str | None
    """What must happen before readings can arrive, such as a Sparkplug birth."""
    slots: Mapping[str, SlotView]
    alarms: Mapping[Kind, Alarm]
    trend: str
    """`steady`, `drift` or `step`, since the model went live."""
    evidence: float
    """The quality chart's level, as a share of what raises the alarm."""
    end_point: Mapping[str, object] | None
    """If the line calls end points: the running `lot`, whether it has `reached` its own, and `since` when."""
    events: tuple[Event, ...]
    latest: Verdict | None
    spectrum: tuple[Verdict, bytes] | None
    """The latest spectrum on the model's axis, as float64 values, with its verdict."""
    age: float | None
    """Seconds since the latest new reading arrived."""
    fresh: bool
    """Whether it arrived within the line's `silence_seconds`, with no loss of the broker since."""
    usual_pause: float | None
    """Seconds that the line usually takes at most between readings, once that is known."""
    frozen: bool
    """Whether the instrument keeps sending what it has sent before."""
    late: bool
    """Whether it was already old when it arrived."""
    lag: float | None
    recent: tuple[tuple[float, float | None, str], ...]
    last_arrival: float
    late_readings: int
    repeated: int
    odd_timestamps: int
    missing: int
    verdicts: Mapping[str, int]
    reasons: Mapping[str, int]
    shadow_verdicts: Mapping[str, int]
    shadow_disagreements: int
    transitions: Mapping[tuple[Kind, str], int]
    commands: Mapping[str, int]
    lots: Mapping[str, int]
    highest_ratio: float | None
    ratios: HistogramView
    latency: HistogramView
    delay: float
    """Seconds that its messages wait at the broker."""
    risks: Mapping[str, bool]
    """The ways in which the broker may fall short of the delivery promise, and whether it does."""

    @property
    def model(self) -> Model | None:
        """The live model."""
        return self.slots["live"].model

    @classmethod
    def of(cls, line: Line, slots: Mapping[str, ModelSlot], session: LineSession) -> "LineView":
        """Copy a line. Models, verdicts and events never change once made, so they are shared."""
        counters, stream, steady = line.counters, line.stream, time.monotonic()
        return cls(
            name=line.name,
            topic=line.settings.topic,
            lot=line.state.running_lot,
            product=line.state.product,
            waiting=line.waiting,
            slots={
                role: SlotView(slot.model, slot.problem, dict(slot.loads)) for role, slot in slots.items()
            },
            alarms={kind: copy(alarm) for kind, alarm in line.alarms.alarms.items()},
            trend=line.state.course.trend,
            evidence=line.state.alarms.chart.level,
            end_point=line.blend.describe() if line.blend else None,
            events=tuple(line.events),
            latest=line.latest,
            spectrum=line.alarms.spectra[-1] if line.alarms.spectra else None,
            age=stream.age(steady),
            fresh=stream.is_fresh(steady) and not line.alarms.silence.active,
            usual_pause=stream.usual_pause(),
            frozen=line.alarms.frozen,
            late=stream.late,
            lag=stream.lag,
            recent=tuple(counters.recent),
            last_arrival=counters.last_arrival,
            late_readings=counters.late,
            repeated=counters.repeated,
            odd_timestamps=counters.odd_timestamps,
            missing=counters.missing,
            verdicts=dict(counters.verdicts),
            reasons=dict(counters.reasons),
            shadow_verdicts=dict(counters.shadow_verdicts),
            shadow_disagreements=counters.shadow_disagreements,
            transitions=dict(counters.transitions),
            commands=dict(counters.commands),
            lots=dict(counters.lots),
            highest_ratio=counters.highest_ratio(steady),
            ratios=HistogramView.of(counters.ratios),
            latency=HistogramView.of(counters.latency),
            delay=session.backlog.delay,
            risks={risk: risk in session.risks for risk in RISKS},
        )


class BrokerView(msgspec.Struct, frozen=True, kw_only=True):
    """The link to the broker."""

    connected: bool
    unanswered_seconds: float
    """How long it has left a ping unanswered."""
    connections: int
    refusals: Mapping[str, int]
    unconfirmed: int

    @classmethod
    def of(cls, link: Link) -> "BrokerView":
        """Copy a link's figures."""
        return cls(
            connected=link.connected,
            unanswered_seconds=link.unanswered_seconds,
            connections=link.connections,
            refusals=dict(link.refusals.counts),
            unconfirmed=link.unconfirmed,
        )


class JournalView(msgspec.Struct, frozen=True, kw_only=True):
    """The journal's health."""

    problem: str | None
    failures: int
    history_bytes: int

    @classmethod
    def of(cls, journal: Journal) -> "JournalView":
        """Copy a journal's figures."""
        return cls(problem=journal.problem, failures=journal.failures, history_bytes=journal.history_bytes)


class DaemonView(msgspec.Struct, frozen=True, kw_only=True):
    """The whole daemon at one moment."""

    name: str
    http: HttpSettings
    state_dir: Path
    made_at: float
    """Seconds since the epoch."""
    alive: bool
    """False if the scoring loop has stalled for so long that the daemon should be restarted."""
    tick_age: float
    """Seconds since the scoring loop's last tick."""
    problems: tuple[str, ...]
    """Why the daemon is not ready."""
    unpublished: int
    broker: BrokerView
    journal: JournalView
    lines: Mapping[str, LineView]
