"""What the page shows, read from the running daemon on the HTTP thread and only when asked for."""

import time

import msgspec

from spectrawatch.alarms.states import NORMAL
from spectrawatch.daemon.loop import Daemon
from spectrawatch.line.judge import Line
from spectrawatch.model import Model
from spectrawatch.model.verdict import Verdict
from spectrawatch.web.spectrum_plot import bundle_of, latest_spectrum
from spectrawatch.web.status import BEHIND_SECONDS, is_current, status


def render(daemon: Daemon, chosen: str) -> bytes:
    """Every line's state, and all about the chosen one: the first, if there is none of that name."""
    line = daemon.lines.get(chosen) or next(iter(daemon.lines.values()))
    states = {name: status(daemon, each)._asdict() for name, each in daemon.lines.items()}
    snapshot = {
        "name": daemon.config.name,
        "time": time.time(),
        "connected": daemon.link.connected,
        "problems": daemon.problems(),
        "lines": [{"name": name, **state} for name, state in states.items()],
        "line": {"name": line.name, **states[line.name], "current": is_current(daemon, line), **_about(line)},
    }
    return msgspec.json.encode(snapshot)


def _about(line: Line) -> dict[str, object]:
    # The scoring thread goes on appending, and `list` copies a deque in one step.
    return {
        "topic": line.settings.topic,
        "latest": line.latest,
        "recent": list(line.tally.recent),
        "lag": lag if (lag := line.tally.lag) and lag >= BEHIND_SECONDS else None,
        "counts": line.tally.verdicts,
        "missing": line.tally.missing,
        "evidence": line.state.panel.chart.level,
        "alarms": [
            {"kind": kind, **alarm.describe()}
            for kind, alarm in line.panel.alarms.items()
            if alarm.state != NORMAL
        ],
        "events": list(line.events)[::-1],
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
    }
