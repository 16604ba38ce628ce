"""Sessions that an earlier configuration or release left at the broker."""

import json
import time

import pytest

from brokers import Relay
from made_up import good
from plant import reading, wait_for

SPECTRUM = good(1)[0].round(3).tolist()


def numbered(first, last):
    return [reading(SPECTRUM, id=number) for number in range(first, last)]


def ids(client, count, line="a"):
    return [int(verdict["id"]) for verdict in client.verdicts(count, line)]


@pytest.mark.parametrize("topic", ["plant/a", "plant/+"])
def test_a_renamed_line_gets_the_readings_that_waited_for_it_before_any_new_one(plant, model, topic):
    daemon, client = plant.start(model=model)
    daemon.stop()
    client.publish("plant/a", *numbered(0, 1000))
    daemon = plant.daemon({"b": {"model": model, "topic": topic}}).start()
    client.publish("plant/a", *numbered(1000, 1001))
    assert ids(client, 1001, "b")[:1001] == list(range(1001))
    record = plant.folder / "edge-state/sessions.json"
    wait_for(lambda: list(json.loads(record.read_text())["sessions"]) == ["edge:line:b"])


def test_the_one_session_of_the_first_release_is_drained_and_deleted(plant, model):
    plant.start_broker()
    client, old = plant.client(), plant.client("edge")
    old.mqtt.unsubscribe("spectrawatch/#")
    old.mqtt.subscribe([("plant/a", 1), ("plant/b", 1), ("spectrawatch/edge/probe", 1)])
    old.publish("plant/a", b"")
    wait_for(lambda: old.received["plant/a"])
    old.close()
    for line in "ab":
        client.publish(f"plant/{line}", *numbered(0, 300))
    plant.daemon({line: {"model": model} for line in "ab"}).start()
    assert ids(client, 300, "a") == ids(client, 300, "b") == list(range(300))
    wait_for(lambda: "as edge (p5, c1" in plant.broker.log)  # a clean start


def test_a_new_line_is_not_held_up_by_a_slow_answer_or_an_old_session_that_cannot_be_opened(plant, model):
    def slowly(first, body):
        time.sleep(0.1 * (first == 0x90))  # so that the retained reading comes between two answers
        return first, body

    def refuse_the_bare_name(first, body):
        return first == 0x10 and body.endswith(b"\x00\x04edge") and b"\x20\x03\x00\x85\x00"

    plant.start_broker()
    client, relay = (
        plant.client(),
        plant.enter_context(Relay(plant.broker.port, slowly, refuse_the_bare_name)),
    )
    client.publish("plant/a", numbered(0, 1)[0], retain=True)
    daemon = plant.daemon({"a": {"model": model}}, broker={"url": relay.url}).start()
    assert client.ask(numbered(1, 2)[0])["id"] == "1"
    wait_for(lambda: daemon.metric("ready") and daemon.metric("broker_refusals_total", action="login"))


def test_a_broker_that_stalls_is_not_taken_for_the_end_of_an_old_session(plant, model):
    stalls = [3.5]

    def stall(first, body):
        time.sleep(stalls.pop() if stalls and b'"spectrum"' in body else 0)
        return first, body

    daemon, client = plant.start(model=model)
    daemon.stop()
    client.publish("plant/a", *numbered(0, 50))
    relay = plant.enter_context(Relay(plant.broker.port, stall))
    plant.daemon({"b": {"model": model, "topic": "plant/a"}}, broker={"url": relay.url}).start()
    assert ids(client, 50, "b") == list(range(50))


def test_an_old_session_is_drained_and_deleted_where_no_probe_may_be_sent(plant, model):
    allowed = ["plant/#", "spectrawatch/a/#", "spectrawatch/b/#", "spectrawatch/edge/status"]
    (plant.folder / "acl").write_text("".join(f"topic {topic}\n" for topic in allowed))
    plant.start_broker(acl_file=plant.folder / "acl")
    client = plant.client()
    plant.daemon({"a": {"model": model}}).start().stop()
    client.publish("plant/a", *numbered(0, 50))
    plant.daemon({"b": {"model": model, "topic": "plant/a"}}).start()
    client.publish("plant/a", *numbered(50, 51))
    assert ids(client, 51, "b")[:51] == list(range(51))
    client.event(change="session_deleted")


def test_the_deletion_of_a_removed_line_s_queue_is_an_event(plant, model):
    plant.start_broker()
    client = plant.client()
    plant.daemon({line: {"model": model} for line in "ab"}).start().stop()
    plant.daemon({"b": {"model": model}}).start()
    assert "with any readings that waited" in client.event(change="session_deleted")["message"]


def test_an_old_session_that_cannot_be_opened_counts_as_lost(plant, model):
    def refuse(first, body):
        return first == 0x10 and body.endswith(b"edge:line:a") and b"\x20\x03\x00\x97\x00"

    daemon, client = plant.start(model=model)
    daemon.stop()
    relay = plant.enter_context(Relay(plant.broker.port, to_broker=refuse))
    plant.daemon({"b": {"model": model, "topic": "plant/a"}}, broker={"url": relay.url}).start()
    assert "edge:line:a" in client.event("b", change="session_lost")["message"]


def test_a_changed_prefix_loses_no_queued_reading(plant, model):
    daemon, client = plant.start(model=model)
    daemon.stop()
    client.publish("plant/a", *numbered(0, 50))
    plant.daemon({"a": {"model": model}}, prefix="spectrawatch/new").start()
    assert ids(client, 50, "new/a") == list(range(50))
    record = plant.folder / "edge-state/sessions.json"
    wait_for(lambda: len(json.loads(record.read_text())["sessions"]) == 1)
    assert client.events("new/a", type="delivery") == []
