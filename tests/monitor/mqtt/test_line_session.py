"""What the broker really granted, and changes of a line's topic."""

import shutil
import threading

import pytest

from brokers import RabbitMq, Relay
from made_up import good
from plant import Daemon, reading, wait_for

SPECTRUM = good(1)[0].round(3).tolist()


def numbered(first, last):
    return [reading(SPECTRUM, id=number) for number in range(first, last)]


def ids(client, count, line="a"):
    return [int(verdict["id"]) for verdict in client.verdicts(count, line)]


def risks(daemon):
    samples = [sample for sample in daemon.samples() if sample.name == "spectrawatch_delivery_at_risk"]
    return {sample.labels["reason"] for sample in samples if sample.value}


def test_a_lost_session_is_reported_also_after_a_restart_and_a_kept_one_is_not(plant, model):
    daemon, client = plant.start(model=model)
    daemon.stop()
    daemon.start()
    client.ask(numbered(0, 1)[0])
    assert risks(daemon) == set()
    daemon.stop()
    assert client.events(type="delivery") == []
    plant.broker.kill()  # before it has saved anything
    plant.broker.start()
    client = plant.client("after")
    daemon.start()
    assert "are lost" in client.event(type="delivery", change="session_lost")["message"]
    assert risks(daemon) == {"session_lost"}


@pytest.mark.parametrize("protocol", ["5", "3.1.1"])
@pytest.mark.parametrize(
    ("setting", "risk"), [({"max_qos": 0}, "qos_0"), ({"retain_available": "false"}, "no_retain")]
)
def test_a_broker_that_grants_less_is_used_and_reported(plant, model, protocol, setting, risk):
    plant.start_broker(**setting)
    client = plant.client()
    daemon = plant.daemon({"a": {"model": model}}, broker={"protocol": protocol}).start()
    client.mqtt.publish("plant/a", numbered(0, 1)[0], qos=0)
    assert ids(client, 1) == [0]
    client.event(type="delivery", change=risk)
    client.alarm("quality", state="normal")
    assert (risks(daemon), daemon.metric("broker_connections_total")) == ({risk}, 1)


def test_what_is_over_the_quota_is_tried_again_until_the_broker_takes_it(plant, model):
    plant.start_broker()
    over = {"subscribe": 2, "publish": True}

    def refuse(first, body):
        if first == 0x82 and b"plant/a" in body and over["subscribe"]:
            over["subscribe"] -= 1
            return b"\x90\x04" + body[:2] + b"\x00\x97"
        if first == 0x32 and b"/verdict" in body and over["publish"]:
            at = 2 + int.from_bytes(body[:2])
            return b"\x40\x03" + body[at : at + 2] + b"\x97"
        return None

    client, relay = plant.client(), plant.enter_context(Relay(plant.broker.port, to_broker=refuse))
    daemon = plant.daemon({"a": {"model": model}}, broker={"url": relay.url}).start()
    assert daemon.metric("broker_refusals_total", action="subscribe") == 2
    client.publish("plant/a", *numbered(0, 600))
    wait_for(lambda: "Quota exceeded" in daemon.get("/readyz")[1])
    over["publish"] = False
    assert sorted(ids(client, 600)) == list(range(600))
    wait_for(lambda: daemon.metric("ready"))


def test_a_refusal_with_no_stated_cause_is_tried_again(plant, model):
    refusals = [b"\x83", b"\x80"]

    def refuse(first, body):
        at = 2 + int.from_bytes(body[:2])
        return (
            first == 0x32
            and b"/verdict" in body
            and refusals
            and b"\x40\x03" + body[at : at + 2] + refusals.pop()
        )

    plant.start_broker()
    client, relay = plant.client(), plant.enter_context(Relay(plant.broker.port, to_broker=refuse))
    daemon = plant.daemon({"a": {"model": model}}, broker={"url": relay.url}).start()
    assert client.ask(numbered(7, 8)[0])["id"] == "7"
    assert (refusals, daemon.metric("ready")) == ([], 1)


