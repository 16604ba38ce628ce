"""What the page shows, as JSON."""

import msgspec

from spectrawatch.alarms.states import NORMAL
from spectrawatch.base.clock import BEHIND_SECONDS
from spectrawatch.daemon.view import DaemonView, LineView
from spectrawatch.model import Model
from spectrawatch.model.verdict import Verdict
from spectrawatch.web.spectrum_plot import bundle_of, latest_spectrum
from spectrawatch.web.status import is_current, status


def render(daemon: DaemonView, chosen: str) -> bytes:
    """Every line's state, and all about the chosen one: the first, if there is none of that name."""
    line = daemon.lines.get(chosen) or next(iter(daemon.lines.values()))
    states = {name: status(daemon, each)._asdict() for name, each in daemon.lines.items()}
    snapshot = {
        "name": daemon.name,
        "time": daemon.made_at,
        "connected": daemon.broker.connected,
        "problems": daemon.problems,
        "lines": [{"name": name, **state} for name, state in states.items()],
        "line": {"name": line.name, **states[line.name], "current": is_current(daemon, line), **_about(line)},
    }
    return msgspec.json.encode(snapshot)


def _about(line: LineView) -> dict[str, object]:
    return {
        "topic": line.topic,
        "latest": line.latest,
        "recent": line.recent,
        "lag": lag if (lag := line.lag) and lag >= BEHIND_SECONDS else None,
        "age": line.age,
        "late": line.late,
        "counts": line.verdicts,
        "missing": line.missing,
        "evidence": line.evidence,
        "end_point": line.end_point,
        "alarms": [
            {"kind": kind, **alarm.describe()} for kind, alarm in line.alarms.items() if alarm.state != NORMAL
        ],
        "events": line.events[::-1],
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
