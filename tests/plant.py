"""A real Mosquitto, the real daemon and a client, all on loopback."""

import getpass
import json
import os
import signal
import socket
import subprocess
import sys
import time
import urllib.error
import urllib.request
from collections import defaultdict
from contextlib import ExitStack, suppress

import paho.mqtt.client as mqtt
import yaml
from prometheus_client.parser import text_string_to_metric_families

# Another installation can take the place of this one, such as one with the lowest versions.
DAEMON_PYTHON = os.environ.get("SPECTRAWATCH_DAEMON_PYTHON", sys.executable)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(condition, seconds=30):
    """The condition's first true value."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(OSError):
            if value := condition():
                return value
        time.sleep(0.02)
    raise TimeoutError(f"not within {seconds} s")


def reading(spectrum, **labels):
    return json.dumps({**labels, "spectrum": list(spectrum)}).encode()


class Process:
    """A program that can be stopped and started again, and whose output goes to a file."""

    def __init__(self, command, log_file):
        self.command, self.log_file, self.process = [str(word) for word in command], log_file, None

    def spawn(self, **options):
        with self.log_file.open("a") as log:
            self.process = subprocess.Popen(self.command, stdout=log, stderr=log, **options)

    def stop(self, how=signal.SIGTERM):
        if self.process:
            self.process.send_signal(how)
            return self.process.wait(30)
        return None

    def kill(self):
        self.stop(signal.SIGKILL)

    @property
    def log(self):
        return self.log_file.read_text()


class Broker(Process):
    """A persistent Mosquitto, or one set up by the file `config`. `settings` replace or add options.

    A setting of None removes its option. The listener, the store and the log are always the test's own.
    """

    def __init__(self, mosquitto, folder, config=None, **settings):
        super().__init__([mosquitto, "-c", folder / "mosquitto.conf"], folder / "mosquitto.log")
        self.port = free_port()
        self.url = f"mqtt://127.0.0.1:{self.port}"
        usual = {"allow_anonymous": "true", "persistence": "true", "max_queued_messages": 100_000}
        own = {"listener": f"{self.port} 127.0.0.1", "persistence_location": f"{folder}/"}
        own |= {"log_dest": "stderr", "user": getpass.getuser(), "set_tcp_nodelay": "true"}
        settings = own | ({} if config else usual) | settings
        given = config.read_text().splitlines() if config else []
        lines = [f"{name} {value}" for name, value in settings.items() if value is not None]
        lines += [line for line in given if line.strip().partition(" ")[0] not in settings]
        (folder / "mosquitto.conf").write_text("\n".join(lines) + "\n")

    def start(self):
        self.spawn()
        wait_for(lambda: socket.create_connection(("127.0.0.1", self.port)).close() is None)
        return self


class Daemon(Process):
    """`spectrawatch run`. A line reads `plant/<name>` unless its settings say otherwise."""

    def __init__(self, folder, broker_url, lines, name="edge", broker=None, **settings):
        self.config, self.port = folder / f"{name}.yaml", free_port()
        super().__init__([DAEMON_PYTHON, "-m", "spectrawatch", "run", self.config], folder / f"{name}.log")
        self.settings = {
            "name": name,
            "broker": {"url": broker_url, **(broker or {})},
            "http": {"listen": f"127.0.0.1:{self.port}"},
            "state_dir": f"{name}-state",
            "lines": {line: {"topic": f"plant/{line}", **own} for line, own in lines.items()},
            **settings,
        }
        self.save()

    def save(self):
        self.config.write_text(yaml.safe_dump(json.loads(json.dumps(self.settings, default=str))))

    def start(self, until="/readyz", **options):
        self.spawn(**options)
        try:
            wait_for(lambda: self.process.poll() is not None or self.get(until)[0] == 200)
        except TimeoutError as error:
            raise TimeoutError(f"{until} says {self.get(until)[1]}") from error
        assert self.process.poll() is None, self.log
        return self

    def get(self, path):
        """The status and the text of a page."""
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            answer = direct.open(f"http://127.0.0.1:{self.port}{path}", timeout=10)
        except urllib.error.HTTPError as error:
            answer = error
        with answer:
            return answer.status, answer.read().decode()

    def samples(self):
        families = text_string_to_metric_families(self.get("/metrics")[1])
        return [sample for family in families for sample in family.samples]

    def metric(self, name, **labels):
        """The sum of the series of `spectrawatch_<name>` with these labels, or None if there is none."""
        ours = [s for s in self.samples() if s.name == f"spectrawatch_{name}"]
        values = [s.value for s in ours if labels.items() <= s.labels.items()]
        return sum(values) if values else None


class Client:
    """An instrument and a control room in one. It keeps its session, so it misses nothing in an outage."""

    def __init__(self, port, name="client", login=None, prepare=None):
        self.received = defaultdict(list)
        self.mqtt = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2, name, clean_session=False)
        self.mqtt.reconnect_delay_set(0.1, 0.1)
        self.mqtt.max_inflight_messages_set(0)
        self.mqtt.on_message = lambda _c, _u, message: self.received[message.topic].append(message.payload)
        if login:
            self.mqtt.username_pw_set(*login)
        if prepare:
            prepare(self.mqtt)
        subscribed = []
        self.mqtt.on_subscribe = lambda *_: subscribed.append(True)
        self.mqtt.on_connect = lambda *_: self.mqtt.subscribe("spectrawatch/#", 1)
        self.mqtt.connect("127.0.0.1", port)
        self.mqtt.loop_start()
        wait_for(lambda: subscribed)

    def close(self):
        self.mqtt.disconnect()
        self.mqtt.loop_stop()

    def publish(self, topic, *payloads, retain=False):
        """Returns once the broker has them all."""
        wait_for(self.mqtt.is_connected)
        [self.mqtt.publish(topic, payload, 1, retain) for payload in payloads][-1].wait_for_publish(30)

    def send(self, spectra, line="a", **labels):
        self.publish(f"plant/{line}", *(reading(row, **labels) for row in spectra.tolist()))

    def messages(self, topic):
        return [json.loads(payload) for payload in self.received[f"spectrawatch/{topic}"][:] if payload]

    def verdicts(self, count=0, line="a"):
        """All verdict messages so far, once there are at least `count`."""
        wait_for(lambda: len(self.received[f"spectrawatch/{line}/verdict"]) >= count)
        return self.messages(f"{line}/verdict")

    def ask(self, payload, line="a"):
        """Send one message and give its verdict."""
        before = len(self.received[f"spectrawatch/{line}/verdict"])
        self.publish(f"plant/{line}", payload)
        return self.verdicts(before + 1, line)[before]

    def events(self, line="a", **fields):
        return [event for event in self.messages(f"{line}/event") if fields.items() <= event.items()]

    def event(self, line="a", **fields):
        """The latest event with these fields, once there is one."""
        return wait_for(lambda: self.events(line, **fields))[-1]

    def alarm(self, kind, line="a", **fields):
        """The alarm's current state, once it has these fields."""

        def current():
            states = self.messages(f"{line}/alarm/{kind}")
            return states and fields.items() <= states[-1].items() and states[-1]

        return wait_for(current)

    def command(self, command, line="a", retain=False, **fields):
        """Send a command and give its answer."""
        fields = {"id": f"c{time.time_ns()}", "command": command, "by": "shift 1", "why": "test"} | fields
        before = len(self.events(line, type="command"))
        self.publish(f"spectrawatch/{line}/command", json.dumps(fields), retain=retain)
        return wait_for(lambda: self.events(line, type="command")[before:])[0]


