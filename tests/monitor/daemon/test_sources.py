"""Wildcards, Sparkplug B and sloppy senders, through a real broker and daemon."""

import json

import msgspec

from made_up import foreign, good
from plant import reading, wait_for
from spectrawatch.base.clock import Now
from spectrawatch.line.judge import Line
from spectrawatch.line.settings import LineSettings
from spectrawatch.line.state import LineState

TYPICAL = good(200).mean(axis=0)
SPARKPLUG = {
    "topic": "spBv1.0/plant/DDATA/gateway/nir",
    "payload": "sparkplug",
    "fields": {"spectrum": "Spectrum", "lot": "Lot"},
}


def send(client, *messages):
    for message in messages:
        client.publish(*message)


def status(daemon):
    return json.loads(daemon.get("/live.json")[1])["line"]


def test_a_wildcard_line_takes_the_lot_from_the_topic_and_keeps_it_across_a_kill(plant, model):
    daemon, client = plant.start(model=model, topic="plant/{lot}/nir/#", payload="float32")
    payload = TYPICAL.astype("<f4").tobytes()
    send(client, ("plant/B204/nir", payload), ("plant/B204/raman", payload))
    client.verdicts(1)
    daemon.kill()
    client.publish("plant/B205/nir/head2", payload)
    daemon.start()
    wait_for(lambda: client.verdicts()[-1]["lot"] == "B205")
    assert {(v["verdict"], v["lot"], v["topic"]) for v in client.verdicts()} == {
        ("accept", "B204", "plant/B204/nir"),
        ("accept", "B205", "plant/B205/nir/head2"),
    }


def test_sloppy_readings_are_judged_and_odd_timestamps_counted(plant, model):
    daemon, client = plant.start(model=model)
    clean = client.ask(reading(TYPICAL))
    sloppy = client.ask(reading(map(str, TYPICAL.tolist()), timestamp=20270103151530) + b"\0")
    assert sloppy["ratio"] == clean["ratio"]
    assert sloppy["timestamp"] >= clean["timestamp"]
    assert daemon.metric("odd_timestamps_total") == 1
    unread = client.ask(json.dumps({"id": "scan7.spc", "error": "scan7.spc is cut short"}))
    assert (unread["verdict"], unread["id"], unread["detail"]) == (
        "invalid",
        "scan7.spc",
        "scan7.spc is cut short",
    )


def test_a_sparkplug_line_waits_for_a_birth_and_keeps_it_across_a_kill(plant, model, gateway):
    daemon, client = plant.start(model=model, **SPARKPLUG)
    assert "Waiting for a Sparkplug birth" in client.event(change="waiting")["message"]
    assert "Waiting for a Sparkplug birth" in status(daemon)["why"]
    send(client, gateway.data(("Spectrum", TYPICAL)), gateway.node_birth(), gateway.birth(Lot="B204"))
    client.event(change="online")
    send(client, gateway.data(("Spectrum", TYPICAL)), gateway.data(("Lot", "B205")))
    # A command is answered only when all before it is stored.
    client.command("acknowledge")
    daemon.kill()
    daemon.start()
    gateway.seq += 2
    send(client, gateway.data(("Dark", TYPICAL)), gateway.data(("Spectrum", foreign(1)[0])))
    wait_for(lambda: client.verdicts()[-1]["verdict"] == "reject")
    found = {(v["verdict"], v.get("reason"), v.get("lot")) for v in client.verdicts()}
    assert found >= {("invalid", "no_birth", None), ("accept", None, "B204"), ("reject", None, "B205")}
    assert daemon.metric("missing_readings_total") == 2
    assert daemon.metric("last_ratio") > 1
    send(client, gateway.node_death())
    client.event(change="offline")
    assert "offline" in status(daemon)["why"]
    assert daemon.metric("last_ratio") is None


def test_two_devices_of_a_node_are_two_lines_and_other_metrics_do_not_end_a_silence(plant, model, gateway):
    plant.start_broker()
    client = plant.client()
    other = SPARKPLUG | {"topic": gateway.topic("DDATA", "raman"), "silence_seconds": 0.5}
    plant.daemon({"a": SPARKPLUG | {"model": model}, "b": other | {"model": model}}).start()
    send(client, gateway.node_birth(), gateway.birth())
    gateway.device = "raman"
    send(client, gateway.birth(), gateway.data(("Spectrum", TYPICAL), device="nir"))
    wait_for(lambda: send(client, gateway.data(("Lot", "B1"))) or client.events("b", kind="silence"))
    assert ([v["verdict"] for v in client.verdicts(1)], client.verdicts(line="b")) == (["accept"], [])


def test_aliases_come_back_with_a_journal_that_could_not_be_read_at_the_start(model, gateway):
    settings = msgspec.convert(SPARKPLUG | {"model": model}, LineSettings)

    def hear(line, message):
        return line.judge([message[1]], Now.read(), topics=[message[0]])

    before, after = (Line("a", "edge", settings, LineState(), Now.read()) for _ in range(2))
    assert hear(before, gateway.birth(Lot="B204")).replies == [b""]
    after.restore(before.state, Now.read())
    assert hear(after, gateway.data(("Spectrum", TYPICAL))).judged[0].verdict.lot == "B204"


def test_a_rebirth_is_asked_for_at_qos_0(plant, model, gateway, peer):
    plant.start_broker()
    client, commands = plant.client(), []
    client.mqtt.message_callback_add("spBv1.0/#", lambda _c, _u, message: commands.append(message))
    client.mqtt.subscribe(gateway.topic("NCMD"), 1)
    client.publish("plant/ping", b"")
    plant.daemon({"a": SPARKPLUG | {"model": model, "rebirth": True}}).start()
    (command,) = wait_for(lambda: commands)
    assert (command.qos, command.retain) == (0, False)
    assert peer.ask(kind="NCmd", decode=command.payload.hex()) == [["Node Control/Rebirth", "BOOLEAN", True]]
