"""Writes the dashboards beside this file, or into the folder given: python deploy/grafana/generate.py"""

import json
import sys
from pathlib import Path
from typing import Any

Json = dict[str, Any]
SOURCE = {"type": "prometheus", "uid": "spectrawatch"}
GREY = "#6e7887"
PLAIN = {"color": {"mode": "fixed", "fixedColor": GREY}}
# By the numbers of the recording rule line:spectrawatch_state:code. The last is for a line that has none.
STATES = [
    ("Normal", "green"),
    ("Cleared, not acknowledged", "yellow"),
    ("Alarm shelved or suppressed", "yellow"),
    ("No current reading", GREY),
    ("Quality alarm", "red"),
    ("Data alarm", "red"),
    ("Silence alarm", "red"),
    ("No broker", "purple"),
    ("No data", GREY),
]
STATE = "line:spectrawatch_state:code"
# Grafana escapes the variable for a quoted string, and it is never used as a pattern.
LINE = 'line="$line"'
# Grafana's schema wants all of these in a link.
LINK: Json = {"icon": "", "tooltip": "", "tags": [], "keepTime": True}
LINK |= {"asDropdown": False, "targetBlank": False, "includeVars": False}
TO_LINE = LINK | {
    "type": "link",
    "title": "Open the line",
    "url": "/d/spectrawatch-line?var-line=${__field.labels.line:percentencode}&${__url_time_range}",
}


def coded(states: list[tuple[str, str]]) -> Json:
    options = {str(code): {"text": text, "color": color} for code, (text, color) in enumerate(states)}
    return {"mappings": [{"type": "value", "options": options}]} | PLAIN


def limit(value: float) -> Json:
    """Red from this value on. The base, which a panel with no data shows too, is not green."""
    steps = [{"value": None, "color": GREY}, {"value": value, "color": "red"}]
    return {"thresholds": {"mode": "absolute", "steps": steps}, "color": {"mode": "thresholds"}}


def panel(kind: str, title: str, size: tuple[int, int], queries: Json, options: Json, field: Json) -> Json:
    # A figure comes from an instant query: the last point of a range may be hours old.
    now = kind == "stat"
    return {
        "type": kind,
        "title": title,
        "gridPos": {"w": size[0], "h": size[1]},
        "datasource": SOURCE,
        "targets": [
            {"refId": chr(65 + n), "expr": expr, "legendFormat": legend, "instant": now, "range": not now}
            for n, (legend, expr) in enumerate(queries.items())
        ],
        "options": options,
        "fieldConfig": {"defaults": {"noValue": "No data", **field}, "overrides": []},
    }


def stat(
    title: str, size: tuple[int, int], expr: str, name: str = "", text: str = "value", **field: Any
) -> Json:
    options = {
        "reduceOptions": {"calcs": ["last"]},
        "colorMode": "background",
        "graphMode": "none",
        "textMode": text,
    }
    return panel("stat", title, size, {name: expr}, options, PLAIN | field)


def graph(title: str, width: int, queries: Json, unit: str, line_at: float | None = None) -> Json:
    field: Json = {"unit": unit, "min": 0, "custom": {"spanNulls": False, "lineWidth": 2}}
    if line_at:
        field["thresholds"] = limit(line_at)["thresholds"]
        field["custom"] |= {"thresholdsStyle": {"mode": "dashed"}, "axisSoftMax": 1.2 * line_at}
    return panel("timeseries", title, (width, 8), queries, {"tooltip": {"mode": "multi"}}, field)


def timeline(title: str, height: int, expr: str) -> Json:
    options = {"showValue": "auto", "mergeValues": True, "perPage": 20}
    return panel("state-timeline", title, (24, height), {"{{line}}": expr}, options, coded(STATES))


def rate(metric: str, by: str, where: str = "", window: str = "$__rate_interval") -> str:
    return f"sum by ({by}) (rate(spectrawatch_{metric}{{{where}}}[{window}]))"


def rejected(where: str = "") -> str:
    some, valid = f'verdict="reject"{where}', f'verdict!="invalid"{where}'
    return (
        f"{rate('readings_total', 'line', some, '5m')} / ({rate('readings_total', 'line', valid, '5m')} > 0)"
    )


def state(where: str = "", memory: str = "$__range") -> str:
    """A line whose monitor has gone stays on the screen, as `No data`."""
    gone = f"max by (line) (last_over_time({STATE}{{{where}}}[{memory}])) * 0 + {len(STATES) - 1}"
    return f"max by (line) ({STATE}{{{where}}}) or {gone}"


