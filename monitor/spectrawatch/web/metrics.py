"""The daemon's figures for Prometheus, gathered only when they are asked for."""

from collections.abc import Iterable, Iterator, Mapping
from importlib.metadata import version
from itertools import accumulate, chain

from prometheus_client import CollectorRegistry, Metric, ProcessCollector, generate_latest
from prometheus_client.core import HistogramMetricFamily
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from spectrawatch.alarms.states import STATES
from spectrawatch.alarms.trend_rule import TRENDS
from spectrawatch.daemon.view import DaemonView, HistogramView, LineView
from spectrawatch.web.status import is_current

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
VERSION = version("spectrawatch")
HELP = {
    "readings_total": "Readings by verdict.",
    "invalid_readings_total": "Invalid readings by reason.",
    "missing_readings_total": "Readings that never arrived, by the gaps in their sequence numbers.",
    "repeated_readings_total": "Readings that had come before, with the same labels and spectrum.",
    "late_readings_total": "Readings that were old on arrival, or that waited at the broker.",
    "odd_timestamps_total": "Readings dated by their arrival, since their timestamp was unusable.",
    "ratio": "Distance over its limit, of valid readings; up to 1 is accepted.",
    "highest_ratio": "Highest ratio of the last 15 to 30 seconds; absent if there was none.",
    "last_ratio": "Ratio of the latest reading; absent when that is invalid or out of date.",
    "last_reading_timestamp_seconds": "When the latest reading arrived; 0 if none has.",
    "latency_seconds": "Time from receiving a message to its verdict.",
    "lag_seconds": "Age of the latest reading on arrival, by its own timestamp; absent when silent.",
    "promised_reject_ratio": "Share of good product that the model is meant to reject.",
    "quality_evidence_ratio": "Evidence of a change in the product, as a share of what raises the alarm.",
    "quality_cause_info": "The cause of the quality alarm; absent unless it is active.",
    "end_point_reached": "1 once the running lot has reached its end point; on lines that call one.",
    "batch_age": "Age of the batch at the latest reading; on lines with a trajectory model.",
    "alarm_active": "1 while the alarm's condition holds, even if it is shelved or suppressed.",
    "alarm_state": "1 for the state that the alarm is in.",
    "alarm_transitions_total": "Changes of an alarm, by the state that they led to.",
    "commands_total": "Commands by result.",
    "lots_total": "Lots that have ended, by conclusion.",
    "trend": "1 for the line's course since its model went live: steady, drift or step.",
    "model_info": "The model in use.",
    "model_ok": "0 while the files at the model's path are refused.",
    "model_loads_total": "Attempts to load the model, by result.",
    "shadow_readings_total": "Readings by the shadow model's verdict.",
    "shadow_disagreements_total": "Readings on which the shadow and the live model differ.",
    "delivery_at_risk": "1 while the broker falls short of the delivery promise, by reason.",
    "build_info": "The daemon's name and version.",
    "ready": "1 when /readyz answers 200.",
    "broker_connected": "1 while connected to the broker.",
    "broker_connections_total": "Connections made to the broker.",
    "broker_refusals_total": "Logins, subscriptions and messages that the broker refused.",
    "broker_queue_delay_seconds": "How long a message waits at the broker, on the line furthest behind.",
    "unconfirmed_messages": "Messages that the broker has yet to confirm.",
    "unpublished_events": "Events that the broker has yet to confirm.",
    "journal_ok": "0 while the journal cannot be written.",
    "journal_failures_total": "Failed attempts to use the journal.",
    "history_bytes": "The room that the stored readings and spectra take.",
}

Sample = tuple[str, dict[str, str], float | HistogramView]


def render(daemon: DaemonView) -> bytes:
    """All metrics, in Prometheus's text format."""
    registry = CollectorRegistry()
    registry.register(_Collector(daemon))
    ProcessCollector(registry=registry)
    return generate_latest(registry)


