import socket
import tracemalloc
from contextlib import contextmanager

import pytest
from hypothesis import given
from hypothesis import strategies as st
from paho.mqtt.client import CallbackAPIVersion, Client, MQTTv5, MQTTv311
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties

from made_up import good
from plant import reading
from spectrawatch.mqtt.wire import HEADER_ROOM, PING_RESPONSE, Wire

LIMIT = 300


@contextmanager
def wired(mqtt5=True):
    ours, theirs = socket.socketpair()
    with ours, theirs:
        ours.setblocking(False)
        yield Wire(ours, mqtt5, serial=3, largest_payload=LIMIT), theirs


def by_paho(messages, mqtt5, properties=None):
    """The bytes that paho writes for these messages. Those at QoS 1 are numbered by their place, from 1."""
    client = Client(CallbackAPIVersion.VERSION2, protocol=MQTTv5 if mqtt5 else MQTTv311)
    client.max_inflight_messages_set(0)
    with wired() as (client._sock, _):
        for topic, payload, qos, retain in messages:
            client.publish(topic, payload, qos, retain, properties)
        return bytes(client._sock.unwritten)


payloads = st.binary(max_size=400) | st.sampled_from([b"x" * 20_000, b"y" * (HEADER_ROOM + 1000)])
messages = st.lists(
    st.tuples(st.text("aé/.", min_size=1, max_size=9), payloads, st.integers(0, 1), st.booleans()), max_size=6
)


@given(messages, st.booleans(), st.lists(st.integers(1, 9), max_size=60))
def test_messages_are_read_as_paho_wrote_them_however_the_bytes_are_cut(messages, mqtt5, cuts):
    properties = Properties(PacketTypes.PUBLISH)
    properties.UserProperty = ("unit", "a" * 200)
    data = (
        b"\x40\x02\x80\x01" + by_paho(messages, mqtt5, properties) + PING_RESPONSE + b"\x40\x03\x80\x02\x97"
    )
    arrivals, buffer = [], memoryview(bytearray(30_000))
    with wired(mqtt5) as (wire, broker):
        while data:
            size = cuts.pop() if cuts else len(buffer)
            broker.sendall(data[:size])
            data = data[size:]
            arrivals += wire.read(buffer, 0)
    assert [(a.topic, a.payload, a.packet, a.retained) for a in arrivals] == [
        (topic, payload[: LIMIT + 1], qos and 3 << 16 | number, retain)
        for number, (topic, payload, qos, retain) in enumerate(messages, 1)
    ]
    assert (wire.for_paho, wire.confirmed) == (PING_RESPONSE, [(0x8001, 0), (0x8002, 0x97)])


@given(messages, st.booleans())
def test_messages_are_written_as_paho_writes_them(messages, mqtt5):
    with wired(mqtt5) as (wire, _):
        for number, (topic, payload, qos, retain) in enumerate(messages, 1):
            wire.publish(topic.encode(), payload, qos and number, retain)
        assert wire.unwritten == by_paho(messages, mqtt5)


def test_a_huge_message_takes_little_memory():
    chunk, buffer = bytes(2**16), memoryview(bytearray(2**17))
    with wired() as (wire, broker):
        broker.sendall(b"\x30\x84\x80\x80\x40\x00\x01t\x00")  # announces 128 MiB
        tracemalloc.start()
        arrivals = [one for _ in range(2**11) for one in broker.sendall(chunk) or wire.read(buffer, 0)]
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        broker.sendall(by_paho([("next", b"1", 0, False)], True))
        arrivals += wire.read(buffer, 0)
    assert [(one.topic, len(one.payload)) for one in arrivals] == [("t", LIMIT + 1), ("next", 1)]
    assert peak < 1e6


@pytest.mark.parametrize("protocol", ["5", "3.1.1"])
def test_a_huge_message_gets_its_verdict_and_the_line_goes_on(plant, model, protocol):
    plant.start_broker()
    client = plant.client()
    plant.daemon({"a": {"model": model, "max_megabytes": 0.5}}, broker={"protocol": protocol}).start()
    assert client.ask(b" " * 5_000_000)["reason"] == "oversize"
    assert client.ask(reading(good(1)[0], id="r").ljust(500_000))["id"] == "r"
