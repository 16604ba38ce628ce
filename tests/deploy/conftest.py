"""The shipped broker, monitor and instrument, run on loopback with only their paths and addresses changed."""

import os
import signal
import sys
from pathlib import Path

import pytest
import yaml

from made_up import spectrawatch
from plant import Daemon, Plant, Process

DEPLOY = Path(__file__).parents[2] / "deploy"
PASSWORDS = {f"{user}_PASSWORD": f"{user.lower()}-secret" for user in ("MONITOR", "INSTRUMENT", "OPERATOR")}


@pytest.fixture(scope="session")
def deploy():
    return DEPLOY


@pytest.fixture(scope="session")
def example(tmp_path_factory):
    folder = tmp_path_factory.mktemp("example")
    spectrawatch("demo", "--save", folder)
    return folder


class Stack(Plant):
    environment = os.environ | PASSWORDS
    services = yaml.safe_load((DEPLOY / "compose/compose.yaml").read_text())["services"]

    def shipped_broker(self):
        """Started by the Compose stack's script, which writes the password file."""
        passwords, script = self.folder / "passwords", self.folder / "start-broker.sh"
        passwords.touch(0o600)
        settings = {"password_file": passwords, "acl_file": DEPLOY / "mosquitto/acl"}
        self.start_broker(DEPLOY / "mosquitto/mosquitto.conf", **settings).stop()
        text = (
            (DEPLOY / "compose/start-broker.sh")
            .read_text()
            .replace("exec mosquitto", f"exec {self.mosquitto}")
        )
        for inside in ("/mosquitto/secrets", "/mosquitto/config"):
            text = text.replace(inside, str(self.folder))
        script.write_text(text)
        self.broker.command = ["env", *(f"{name}={value}" for name, value in PASSWORDS.items()), "sh", script]
        return self.broker.start()

    def monitor(self):
        shipped = yaml.safe_load((DEPLOY / "compose/monitor.yaml").read_text())
        for line in shipped["lines"].values():
            line["model"] = f"{DEPLOY.parent}{line['model']}"
        login = shipped["broker"] | {"url": self.broker.url}
        daemon = Daemon(self.folder, self.broker.url, shipped["lines"], shipped["name"], login)
        self.callback(daemon.kill)
        return daemon.start(env=self.environment)

    def instrument(self, example, *more):
        words = [
            word.replace("/example", str(example)).replace("mqtt://broker:1883", self.broker.url)
            for word in self.services["instrument"]["command"]
        ]
        return self.run([sys.executable, "-m", "spectrawatch", *words, *more], "instrument")

    def login(self, user):
        return self.client(user, login=(user, PASSWORDS[f"{user.upper()}_PASSWORD"]))

    def run(self, command, name):
        process = Process(command, self.folder / f"{name}.log")
        self.callback(process.kill)
        # A test run in the background would hand down an ignored SIGINT.
        process.spawn(env=self.environment, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
        return process


@pytest.fixture
def stack(program, tmp_path):
    with Stack(program("mosquitto"), tmp_path) as stack:
        stack.shipped_broker()
        yield stack
