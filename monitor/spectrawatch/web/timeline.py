"""A line's past for its chart: the readings' outline, and the lots, alarms, outages and model changes."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from spectrawatch.daemon.view import LineView
from spectrawatch.events import Event
from spectrawatch.journal.chart import chart_points
from spectrawatch.journal.events_table import latest_events
from spectrawatch.journal.history import History, Selection
from spectrawatch.journal.records import lot_tunnel
from spectrawatch.lots.conclusion import conclude
from spectrawatch.lots.tally import Tally
from spectrawatch.web.event_rows import seconds

POINTS, RECENT_LOTS, MOST_LOTS, MOST_MARKS = 1200, 12, 200, 1000
MODEL_CHANGES = ("loaded", "promoted", "rolled_back")
MARKED = ("raised", "cleared", "broker_lost", "broker_back", "daemon_back", *MODEL_CHANGES)

Mark = dict[str, object]


def chart(history: History, line: LineView, period: Selection) -> dict[str, object]:
    """All that the page draws of a line's past. `whole` says that the line has no reading outside it."""
    points = chart_points(history, line.name, period, POINTS)
    columns: dict[str, object] = {name: points[name].tolist() for name in points.dtype.names or ()}
    for name in ("low", "high"):  # to as few digits as float32 has
        columns[name] = [float(text) for text in points[name].astype(str)]
    recent = list(islice(history.lots(line.name, Selection(), latest_first=True), RECENT_LOTS))
    in_period = history.lots(line.name, period, latest_first=True)
    lots = list(islice((pair for pair in in_period if pair[1].readings), MOST_LOTS))
    running = history.position(line.name).open_lots
    chosen = f"line = ? AND time >= ? AND change IN ({', '.join('?' * len(MARKED))})"
    marked = f"number IN (SELECT number FROM events WHERE {chosen})"
    events = latest_events(history.connection, marked, MOST_MARKS, line.name, period.since, *MARKED)
    return {
        "points": columns,
        "whole": int(np.sum(points["readings"])) >= history.position(line.name).number,
        "lots": [_lot(name, tally, running) for name, tally in lots],
        "recent_lots": [_lot(name, tally, running) for name, tally in recent],
        "marks": [*_alarms(events, line), *_outages(events), *_model_changes(events)],
        "cut": len(lots) == MOST_LOTS or len(events) == MOST_MARKS,
        "tunnel": _tunnel(history, line.name, *recent[0]) if recent else None,
    }


def _lot(name: str, tally: Tally, running: tuple[str, ...]) -> Mark:
    return {
        "lot": name,
        "first": tally.first,
        "last": tally.last,
        "readings": tally.readings,
        "rejected": tally.rejected,
        "running": name in running,
        "end_point": tally.end_point and tally.end_point.time,
        **conclude(tally)._asdict(),
    }


def _alarms(events: list[Event], line: LineView) -> Iterator[Mark]:
    """From each rise to its clearing. An end that lies outside the events is None."""
    for kind, alarm in line.alarms.items():
        first = None
        for event in events:
            if event.kind == kind and event.change == "raised":
                first = seconds(event.time)
            elif event.kind == kind and event.change == "cleared":
                yield {"type": "alarm", "text": f"{kind} alarm", "first": first, "last": seconds(event.time)}
                first = seconds(event.time)
        if alarm.active:
            yield {"type": "alarm", "text": f"{kind} alarm", "first": alarm.since, "last": None}


def _outages(events: list[Event]) -> Iterator[Mark]:
    outages = [event for event in events if event.type == "outage"]
    for event in outages:
        if event.since and (event.until or event is outages[-1]):
            text = "monitor not running" if event.change == "daemon_back" else "no broker"
            last = event.until and seconds(event.until)
            yield {"type": "outage", "text": text, "first": seconds(event.since), "last": last}


def _model_changes(events: list[Event]) -> Iterator[Mark]:
    for event in events:
        if event.type == "model":
            text, time = f"model {event.model} {event.change.replace('_', ' ')}", seconds(event.time)
            yield {"type": "model", "text": text, "first": time, "last": time}


def _tunnel(history: History, line: str, lot: str, tally: Tally) -> Mark | None:
    if not (tunnel := lot_tunnel(history, line, lot, tally)):
        return None
    readings = [(row.elapsed, row.progress, row.verdict) for row in tunnel.rows]
    return {"lot": lot, "trajectory": tunnel.trajectory, "readings": readings}
