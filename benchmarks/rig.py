"""A real Mosquitto with daemons to measure."""

import itertools
import shutil
import socket
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import psutil

from plant import Plant, reading, wait_for
from spectrawatch_trainer import train


def json_readings(spectra, count):
    """Each with an id of its own, since the history leaves out a reading that it has seen."""
    texts = [reading(row, id="NUMBER") for row in spectra.round(6).tolist()]
    return [texts[number % len(texts)].replace(b"NUMBER", b"r%d" % number) for number in range(count)]


def float32_readings(spectra, per_message=1):
    return [part.tobytes() for part in spectra.astype("<f4").reshape(-1, per_message * spectra.shape[1])]


def cpu_seconds(process):
    """Linux's clock of that process; psutil's figure moves in steps of 10 ms."""
    return time.clock_gettime((~process.pid << 3) | 2)


def share_of_a_core(process, during):
    began, before = time.perf_counter(), cpu_seconds(process)
    during()
    return (cpu_seconds(process) - before) / (time.perf_counter() - began)


class Rig(Plant):
    def __init__(self, folder, persistence="false"):
        mosquitto = shutil.which("mosquitto") or shutil.which("mosquitto", path="/usr/sbin")
        super().__init__(mosquitto or sys.exit("This benchmark needs Mosquitto."), folder)
        self._numbers, self._persistence = itertools.count(), persistence

    def __enter__(self):
        self.start_broker(
            max_inflight_messages=1000, max_queued_messages=10**6, persistence=self._persistence
        )
        self.instrument = self.client()
        self.instrument.mqtt.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        return self

    def model(self, reference, **settings):
        folder = self.folder / f"model-{next(self._numbers)}"
        train(reference, report=False, **settings).save(folder)
        return folder

    @contextmanager
    def running(self, *lines, peer=None):
        """A ready daemon with its own session and topics; or, given its arguments, the plain loop."""
        name = f"edge-{next(self._numbers)}"
        daemon = self.daemon({f"{name}-{i}": line for i, line in enumerate(lines)}, name=name)
        if peer is not None:
            daemon.command = [sys.executable, Path(__file__).with_name("plain_loop.py"), daemon.config, *peer]
        began = time.perf_counter()
        daemon.start()
        try:
            yield Watched(self.instrument, daemon, time.perf_counter() - began)
        finally:
            daemon.kill()
            self.instrument.received.clear()


class Watched:
    def __init__(self, client, daemon, start_seconds):
        self.client, self.daemon, self.start_seconds = client, daemon, start_seconds
        self.lines, self.process = list(daemon.settings["lines"]), psutil.Process(daemon.process.pid)

    @property
    def cpu_seconds(self):
        return cpu_seconds(self.process)

    @property
    def megabytes(self):
        return self.process.memory_info().rss / 1e6

    @property
    def answered(self):
        return sum(len(self.client.received[f"spectrawatch/{line}/verdict"]) for line in self.lines)

    def backlog(self, messages):
        """The CPU seconds a message, when all of them are waiting at the broker."""
        self.process.suspend()
        self.client.publish(f"plant/{self.lines[0]}", *messages)
        before, wanted = self.cpu_seconds, self.answered + len(messages)
        self.process.resume()
        wait_for(lambda: self.answered >= wanted, 300)
        return (self.cpu_seconds - before) / len(messages)

    def stream(self, messages, rate):
        """Send the messages evenly, to each line in turn. Gives each one's seconds until its verdict."""
        sent, arrived = [], []
        self.client.mqtt.message_callback_add(
            "spectrawatch/+/verdict", lambda *_: arrived.append(time.perf_counter())
        )
        began = time.perf_counter()
        for number, (line, message) in enumerate(zip(itertools.cycle(self.lines), messages)):
            time.sleep(max(began + number / rate - time.perf_counter(), 0))
            sent.append(time.perf_counter())
            self.client.mqtt.publish(f"plant/{line}", message, 1)
        wait_for(lambda: len(arrived) >= len(sent))
        self.client.mqtt.message_callback_remove("spectrawatch/+/verdict")
        return np.subtract(arrived, sent)
