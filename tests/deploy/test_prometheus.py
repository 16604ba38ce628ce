"""The alert rules under `promtool test rules`, and the Alertmanager example under `amtool`."""

import json
import re
import subprocess
import threading
from contextlib import closing
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import yaml

from plant import Process, free_port, wait_for

LINE = 'job="spectrawatch", instance="edge", line="a"'
UP = 'up{job="spectrawatch", instance="edge"}'


def of_line(metric, **labels):
    return f"spectrawatch_{metric}{{{', '.join([LINE, *(f'{k}={v!r}' for k, v in labels.items())])}}}"


def of_daemon(metric):
    return f'spectrawatch_{metric}{{job="spectrawatch", instance="edge"}}'


def alarm(kind):
    def state(name, of=kind):
        return of_line("alarm_state", kind=of, state=name)

    returns = of_line("alarm_transitions_total", kind=kind, state="returned_unacknowledged")
    other = "data" if kind == "quality" else "quality"
    return (
        [{state("unacknowledged"): "0 1 0"}, {state("acknowledged"): "0 1 0"}, {returns: "0 0 1 1"}],
        [
            {state("unacknowledged"): "0x40", state("shelved"): "1x40", returns: "3x40"},
            {state("suppressed"): "1x40", state("unacknowledged", other): "1x40"},
        ],
    )


def caused(cause, state="unacknowledged"):
    alarm_state = of_line("alarm_state", kind="quality", state=state)
    return {of_line("quality_cause_info", cause=cause): "1x5", alarm_state: "1x5"}


def rates(accepted, rejected, normal="1x90"):
    """So many readings each five minutes for over seven hours, under a promise of 5%."""
    return {
        of_line("readings_total", verdict="accept"): f"0+{accepted}x90",
        of_line("readings_total", verdict="reject"): f"0+{rejected}x90",
        of_line("readings_total", verdict="invalid"): "0+1000x90",
        of_line("promised_reject_ratio"): "0.05x90",
        of_line("alarm_state", kind="quality", state="normal"): normal,
    }


def one(series, fires, *quiet):
    return [{series: fires}], [{series: values} for values in quiet]


READY, CONNECTED = of_daemon("ready"), of_daemon("broker_connected")
# For each alert: series that must fire it, and series that must not. A sample is 30 s, except in `rates`.
CASES = {
    "QualityAlarm": alarm("quality"),
    "InstrumentFault": (
        [caused("axis_shift"), caused("noise")],
        [caused("product"), caused("wet"), caused("noise", "shelved")],
    ),
    "DataAlarm": alarm("data"),
    "SilenceAlarm": alarm("silence"),
    "ReadingsMissing": one(of_line("missing_readings_total"), "0 0 1x5", "7x9 0x9"),
    "ReloadFailed": one(of_line("model_ok", role="live"), "1 0x3", "1 0 1x9"),
    "SlowDrift": (
        [{of_line("trend", state="drift"): "0 1x3"}],
        [{of_line("trend", state="drift"): "0x9", of_line("trend", state="step"): "1x9"}],
    ),
    "RejectRateHigh": (
        [rates(80, 20)],
        [
            rates(90, 10),
            rates(0.1, 0.1),
            rates(80, 20, "1 0x45 1x45"),
            rates(80, 20) | {of_line("end_point_reached"): "0x90"},
        ],
    ),
    "RejectRateLow": ([rates(1000, 1)], [rates(980, 20), rates(10, 0)]),
    "DaemonDown": (
        [{UP: "1 0x3"}, {'up{job="other"}': "1x40"}],
        [{UP: "1 0 1x40", 'up{job="other"}': "0x40"}],
    ),
    "BrokerLost": one(CONNECTED, "1 0x2", "1 0 1x9"),
    "SessionLost": one(of_line("delivery_at_risk", reason="session_lost"), "1x30 0", "0x40"),
    "DeliveryAtRisk": (
        [
            {of_line("delivery_at_risk", reason=why): "1x40"}
            for why in ("session_capped", "qos_0", "no_retain")
        ],
        [{of_line("delivery_at_risk", reason="qos_0"): "0x40"}],
    ),
    "BrokerFlapping": one(of_daemon("broker_connections_total"), "0+2x30", "0+1x5 5x30"),
    "NotReady": ([{READY: "0x4", CONNECTED: "1x4"}], [{READY: "0x9 1x9", CONNECTED: "0x9 1x9"}]),
    "FallingBehind": one(of_daemon("broker_queue_delay_seconds"), "20x12", "10x30", "60x5 0x20"),
}


@pytest.fixture
def alerts(deploy):
    groups = yaml.safe_load((deploy / "prometheus/rules.yml").read_text())["groups"]
    return {rule["alert"]: rule for group in groups for rule in group["rules"] if "alert" in rule}


@pytest.fixture
def evaluate(deploy, program, tmp_path):
    """Checks that, with these series, an expression has this value (None for no value) at this time."""

    def evaluate(*cases, step="30s"):
        tests = [
            {
                "name": str(series),
                "interval": step,
                "input_series": [{"series": name, "values": values} for name, values in series.items()],
                "promql_expr_test": [
                    {
                        "expr": expr,
                        "eval_time": at,
                        "exp_samples": [] if value is None else [{"value": value}],
                    }
                ],
            }
            for series, expr, at, value in cases
        ]
        file = {"rule_files": [str(deploy / "prometheus/rules.yml")], "evaluation_interval": step}
        (tmp_path / "cases.yml").write_text(yaml.safe_dump(file | {"tests": tests}))
        subprocess.run([program("promtool"), "test", "rules", tmp_path / "cases.yml"], check=True)

    return evaluate


