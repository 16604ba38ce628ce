"""The delivery promise, on a real Mosquitto."""

import json
import signal
import time
from pathlib import Path

import psutil
import pytest

from made_up import foreign, good
from plant import reading, wait_for


def numbered(count, first=0):
    rows = good(50).round(4).tolist()
    return [reading(rows[i % 50], id=i, lot="L", sequence=i) for i in range(first, first + count)]


def ids(client, line="a"):
    return [int(verdict["id"]) for verdict in client.verdicts(line=line)]


@pytest.mark.parametrize("protocol", ["5", "3.1.1"])
def test_no_reading_is_lost_to_kills_or_a_clean_restart_of_the_broker(plant, model, protocol):
    plant.start_broker()
    client, daemon = plant.client(), plant.daemon({"a": {"model": model}}, broker={"protocol": protocol})
    daemon.start().stop()
    client.publish("plant/a", *numbered(2000))
    for _ in range(2):
        before = len(client.received["spectrawatch/a/verdict"])
        daemon.spawn()
        wait_for(lambda before=before: len(client.received["spectrawatch/a/verdict"]) > before)
        daemon.kill()
        client.publish("plant/a", *numbered(10))
    client.publish("plant/a", *numbered(100, 2000))
    plant.broker.stop()
    plant.broker.start()
    daemon.start()
    wait_for(lambda: set(ids(client)) == set(range(2100)))


def test_stops_amid_a_backlog_let_the_broker_read_the_last_acknowledgements(plant, model):
    daemon, client = plant.start(model=model)
    daemon.stop()
    client.publish("plant/a", *numbered(12_000))
    for _ in range(3):
        daemon.spawn()
        wait_for(lambda: daemon.metric("readings_total") or daemon.metric("ready"))
        assert daemon.stop() == 0
    # Each goodbye comes after them.
    wait_for(lambda: plant.broker.log.count("Client edge:line:a disconnected") == 4, seconds=5)


def test_a_clean_stop_says_offline_and_repeats_no_verdict(plant, model):
    daemon, client = plant.start(model=model)
    client.publish("plant/a", *numbered(500))
    assert daemon.stop() == 0
    wait_for(lambda: client.received["spectrawatch/edge/status"] == [b"online", b"offline"])
    client.publish("plant/a", *numbered(500, 500))
    daemon.start()
    client.verdicts(1000)
    assert ids(client) == list(range(1000))
    daemon.kill()
    wait_for(lambda: client.received["spectrawatch/edge/status"][2:] == [b"online", b"offline"])


def test_it_starts_before_its_broker_and_resubscribes_when_the_broker_forgets_it(plant, model):
    plant.start_broker(persistence="false").stop()
    daemon = plant.daemon({"a": {"model": model}}).start(until="/healthz")
    assert (daemon.get("/readyz")[0], daemon.metric("broker_connected")) == (503, 0)
    for connection in (1, 2):
        plant.broker.start()
        wait_for(
            lambda n=connection: daemon.metric("broker_connections_total") == n and daemon.metric("ready")
        )
        client = plant.client(f"client{connection}")
        assert client.ask(numbered(1)[0])["id"] == "0"
        client.close()
        plant.broker.kill()


def test_an_alarm_raised_while_the_broker_is_dead_is_published_even_after_a_crash(plant, model):
    daemon, client = plant.start(model=model, silence_seconds=2)
    plant.broker.stop()
    plant.broker.start()  # its store now holds the client's session
    plant.broker.kill()
    wait_for(lambda: daemon.metric("alarm_active", kind="silence"))
    assert daemon.metric("unpublished_events") >= 1
    daemon.kill()
    plant.broker.start()
    daemon.start()
    assert "cannot reach" in client.event(kind="silence", change="raised")["message"]
    client.alarm("silence", state="unacknowledged", daemon="edge")
    wait_for(lambda: daemon.metric("unpublished_events") == 0)


def test_an_alarm_survives_a_broker_that_dies_with_it_unconfirmed(plant, model):
    daemon, client = plant.start(model=model)
    plant.broker.stop()
    plant.broker.start()
    wait_for(lambda: daemon.metric("broker_connections_total") == 2 and daemon.metric("ready"))
    daemon.process.send_signal(signal.SIGSTOP)
    client.send(foreign(8))
    time.sleep(0.3)
    plant.broker.process.send_signal(signal.SIGSTOP)
    daemon.process.send_signal(signal.SIGCONT)
    wait_for(lambda: daemon.metric("alarm_active", kind="quality"))
    plant.broker.kill()
    plant.broker.start()
    client.event(kind="quality", change="raised")
    client.alarm("quality", active=True)


def test_a_retained_reading_is_scored_when_sent_but_not_when_replayed(plant, model):
    daemon, client = plant.start(model=model)
    client.publish("plant/a", numbered(1)[0], retain=True)
    client.verdicts(1)
    daemon.stop()
    daemon.start()
    client.publish("plant/a", numbered(1, 1)[0])
    client.verdicts(2)
    assert ids(client) == [0, 1]


