"""No container is run: these hold the recipes to each other, and run their commands outside one."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from made_up import spectrawatch
from plant import wait_for

PASSWORDS = [f"{user}_PASSWORD" for user in ("MONITOR", "INSTRUMENT", "OPERATOR", "GRAFANA")]


@pytest.fixture
def compose(deploy, program):
    def config(passwords):
        words = [
            "--file",
            deploy / "compose/compose.yaml",
            "--env-file",
            os.devnull,
            "config",
            "--format=json",
        ]
        environment = {"PATH": os.environ["PATH"]} | dict.fromkeys(passwords, "secret")
        return subprocess.run(
            [program("docker-compose"), *words], env=environment, capture_output=True, text=True
        )

    return config


@pytest.fixture
def kubernetes(deploy):
    return {
        part["kind"]: part for part in yaml.safe_load_all((deploy / "kubernetes/monitor.yaml").read_text())
    }


def test_the_stack_is_valid_on_loopback_and_mounts_only_what_exists(compose, deploy):
    done = compose(PASSWORDS)
    assert done.returncode == 0, done.stderr
    services = json.loads(done.stdout)["services"].values()
    assert {port["host_ip"] for service in services for port in service.get("ports", [])} == {"127.0.0.1"}
    mounts = [
        mount for service in services for mount in service.get("volumes", []) if mount["type"] == "bind"
    ]
    assert {(Path(mount["source"]).exists(), mount["read_only"]) for mount in mounts} == {(True, True)}
    stages = re.findall(r"^FROM .* AS (.*)", (deploy / "container/Dockerfile").read_text(), re.M)
    assert {service["build"]["target"] for service in services if "build" in service} <= set(stages)


@pytest.mark.parametrize("absent", PASSWORDS)
def test_no_password_has_a_default(compose, absent):
    done = compose(set(PASSWORDS) - {absent})
    assert (done.returncode != 0, absent in done.stderr) == (True, True)


def test_the_builder_gets_all_that_the_recipe_copies_and_no_more(deploy):
    copied = re.findall(r"^COPY (?!--)(.*) \S+$", (deploy / "container/Dockerfile").read_text(), re.M)
    allowed = re.findall(r"^!(.*)", (deploy.parent / ".dockerignore").read_text(), re.M)
    assert sorted(" ".join(copied).split()) == sorted(allowed)
    assert [name for name in allowed if not (deploy.parent / name).exists()] == []


def test_the_health_check_and_the_probes_follow_the_daemon(stack, deploy, kubernetes):
    daemon = stack.monitor()
    check = re.search(r'CMD (\["python".*)', (deploy / "container/Dockerfile").read_text())[1]
    words = [sys.executable, *json.loads(check.replace("9464", str(daemon.port)))[1:]]
    (container,) = kubernetes["StatefulSet"]["spec"]["template"]["spec"]["containers"]
    paths = [container[f"{probe}Probe"]["httpGet"]["path"] for probe in ("startup", "liveness", "readiness")]

    def answers():
        return [subprocess.run(words).returncode, *(daemon.get(path)[0] for path in paths)]

    assert answers() == [0, 200, 200, 200]
    stack.broker.stop()
    wait_for(lambda: answers() == [1, 200, 200, 503])


@pytest.mark.parametrize("kind", ["systemd", "compose", "kubernetes"])
def test_each_shipped_configuration_passes_check(deploy, kubernetes, tmp_path, kind):
    text = (deploy / kind / "monitor.yaml").read_text()
    if kind == "kubernetes":
        text = kubernetes["ConfigMap"]["data"]["monitor.yaml"]
    # Absolute paths move into the test's folder.
    (tmp_path / "monitor.yaml").write_text(text.replace(": /", ": "))
    (tmp_path / "models").symlink_to(deploy.parent / "models")
    for folder in (tmp_path, tmp_path / "run/secrets/broker"):
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "password").write_text("secret\n")
    done = spectrawatch("check", tmp_path / "monitor.yaml", env=os.environ | {"MONITOR_PASSWORD": "secret"})
    assert "are sound" in done.stdout
