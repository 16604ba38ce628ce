"""Two daemons of one name."""

import signal

import pytest

from brokers import Relay
from made_up import good
from plant import Daemon, reading, wait_for
from spectrawatch.errors import UserError
from spectrawatch.mqtt.names import NameClaim
from spectrawatch.mqtt.wire import Arrival


def on_another_box(plant, model, **broker):
    (folder := plant.folder / "other-box").mkdir()
    daemon = Daemon(folder, plant.broker.url, {"a": {"model": model}}, broker=broker)
    plant.callback(daemon.kill)
    return daemon


@pytest.mark.parametrize(("protocol", "retain"), [("5", "true"), ("3.1.1", "true"), ("5", "false")])
def test_a_second_daemon_stops_before_it_disturbs_the_first(plant, model, protocol, retain):
    plant.start_broker(retain_available=retain)
    client, first = plant.client(), plant.daemon({"a": {"model": model}}).start()
    second = on_another_box(plant, model, protocol=protocol)
    second.spawn()
    assert second.process.wait(30) == 1
    assert "error: another daemon named edge is running" in second.log
    assert client.ask(reading(good(1)[0], id="r"))["id"] == "r"
    assert first.metric("broker_connections_total") == 1
    assert client.received["spectrawatch/edge/status"] == [b"online"]


def test_a_copy_with_another_prefix_takes_no_reading_from_the_first(plant, model):
    first, client = plant.start(model=model)
    second = on_another_box(plant, model)
    second.settings["prefix"] = "spectrawatch/trial"
    second.save()
    second.start()
    client.send(good(20))
    assert len(client.verdicts(20)) == len(client.verdicts(20, "trial/a")) == 20
    assert first.metric("broker_connections_total") == 1


def test_after_a_power_cut_another_box_takes_over_with_no_loss(plant, model):
    plant.start_broker()
    client, relay = plant.client(), plant.enter_context(Relay(plant.broker.port))
    first = plant.daemon({"a": {"model": model}}, broker={"url": relay.url}).start()
    relay.silent = True
    first.kill()
    second = on_another_box(plant, model).start(until="/healthz")
    assert client.received["spectrawatch/edge/status"] == [b"online"]
    client.send(good(10))
    assert len(client.verdicts(10)) == 10
    wait_for(lambda: second.metric("ready") and client.received["spectrawatch/edge/status"][-1] == b"online")


def test_a_daemon_that_took_the_name_during_an_outage_gives_way_when_the_first_returns(plant, model):
    first, client = plant.start(model=model)
    first.process.send_signal(signal.SIGSTOP)
    client.publish("spectrawatch/edge/status", b"offline", retain=True)  # as by its last will
    second = on_another_box(plant, model).start()
    first.process.send_signal(signal.SIGCONT)
    assert second.process.wait(30) == 1
    assert "another daemon named edge" in second.log
    wait_for(lambda: first.metric("ready"))
    assert client.ask(reading(good(1)[0], id="r"))["id"] == "r"


def test_only_a_live_claim_of_an_older_daemon_stops_one():
    older, newer = NameClaim("edge"), NameClaim("edge")
    older.since = -1.0

    def arrival(payload, retained=False):
        return Arrival("probe", payload, 0, retained, 0)

    answer = older.hear(arrival(newer.question()))
    for harmless in (arrival(newer.question()), arrival(b"\xff["), arrival(answer, retained=True)):
        assert newer.hear(harmless) is None
    with pytest.raises(UserError, match="its own `name`"):
        newer.hear(arrival(answer))