def test_queued_readings_are_judged_even_if_the_broker_leaves_their_retain_flag_on(plant, model):
    def as_aedes(first, body):
        return first | (first & 0xF0 == 0x30 and b'"spectrum"' in body), body

    plant.start_broker()
    client, relay = plant.client(), plant.enter_context(Relay(plant.broker.port, to_client=as_aedes))
    daemon = plant.daemon({"a": {"model": model}}, broker={"url": relay.url, "protocol": "3.1.1"})
    daemon.start().stop()
    client.publish("plant/a", *numbered(0, 100), retain=True)
    daemon.start()
    assert ids(client, 100)[:100] == list(range(100))


@pytest.mark.parametrize(
    ("state", "topic"), [("kept", "plant/a"), ("lost", "plant/a"), ("lost", "+/a"), ("lost", "plant/a/#")]
)
def test_a_changed_topic_loses_no_queued_reading_and_gives_an_event(plant, model, state, topic):
    daemon, client = plant.start(model=model, topic=topic)
    daemon.stop()
    client.publish("plant/a", *numbered(0, 300))
    if state == "lost":
        shutil.rmtree(plant.folder / "edge-state")
    daemon.settings["lines"]["a"]["topic"] = "plant/new"
    daemon.save()
    daemon.start()
    assert "plant/a" in client.event(type="delivery", change="topic_changed")["message"]
    client.publish("plant/a", *numbered(900, 901))
    client.publish("plant/new", *numbered(300, 301))
    assert ids(client, 301) == list(range(301))
    assert len(client.events(type="delivery")) == 1


def test_a_flood_that_fills_one_line_s_queue_costs_another_line_nothing(plant, model):
    plant.start_broker(max_queued_messages=100)
    client, daemon = plant.client(), plant.daemon({line: {"model": model} for line in "ab"})
    daemon.start().stop()
    client.publish("plant/a", *numbered(0, 500))
    client.publish("plant/b", *numbered(0, 5))
    client.mqtt.unsubscribe("spectrawatch/#")
    client.mqtt.subscribe("spectrawatch/b/#", 1)
    daemon.start()
    assert ids(client, 5, "b") == list(range(5))


def test_queued_readings_are_not_shown_as_current(plant, model):
    daemon, client = plant.start(model=model)
    daemon.stop()
    client.send(good(20))
    daemon.start()
    client.verdicts(20)
    assert daemon.metric("last_ratio") is None
    client.send(good(1, seed=5))
    client.verdicts(21)
    assert daemon.metric("last_ratio")


@pytest.mark.parametrize("protocol", ["5", "3.1.1"])
def test_a_busy_line_catches_up_though_the_broker_denies_its_probes(plant, model, protocol):
    (acl := plant.folder / "acl").write_text("topic readwrite #\ntopic deny spectrawatch/+/probe\n")
    plant.start_broker(acl_file=acl)
    client, daemon = plant.client(), plant.daemon({"a": {"model": model}}, broker={"protocol": protocol})
    daemon.start().stop()
    client.send(good(20))
    spectra, stop = good(3000, seed=1), threading.Event()
    sender = threading.Thread(
        target=lambda: any(client.send(row[None]) or stop.wait(0.02) for row in spectra)
    )
    sender.start()
    plant.callback(lambda: stop.set() or sender.join())
    daemon.start("/healthz")
    wait_for(lambda: daemon.metric("last_ratio") and daemon.metric("ready"), 25)
    assert sender.is_alive()


def test_rabbitmq_loses_no_reading_to_a_kill_takes_dots_and_has_its_cap_reported(plant, program, model):
    plant.broker = plant.enter_context(RabbitMq(program("rabbitmq-server"), plant.folder))
    client = plant.client()
    for protocol, name in (("5", "five"), ("3.1.1", "three")):
        topic = f"plant/{name}.nir"
        lines = {name: {"model": model, "topic": topic}}
        daemon = Daemon(plant.folder, plant.broker.url, lines, f"edge.{name}", {"protocol": protocol})
        plant.callback(daemon.kill)
        daemon.start()
        client.publish(topic, *numbered(0, 100))
        client.verdicts(1, name)
        daemon.kill()
        client.publish(topic, *numbered(100, 500))
        daemon.start()
        client.publish(topic, *numbered(500, 510))
        wait_for(lambda name=name: set(ids(client, 0, name)) == set(range(510)))
        assert client.command("suppress", name)["change"] == "obeyed"
        assert risks(daemon) == ({"session_capped"} if protocol == "5" else set())
        assert client.events(name, change="topic_changed") == []
    assert "24 h, not the 168 h" in client.event("five", change="session_capped")["message"]