class _Collector(Collector):
    def __init__(self, daemon: DaemonView) -> None:
        self._daemon = daemon

    def collect(self) -> Iterable[Metric]:
        families: dict[str, Metric] = {}
        samples = list(_of_daemon(self._daemon))
        for line in self._daemon.lines.values():
            own = chain(_of_readings(self._daemon, line), _of_alarms(line), _of_models(line))
            samples += [(name, {"line": line.name, **more}, value) for name, more, value in own]
        histograms: dict[str, HistogramMetricFamily] = {}
        for name, labels, value in samples:
            full = f"spectrawatch_{name}"
            if isinstance(value, HistogramView):
                if name not in families:
                    families[name] = histograms[name] = HistogramMetricFamily(
                        full, HELP[name], labels=[*labels]
                    )
                edges = map(floatToGoString, (*value.bounds, float("inf")))
                buckets = list(zip(edges, accumulate(value.counts), strict=True))
                histograms[name].add_metric([*labels.values()], buckets, value.sum)
            else:
                if name not in families:
                    kind = "counter" if name.endswith("_total") else "gauge"
                    families[name] = Metric(full.removesuffix("_total"), HELP[name], kind)
                families[name].add_sample(full, labels, value)
        return families.values()


def _each(name: str, label: str, counts: Mapping[str, int], **labels: str) -> list[Sample]:
    return [(name, {**labels, label: key}, count) for key, count in counts.items()]


def _of_daemon(daemon: DaemonView) -> Iterator[Sample]:
    broker = daemon.broker
    yield "build_info", {"daemon": daemon.name, "version": VERSION}, 1
    yield "ready", {}, not daemon.problems
    yield "broker_connected", {}, broker.connected
    yield "broker_connections_total", {}, broker.connections
    yield from _each("broker_refusals_total", "action", broker.refusals)
    yield "broker_queue_delay_seconds", {}, max(line.delay for line in daemon.lines.values())
    yield "unconfirmed_messages", {}, broker.unconfirmed
    yield "unpublished_events", {}, daemon.unpublished
    yield "journal_ok", {}, not daemon.journal.problem
    yield "journal_failures_total", {}, daemon.journal.failures
    yield "history_bytes", {}, daemon.journal.history_bytes


def _of_readings(daemon: DaemonView, line: LineView) -> Iterator[Sample]:
    yield from _each("readings_total", "verdict", line.verdicts)
    yield from _each("invalid_readings_total", "reason", line.reasons)
    yield from _each("lots_total", "conclusion", line.lots)
    yield "missing_readings_total", {}, line.missing
    yield "repeated_readings_total", {}, line.repeated
    yield "late_readings_total", {}, line.late_readings
    yield "odd_timestamps_total", {}, line.odd_timestamps
    yield from _each("delivery_at_risk", "reason", line.risks)
    yield "ratio", {}, line.ratios
    if line.highest_ratio is not None:
        yield "highest_ratio", {}, line.highest_ratio
    yield "latency_seconds", {}, line.latency
    ratio = line.latest.ratio if line.latest else None
    yield "last_reading_timestamp_seconds", {}, line.last_arrival
    if ratio is not None and is_current(daemon, line):
        yield "last_ratio", {}, ratio
    if line.lag is not None and line.fresh:
        yield "lag_seconds", {}, line.lag


def _of_alarms(line: LineView) -> Iterator[Sample]:
    yield "quality_evidence_ratio", {}, line.evidence
    if line.end_point:
        yield "end_point_reached", {}, bool(line.end_point["reached"])
    if line.latest and line.latest.elapsed is not None and line.fresh:
        yield "batch_age", {}, line.latest.elapsed
    if cause := line.alarms["quality"].cause:
        yield "quality_cause_info", {"cause": cause}, 1
    for kind, alarm in line.alarms.items():
        current = alarm.state
        yield "alarm_active", {"kind": kind}, alarm.active
        yield from _each("alarm_state", "state", {state: state == current for state in STATES}, kind=kind)
    for (kind, state), count in line.transitions.items():
        yield "alarm_transitions_total", {"kind": kind, "state": state}, count
    yield from _each("commands_total", "result", line.commands)


def _of_models(line: LineView) -> Iterator[Sample]:
    yield from _each("trend", "state", {trend: trend == line.trend for trend in TRENDS})
    for role, slot in line.slots.items():
        yield "model_ok", {"role": role}, not slot.problem
        yield from _each("model_loads_total", "result", slot.loads, role=role)
        if model := slot.model:
            methods = {str(bundle.file.settings.get("method", "")) for bundle in model.bundles.values()}
            yield "model_info", {"role": role, "model": model.id, "method": ",".join(sorted(methods))}, 1
    if model := line.model:
        yield "promised_reject_ratio", {}, max(bundle.file.limits.alpha for bundle in model.bundles.values())
    if "shadow" in line.slots:
        yield from _each("shadow_readings_total", "verdict", line.shadow_verdicts)
        yield "shadow_disagreements_total", {}, line.shadow_disagreements
