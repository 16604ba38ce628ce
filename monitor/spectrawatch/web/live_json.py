"""The present, as the page shows it."""

from spectrawatch.alarms.states import NORMAL
from spectrawatch.base.clock import BEHIND_SECONDS
from spectrawatch.daemon.view import DaemonView, LineView
from spectrawatch.model import Model
from spectrawatch.model.verdict import Verdict
from spectrawatch.web import event_rows
from spectrawatch.web.spectrum_plot import bundle_of, latest_spectrum
from spectrawatch.web.status import is_current, status, urgency

COURSE_POINTS = 60


def snapshot(daemon: DaemonView, chosen: str | None) -> dict[str, object]:
    """Every line's state, the most urgent first, and all about the chosen one if it exists.

    With none chosen, each line has its recent course instead.
    """
    states = {name: status(daemon, each) for name, each in daemon.lines.items()}
    lines = {
        name: {
            "name": name,
            **states[name]._asdict(),
            "current": is_current(daemon, line),
            "alarms": _alarms(line),
            "age": line.age,
            "lot": line.lot,
            "course": _course(line) if chosen is None else None,
        }
        for name, line in sorted(daemon.lines.items(), key=lambda item: urgency(item[1], states[item[0]]))
    }
    line = daemon.lines.get(chosen or "")
    return {
        "name": daemon.name,
        "time": daemon.made_at,
        "connected": daemon.broker.connected,
        "problems": daemon.problems,
        "shifts": daemon.http.shifts,
        "lines": list(lines.values()),
        "line": line and lines[line.name] | _about(line),
        # It changes with every event, so the page knows when to read the past again.
        "news": hash(tuple(each.events[-1].id for each in daemon.lines.values() if each.events)) % 2**50,
    }


def _alarms(line: LineView) -> list[dict[str, object]]:
    return [
        {"kind": kind, **alarm.describe(), "lot": alarm.lot, "signature": alarm.signature}
        for kind, alarm in line.alarms.items()
        if alarm.state != NORMAL
    ]


def _course(line: LineView) -> list[float | None]:
    """The highest ratio of each few of the latest readings; None where all were invalid."""
    ratios, step = [ratio for _, ratio, _ in line.recent], max(-(-len(line.recent) // COURSE_POINTS), 1)
    parts = (ratios[start : start + step] for start in range(0, len(ratios), step))
    return [max((ratio for ratio in part if ratio is not None), default=None) for part in parts]


def _about(line: LineView) -> dict[str, object]:
    return {
        "topic": line.topic,
        "product": line.product,
        "latest": line.latest,
        "recent": line.recent,
        "lag": lag if (lag := line.lag) and lag >= BEHIND_SECONDS else None,
        "late": line.late,
        "frozen": line.frozen,
        "counts": line.verdicts,
        "missing": line.missing,
        "evidence": line.evidence,
        "trend": line.trend,
        "end_point": line.end_point,
        "events": event_rows.rows(line.events),
        "spectrum": latest_spectrum(line),
        "model": _model(model, line.latest) if (model := line.model) else None,
        "refused": line.slots["live"].problem,
    }


def _model(model: Model, latest: Verdict | None) -> dict[str, object]:
    file = bundle_of(model, latest).file
    return {
        "id": model.id,
        "method": file.settings.get("method"),
        "classes": list(model.bundles),
        "axis": f"{model.axis.span()}, {len(model.axis):,} points",
        "alpha": file.limits.alpha,
        "trajectory": file.trajectory,
    }
