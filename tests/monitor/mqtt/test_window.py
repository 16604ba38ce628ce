"""Acknowledgements wait only as far as the broker's window allows, on a real Mosquitto."""

import io
import socket
import time

import pytest

from plant import wait_for
from spectrawatch.base.log import Log
from spectrawatch.mqtt.link import Link
from spectrawatch.mqtt.names import Names
from spectrawatch.mqtt.outbox import Outgoing
from spectrawatch.mqtt.session import Route
from spectrawatch.mqtt.settings import BrokerSettings


class Receiver:
    """A link with one line, which acknowledges its readings only when one of them cannot wait."""

    def __init__(self, plant, protocol):
        self.runs, self._waiting = [], []
        settings = BrokerSettings(url=plant.broker.url, protocol=protocol)
        names = Names("edge", "spectrawatch")
        self.link = Link(settings, names, plant.folder, Log(io.StringIO()), self._receive, lambda: None)
        self.link.use_lines({"a": Route(("plant/a",), "spectrawatch/a/command", 1000)})
        self.count = self._ticked_at = 0
        self.until(lambda: not self.link.problems())

    def until(self, condition):
        wait_for(lambda: self._step() or condition())

    def _step(self):
        self.link.poll(0.01)
        if time.monotonic() - self._ticked_at > 0.3:
            self._ticked_at = time.monotonic()
            self.link.tick(self._ticked_at)

    def send(self, client, qos=1):
        """Fails if the broker holds the reading back."""
        wanted = self.count + 1
        client.mqtt.publish("plant/a", b"reading", qos)
        self.until(lambda: self.count >= wanted)

    def _receive(self, arrivals):
        self._waiting += arrivals
        self.count += sum(bool(arrival.line) for arrival in arrivals)
        if not all(arrival.may_wait for arrival in arrivals):
            self.runs.append(sum(bool(arrival.line) for arrival in self._waiting))
            for arrival in self._waiting:
                self.link.send(Outgoing("", acknowledges=arrival.packet))
            self._waiting.clear()


@pytest.mark.parametrize(("window", "together"), [(1, 1), (4, 3), (1000, 15)])
def test_readings_wait_for_as_much_of_the_window_as_was_measured(plant, window, together):
    plant.start_broker(max_inflight_messages=window)
    client, receiver = plant.client(), Receiver(plant, "3.1.1")
    receiver.send(client)
    assert receiver.runs == [1]
    wait_for(lambda: receiver.send(client) or (receiver.count > 20 and max(receiver.runs) >= together))
    assert max(receiver.runs) == together
    receiver.link.close()


def test_tcp_confirms_a_waiting_reading_at_once_or_the_broker_would_hold_back_the_next(plant):
    plant.start_broker()
    client, receiver = plant.client(), Receiver(plant, "5")
    wait_for(lambda: receiver.send(client) or max(receiver.runs) > 1)
    own = socket.socket(fileno=receiver.link.sessions["a"].connection.wire.fileno())
    try:
        for _ in range(30):
            runs = len(receiver.runs)
            own.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 0)
            receiver.send(client)
            assert len(receiver.runs) > runs or own.getsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK)
    finally:
        own.detach()
    receiver.link.close()


def test_a_reading_that_the_broker_would_not_send_again_never_waits(plant):
    plant.start_broker()
    client, receiver = plant.client(), Receiver(plant, "5")
    wait_for(lambda: receiver.send(client) or max(receiver.runs) > 1)
    for _ in range(5):
        receiver.send(client, qos=0)
    assert [run for run in receiver.runs if run][-4:] == [1] * 4
    receiver.link.close()