@pytest.mark.parametrize("name", CASES)
def test_each_alert_fires_and_stays_quiet(evaluate, name):
    ever = f'max(max_over_time(ALERTS{{alertname="SpectraWatch{name}", alertstate="firing"}}[1d]))'
    at, step = ("7h", "5m") if "Rate" in name else ("20m", "30s")
    firing, quiet = CASES[name]
    evaluate(
        *((series, ever, at, 1) for series in firing),
        *((series, ever, at, None) for series in quiet),
        step=step,
    )


def test_a_line_s_state_is_normal_only_with_a_current_reading_and_no_alarm(evaluate):
    idle = {of_line("readings_total", verdict=verdict): "5" for verdict in ("accept", "reject")}
    idle |= {of_line("alarm_active", kind="quality"): "0", CONNECTED: "1"}
    normal = idle | {of_line("last_ratio"): "0.5"}
    alarms = [
        {of_line("alarm_state", kind=kind, state="acknowledged"): "1"}
        for kind in ("quality", "data", "silence")
    ]
    in_order = [
        normal,
        normal | {of_line("alarm_state", kind="data", state="returned_unacknowledged"): "1"},
        normal | {of_line("alarm_active", kind="quality"): "1"},
        idle,
        normal | alarms[0],
        idle | alarms[0] | alarms[1],
        idle | alarms[0] | alarms[2],
        idle | alarms[2] | {CONNECTED: "0"},
    ]
    evaluate(*((series, "max(line:spectrawatch_state:code)", "0m", n) for n, series in enumerate(in_order)))


def test_each_alert_has_cases_and_a_section_in_the_runbook(alerts, deploy):
    assert set(alerts) == {f"SpectraWatch{name}" for name in CASES}
    grafana = yaml.safe_load((deploy / "grafana/provisioning/alerting/spectrawatch.yaml").read_text())
    everything = alerts | {rule["title"]: rule for rule in grafana["groups"][0]["rules"] if "labels" in rule}
    assert set(re.findall(r"^## (\w+)$", (deploy.parent / "docs/runbook.md").read_text(), re.M)) == set(
        everything
    )
    for name, rule in everything.items():
        assert rule["annotations"]["runbook_url"] == f"docs/runbook.md#{name.lower()}"


def test_the_alertmanager_example_routes_by_severity(alerts, deploy, program):
    file = deploy / "prometheus/alertmanager.yml"
    subprocess.run([program("amtool"), "check-config", file], check=True)
    receivers = {"critical": "control-room", "warning": "engineers"}
    for severity in {rule["labels"]["severity"] for rule in alerts.values()}:
        route = [
            "config",
            "routes",
            "test",
            f"--config.file={file}",
            f"--verify.receivers={receivers[severity]}",
        ]
        subprocess.run([program("amtool"), *route, f"severity={severity}"], check=True)
    assert set(re.findall(r"SpectraWatch\w+", file.read_text())) <= set(alerts)


def test_a_second_line_s_alarm_does_not_wait_for_the_first_line_s_next_message(deploy, program, tmp_path):
    received = []

    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            received.append([alert["labels"]["line"] for alert in message["alerts"]])
            self.send_response(200)
            self.end_headers()

    def fire(line):
        labels = {
            "alertname": "SpectraWatchQualityAlarm",
            "severity": "critical",
            "instance": "e",
            "line": line,
        }
        with closing(HTTPConnection("127.0.0.1", port, timeout=10)) as connection:
            alerts = json.dumps(
                [{"labels": labels, "startsAt": "2020-01-01T00:00:00Z"}]
            )  # past its first wait
            connection.request("POST", "/api/v2/alerts", alerts, {"Content-Type": "application/json"})
            return connection.getresponse().status == 200

    server, port = HTTPServer(("127.0.0.1", 0), Receiver), free_port()
    threading.Thread(target=server.serve_forever, daemon=True).start()
    config = yaml.safe_load((deploy / "prometheus/alertmanager.yml").read_text())
    hook = [{"url": f"http://127.0.0.1:{server.server_port}"}]
    config["receivers"] = [{"name": each["name"], "webhook_configs": hook} for each in config["receivers"]]
    (tmp_path / "config.yml").write_text(yaml.safe_dump(config))
    options = [f"--config.file={tmp_path}/config.yml", f"--storage.path={tmp_path}"]
    options += [f"--web.listen-address=127.0.0.1:{port}", "--cluster.listen-address="]
    manager = Process([program("prometheus-alertmanager"), *options], tmp_path / "log")
    manager.spawn()
    try:
        for count, line in enumerate("abc", 1):
            wait_for(lambda line=line: fire(line))
            wait_for(lambda count=count: len(received) >= count)
    finally:
        manager.kill()
        server.shutdown()
        server.server_close()
    assert received == [["a"], ["b"], ["c"]]
