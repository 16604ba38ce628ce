"""Grafana itself is not run: its files are held to its schema, and their queries to a real Prometheus."""

import json
import re
import shutil
import signal
import subprocess
import sys
import time
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlencode

import jsonschema
import pytest
import yaml

from plant import free_port, reading, wait_for

# Variables that Grafana defines itself.
BUILT_IN = {"__range", "__rate_interval", "__field", "__url_time_range"}


@pytest.fixture
def dashboards(deploy):
    return {name: (deploy / f"grafana/dashboards/{name}.json").read_text() for name in ("plant", "line")}


def provisioned(deploy, kind):
    return yaml.safe_load((deploy / f"grafana/provisioning/{kind}/spectrawatch.yaml").read_text())


def test_the_dashboards_are_what_their_generator_makes(deploy, dashboards, tmp_path):
    subprocess.run([sys.executable, deploy / "grafana/generate.py", tmp_path], check=True)
    assert {file.stem: file.read_text() for file in tmp_path.iterdir()} == dashboards


def test_the_dashboards_fit_grafana_s_schema(dashboards, shared):
    schema = json.loads((shared / "grafana/dashboard.jsonschema.json").read_text())
    for text in dashboards.values():
        jsonschema.validate(json.loads(text), schema)


def test_the_dashboards_ask_for_nothing_that_is_not_provisioned(deploy, dashboards):
    (source,) = provisioned(deploy, "datasources")["datasources"]
    for text in dashboards.values():
        board = json.loads(text)
        variables = board["templating"]["list"]
        assert set(re.findall(r"\$\{?(\w+)", text)) <= BUILT_IN | {variable["name"] for variable in variables}
        assert {part["datasource"]["uid"] for part in board["panels"] + variables} == {source["uid"]}
    grafana = yaml.safe_load((deploy / "compose/compose.yaml").read_text())["services"]["grafana"]
    (provider,) = provisioned(deploy, "dashboards")["providers"]
    assert f"../grafana/dashboards:{provider['options']['path']}:ro" in grafana["volumes"]
    assert source["url"].removeprefix("$") in grafana["environment"]


@pytest.fixture
def prometheus(stack, deploy, program, tmp_path):
    """Starts one with the shipped configuration, only quicker, and gives a function that asks its API."""
    port = free_port()

    def ask(path, **parameters):
        with closing(HTTPConnection("127.0.0.1", port, timeout=10)) as connection:
            connection.request("GET", f"/api/v1/{path}?{urlencode(parameters)}")
            answer = connection.getresponse()
            body = answer.read()
        if answer.status == 503:
            raise ConnectionError("still starting")
        assert answer.status == 200, body
        return json.loads(body)["data"]

    def start(daemon):
        config = shutil.copytree(deploy / "prometheus", tmp_path / "prometheus") / "prometheus.yml"
        text = config.read_text().replace("monitor:9464", f"127.0.0.1:{daemon.port}")
        config.write_text(text.replace("interval: 5s", "interval: 500ms"))
        options = [f"--web.listen-address=127.0.0.1:{port}", f"--storage.tsdb.path={tmp_path}/series"]
        stack.run([program("prometheus"), f"--config.file={config}", *options], "prometheus")
        return ask

    return start


def test_every_query_returns_data_and_a_dead_monitor_looks_dead(
    stack, prometheus, deploy, dashboards, example
):
    daemon = stack.monitor()
    ask = prometheus(daemon)

    def query(expr):
        for name, value in (("line", "fermenter"), ("__rate_interval", "1m"), ("__range", "1h")):
            expr = expr.replace(f"${name}", value)
        result = ask("query", query=expr, time=time.time())["result"]
        return [each for each in result if each["value"][1] != "NaN"]

    def shown(title):
        """The words of a panel of the line's dashboard."""
        (panel,) = [panel for panel in json.loads(dashboards["line"])["panels"] if panel["title"] == title]
        values = [each["value"][1] for each in query(panel["targets"][0]["expr"])]
        words = panel["fieldConfig"]["defaults"].get("mappings")
        return [words[0]["options"][value]["text"] for value in values] if words else values

    wait_for(lambda: shown("State") == ["No current reading"])
    (sender := stack.login("instrument")).publish("plant/fermenter/ftir", b"no JSON")
    instrument = stack.instrument(example, "--rate=150")
    wait_for(lambda: shown("State") == ["Quality alarm"])
    assert instrument.stop(getattr(signal, stack.services["instrument"]["stop_signal"])) == 0

    (highest,) = re.findall(r'"(max\(max_over_time\(spectrawatch_highest.*)",', dashboards["line"])
    operator, spectrum = (
        stack.login("operator"),
        [1 + (-1) ** point * (1 + point / 594) for point in range(594)],
    )
    sender.publish("plant/fermenter/ftir", reading(spectrum, id="far out", timestamp=time.time()))
    ratio = wait_for(lambda: [v for v in operator.verdicts(1, "fermenter") if v["id"] == "far out"])[0][
        "ratio"
    ]
    assert ratio > 100
    wait_for(lambda: [float(each["value"][1]) for each in query(highest.replace("\\", ""))] == [ratio])

    boards = [json.loads(text) for text in dashboards.values()]
    queries = [target["expr"] for board in boards for panel in board["panels"] for target in panel["targets"]]
    (group,) = provisioned(deploy, "alerting")["groups"]
    relay, watch = (rule["data"][0]["model"]["expr"] for rule in group["rules"])
    wait_for(lambda: query(relay))
    assert [expr for expr in [*queries, watch] if not query(expr)] == []
    assert "SpectraWatchQualityAlarm" in [each["metric"]["rule"] for each in query(relay)]
    # No two alerts may share a group, and the summary must name the line.
    quality = next(each["metric"] for each in query(relay) if each["metric"]["rule"].endswith("QualityAlarm"))
    grouping = group["rules"][0]["notification_settings"]["group_by"]
    assert set(quality) - set(grouping) == {"job", "kind", "severity"}
    assert '$labels "line"' in group["rules"][0]["annotations"]["summary"]
    assert "of fermenter have left" in str(ask("alerts"))
    (variable,) = boards[1]["templating"]["list"]
    metric, label = re.fullmatch(r"label_values\((\w+), (\w+)\)", variable["query"]).groups()
    assert ask(f"label/{label}/values", **{"match[]": metric}) == ["fermenter"]

    daemon.kill()
    wait_for(lambda: shown("State") == ["No data"])
    assert shown("Latest ratio to the limit") == []