class Plant(ExitStack):
    """Makes brokers, daemons and clients in one folder, and ends them all on leaving."""

    def __init__(self, mosquitto, folder):
        super().__init__()
        self.mosquitto, self.folder = mosquitto, folder

    def start_broker(self, config=None, **settings):
        self.broker = Broker(self.mosquitto, self.folder, config, **settings)
        self.callback(self.broker.kill)
        return self.broker.start()

    def daemon(self, lines, **settings):
        """A daemon of this plant's broker, not yet started."""
        daemon = Daemon(self.folder, self.broker.url, lines, **settings)
        self.callback(daemon.kill)
        return daemon

    def client(self, name="client", **options):
        client = Client(self.broker.port, name, **options)
        self.callback(client.close)
        return client

    def start(self, **line):
        """The usual case: a broker, a client, and a ready daemon with the one line `a`."""
        self.start_broker()
        client = self.client()
        return self.daemon({"a": line}).start(), client

    def passwords(self, **users):
        """A Mosquitto password file with these users and passwords."""
        file = self.folder / "passwords"
        file.write_text("".join(f"{user}:{password}\n" for user, password in users.items()))
        subprocess.run(["mosquitto_passwd", "-U", file], check=True, capture_output=True)
        return file


def log_entries(text):
    return [json.loads(line) for line in text.splitlines()]