def plant() -> list[Json]:
    alarms = 'spectrawatch_alarm_state{state="unacknowledged"}'
    size = (6, 4)
    return [
        stat("Alarms to acknowledge", size, f"sum({alarms})", **limit(1)),
        stat("Monitors down", size, 'sum(1 - up{job="spectrawatch"})', **limit(1)),
        stat("Monitors not ready", size, "sum(1 - spectrawatch_ready)", **limit(1)),
        stat("Models refused", size, "sum(1 - spectrawatch_model_ok)", **limit(1)),
        stat("Lines", (24, 10), state(), "{{line}}", "value_and_name", links=[TO_LINE], **coded(STATES)),
        timeline("History", 9, state(memory="5m")),
        graph("Rejected, over 5 minutes", 12, {"{{line}}": rejected()}, "percentunit"),
        graph("Readings a second", 12, {"{{line}}": rate("readings_total", "line")}, "short"),
        graph("Wait at the broker", 8, {"{{instance}}": "spectrawatch_broker_queue_delay_seconds"}, "s"),
        graph(
            "CPU",
            8,
            {"{{instance}}": 'rate(process_cpu_seconds_total{job="spectrawatch"}[1m])'},
            "percentunit",
        ),
        graph("Memory", 8, {"{{instance}}": 'process_resident_memory_bytes{job="spectrawatch"}'}, "bytes"),
    ]


def line() -> list[Json]:
    def gauge(metric: str) -> str:
        return f"max(spectrawatch_{metric}{{{LINE}}})"

    def quantile(share: float, metric: str) -> str:
        return f"histogram_quantile({share}, {rate(f'{metric}_bucket', 'le', LINE)})"

    def current(metric: str) -> str:
        """Only while the state is one that rests on a fresh, valid reading."""
        return f"{gauge(metric)} and on () (max({STATE}{{{LINE}}}) < 3 or max({STATE}{{{LINE}}}) == 4)"

    faults = {
        "{{reason}}": f"{rate('invalid_readings_total', 'reason', LINE)} > 0",
        "missing": rate("missing_readings_total", "line", LINE),
    }
    # A histogram cannot give the highest: it knows nothing above its last bound.
    highest = f"max(max_over_time(spectrawatch_highest_ratio{{{LINE}}}[$__rate_interval]))"
    ratios = {"median": quantile(0.5, "ratio"), "highest": highest}
    shares = {"observed": rejected(f", {LINE}"), "promised": gauge("promised_reject_ratio")}
    delays = {
        "scoring, 99th percentile": quantile(0.99, "latency_seconds"),
        "age on arrival": gauge("lag_seconds"),
    }
    age = f"time() - ({gauge('last_reading_timestamp_seconds')} > 0)"
    model = f'spectrawatch_model_info{{role="live", {LINE}}}'
    cause = f"spectrawatch_quality_cause_info{{{LINE}}}"
    files = f"min(spectrawatch_model_ok{{{LINE}}})"
    return [
        stat("State", (5, 5), state(LINE), **coded(STATES)),
        stat("Cause of the alarm", (4, 5), cause, "{{cause}}", "name", noValue="None"),
        stat("Latest ratio to the limit", (4, 5), current("last_ratio"), decimals=2),
        stat("Age of the latest reading", (4, 5), age, unit="s", decimals=0),
        stat("Model", (4, 5), model, "{{model}} ({{method}})", "name"),
        stat("Model files", (3, 5), files, **coded([("Refused", "red"), ("Loaded", GREY)])),
        timeline("History", 4, state(LINE, "5m")),
        graph("Ratio to the limit, from every reading", 12, ratios, "short", 1),
        graph("Evidence of a change", 12, {"evidence": current("quality_evidence_ratio")}, "percentunit", 1),
        graph("Rejected, over 5 minutes", 12, shares, "percentunit"),
        graph("Readings a second", 12, {"{{verdict}}": rate("readings_total", "verdict", LINE)}, "short"),
        graph("Invalid and missing readings a second", 12, faults, "short"),
        graph("Latency and lag", 12, delays, "s"),
    ]


def dashboard(name: str, title: str, panels: list[Json], variables: list[Json]) -> Json:
    x = y = 0
    for number, each in enumerate(panels, 1):
        each["id"], place = number, each["gridPos"]
        place |= {"x": x, "y": y}
        x, y = (x + place["w"], y) if x + place["w"] < 24 else (0, y + place["h"])
    return {
        "uid": f"spectrawatch-{name}",
        "title": title,
        "tags": ["spectrawatch"],
        "schemaVersion": 41,
        "graphTooltip": 1,
        "time": {"from": "now-1h", "to": "now"},
        "refresh": "10s",
        "links": [LINK | {"type": "dashboards", "title": "SpectraWatch", "tags": ["spectrawatch"]}],
        "annotations": {"list": []},
        "templating": {"list": variables},
        "panels": panels,
    }


def write(folder: Path) -> None:
    choice = {"type": "query", "name": "line", "label": "Line", "datasource": SOURCE, "refresh": 2, "sort": 1}
    choice |= {"query": "label_values(spectrawatch_readings_total, line)", "allowCustomValue": False}
    for name, title, panels, variables in (
        ("plant", "Plant overview", plant(), []),
        ("line", "Line", line(), [choice]),
    ):
        text = json.dumps(dashboard(name, title, panels, variables), indent=2)
        (folder / f"{name}.json").write_text(f"{text}\n")


if __name__ == "__main__":
    write(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).with_name("dashboards"))