def test_a_line_that_was_dropped_leaves_no_subscription_and_no_stale_alarm(plant, model):
    plant.start_broker()
    client, daemon = plant.client(), plant.daemon({name: {"model": model} for name in ("a", "old", "moved")})
    daemon.start().stop()
    plant.daemon({"moved": {"model": model}}, name="other").start()
    client.alarm("data", "moved", daemon="other")
    client.publish("plant/old", *numbered(600))
    daemon = plant.daemon({"a": {"model": model}}).start()
    assert client.ask(numbered(1)[0])["id"] == "0"
    wait_for(lambda: client.received["spectrawatch/old/alarm/silence"][-1] == b"")
    wait_for(
        lambda: (
            set(json.loads((plant.folder / "edge-state/sessions.json").read_text())["sessions"])
            == {"edge:line:a"}
        )
    )
    newcomer = plant.client("newcomer")
    newcomer.alarm("silence", "moved", daemon="other")
    assert newcomer.messages("old/alarm/quality") == client.verdicts(line="old") == []


def test_a_backlog_keeps_memory_bounded_delays_no_other_line_and_raises_no_false_silence(plant, model):
    plant.start_broker()
    lines = {"a": {"model": model, "payload": "float32", "spectra_per_message": 100}, "b": {"model": model}}
    client = plant.client()
    plant.daemon(lines).start().stop()
    lines["b"]["silence_seconds"] = 0.5
    daemon = plant.daemon(lines)
    client.publish("plant/a", *[good(100).astype("<f4").tobytes()] * 1500)
    client.publish("plant/b", *numbered(1))
    process = psutil.Process(daemon.start(until="/healthz").process.pid)
    before = process.memory_info().rss
    wait_for(lambda: client.received["spectrawatch/b/verdict"])
    assert len(client.received["spectrawatch/a/verdict"]) < 1500
    wait_for(lambda: len(client.received["spectrawatch/a/verdict"]) == 1500, 120)
    assert daemon.metric("broker_connections_total") == 1
    assert process.memory_info().rss - before < 40e6
    client.event("b", kind="silence", change="raised")
    (verdict,), (event,) = client.verdicts(line="b"), client.events("b", kind="silence")
    assert event["time"] > verdict["timestamp"]


def test_a_silent_line_is_noticed_while_another_is_busy(plant, model):
    plant.start_broker()
    client = plant.client()
    plant.daemon({"a": {"model": model}, "b": {"model": model, "silence_seconds": 1}}).start()
    wait_for(lambda: client.publish("plant/a", *numbered(5)) or client.events("b", kind="silence"), 15)


@pytest.mark.parametrize(
    ("protocol", "limit"),
    [("5", "max_packet_size"), ("3.1.1", "max_packet_size"), ("5", "message_size_limit")],
)
def test_a_verdict_that_the_broker_will_never_take_does_not_block_the_rest(plant, model, protocol, limit):
    plant.start_broker(**{limit: 3000})
    client = plant.client()
    daemon = plant.daemon({"a": {"model": model}}, broker={"protocol": protocol}).start()
    client.publish("plant/a", *numbered(2), json.dumps([{}] * 100), *numbered(2, 2))
    wait_for(lambda: set(ids(client)) == {0, 1, 2, 3})
    wait_for(lambda: daemon.metric("broker_refusals_total", action="publish") == 1)
    wait_for(lambda: daemon.metric("ready") and daemon.metric("unconfirmed_messages") == 0)


def test_a_denied_publish_is_loud_and_stalls_no_other_line(plant, model):
    acl = plant.folder / "acl"
    acl.write_text("topic readwrite #\ntopic deny spectrawatch/b/verdict\n")
    plant.start_broker(acl_file=acl)
    client, daemon = plant.client(), plant.daemon({name: {"model": model} for name in "ab"}).start()
    client.publish("plant/b", *numbered(600))
    assert client.ask(numbered(1)[0])["id"] == "0"
    wait_for(lambda: daemon.metric("broker_refusals_total", action="publish") == 600)
    status, text = daemon.get("/readyz")
    assert (status, "spectrawatch/b/verdict: Not authorized" in text) == (503, True)
    assert daemon.log.count("refused by the broker") == 1
    acl.write_text("topic readwrite #\n")
    plant.broker.process.send_signal(signal.SIGHUP)
    wait_for(lambda: client.publish("plant/b", *numbered(1)) or daemon.get("/readyz")[0] == 200)


def test_a_refused_subscription_is_loud(plant, model):
    # Mosquitto's ACL file grants every subscription, but its dynamic security plug-in refuses them.
    plugin = next(Path("/usr/lib").glob("**/mosquitto_dynamic_security.so"), None)
    if not plugin:
        pytest.skip("needs Mosquitto's dynamic security plug-in")
    rules = {"defaultACLAccess": {"publishClientSend": True, "subscribe": False}}
    (plant.folder / "rules.json").write_text(json.dumps(rules))
    plant.start_broker(plugin=plugin, plugin_opt_config_file=plant.folder / "rules.json")
    daemon = plant.daemon({"a": {"model": model}}).start(until="/healthz")
    wait_for(lambda: "refused the subscription to plant/a" in daemon.get("/readyz")[1])
    assert (daemon.get("/readyz")[0], daemon.metric("broker_refusals_total", action="subscribe") > 0) == (
        503,
        True,
    )


def test_a_daemon_of_many_lines_answers_each_in_order(plant, model):
    plant.start_broker()
    client, names = plant.client(), [f"l{number}" for number in range(25)]
    plant.daemon({name: {"model": model} for name in names}).start()
    for number, spectrum in enumerate(good(500).tolist()):
        client.publish(f"plant/{names[number % 25]}", reading(spectrum, id=number + 1))
    for first, name in enumerate(names, 1):
        assert [int(verdict["id"]) for verdict in client.verdicts(20, name)] == list(range(first, 501, 25))
