"""The daemon as its users meet it: through the broker and its HTTP port."""

import asyncio
import json
import os
import resource
import socket
import threading
import time

import numpy as np
import psutil
import pytest

from made_up import axis, foreign, good, rows, spectrawatch, write_csv
from plant import Client, Daemon, free_port, log_entries, reading, wait_for


def test_readings_get_the_verdicts_and_the_alarm_that_score_gives(plant, model):
    spectra = np.vstack([good(60), np.zeros((1, 96)), foreign(12), good(150, seed=2)])
    table = write_csv(plant.folder / "run.csv", spectra)
    offline = rows(spectrawatch("score", model, table, "--format", "csv").stdout)
    daemon, client = plant.start(model=model)
    alarms = []
    # One at a time around the alarm's edges, and in a rush elsewhere.
    edges = [i for i in range(1, len(offline)) if offline[i]["alarm"] != offline[i - 1]["alarm"]]
    ends = [end for edge in edges for end in (edge, edge + 1)] + [len(spectra)]
    for start, end in zip([0, *ends], ends, strict=False):
        spectra_sent = [reading(spectra[i], id=f"s{i}") for i in range(start, end)]
        client.publish("plant/a", *spectra_sent)
        client.verdicts(end)
        alarms.append(daemon.metric("alarm_active", kind="quality"))
    assert alarms == [0, 1, 1, 0, 0]
    live = client.verdicts()
    assert [(v["id"], v["verdict"]) for v in live] == [(row["id"], row["verdict"]) for row in offline]
    assert [v.get("ratio", 0) for v in live] == pytest.approx([float(r["ratio"] or 0) for r in offline], 1e-4)
    assert {(v["line"], v["model"]) for v in live} == {("a", client.event(type="model")["model"])}
    region = client.event(kind="quality", change="raised")["regions"][0]
    assert axis(96)[region["first"]] <= 1370 <= axis(96)[region["last"]]


def test_each_bad_message_gets_one_invalid_verdict_its_own_counter_and_one_log_line(plant, model):
    daemon, client = plant.start(model=model, max_megabytes=0.1)
    row = good(1)[0].tolist()
    bad = {
        "malformed": b"hello",
        "oversize": reading([1.25] * 30_000),
        "wrong_length": reading(row[1:]),
        "non_finite": reading([float("nan"), *row[1:]]),
        "flat": reading([65535] * 96),
        "wrong_axis": reading(row, axis=list(axis(96) + 500)),
    }
    for reason, payload in [*bad.items()] * 2:
        assert client.ask(payload).items() >= {"verdict": "invalid", "reason": reason}.items()
    assert "ratio" in client.ask(reading(row))
    assert [daemon.metric("invalid_readings_total", reason=reason) for reason in bad] == [2] * len(bad)
    assert [entry["reason"] for entry in log_entries(daemon.log) if "reason" in entry] == list(bad)
    client.alarm("data", active=True)


def test_lines_of_both_payloads_share_a_daemon_and_batches_get_arrays(plant, model):
    plant.start_broker()
    binary = {"model": model, "payload": "float32"}
    lines = {"a": {"model": model}, "b": binary, "c": binary | {"spectra_per_message": 3}}
    client, spectra = plant.client(), good(3).astype("<f4")
    plant.daemon(lines).start()
    text = client.ask(json.dumps([{"spectrum": row} for row in spectra.tolist()]))
    single = [client.ask(row.tobytes(), "b") for row in spectra]
    for verdicts in (single, client.ask(spectra.tobytes(), "c")):
        assert [v["ratio"] for v in verdicts] == pytest.approx([v["ratio"] for v in text], 1e-4)
    assert client.ask(spectra[:2].tobytes(), "c")["reason"] == "wrong_length"


def test_alarm_state_and_answered_commands_survive_a_kill(plant, model):
    daemon, client = plant.start(model=model)
    client.send(foreign(10))
    client.alarm("quality", state="unacknowledged")
    assert client.command("acknowledge", id="once", retain=True)["change"] == "obeyed"
    assert client.event(change="acknowledged").items() >= {"by": "shift 1", "why": "test"}.items()
    daemon.kill()
    daemon.start()
    assert daemon.metric("alarm_state", kind="quality", state="acknowledged") == 1
    client.send(np.vstack([good(150), foreign(10)]))
    client.alarm("quality", state="unacknowledged")
    assert client.command("acknowledge", id="once")["change"] == "repeated"
    assert daemon.metric("alarm_state", kind="quality", state="unacknowledged") == 1
    assert len({event["id"] for event in client.events(kind="quality", change="raised")}) == 2


def test_a_faulty_or_expired_command_is_answered_with_the_cause(plant, model):
    _, client = plant.start(model=model)
    for command, fields, cause in [
        ("shelve", {"kind": "data"}, "needs `seconds`"),
        ("explode", {}, "explode"),
        ("suppress", {"by": ""}, "by"),
        ("suppress", {"expires": "2020-01-01T00:00:00Z"}, "expired"),
        ("set_product", {"product": "x"}, "several classes"),
    ]:
        answer = client.command(command, **fields)
        assert (answer["change"], cause in answer["message"]) == ("refused", True)
    assert client.events(type="alarm") == []


def test_a_product_set_by_command_outlasts_a_restart_but_not_a_new_setting(plant, two_classes):
    daemon, client = plant.start(model=two_classes)
    spiked = reading(foreign(50).mean(axis=0))
    assert client.ask(spiked)["reason"] == "unknown_product"
    assert client.command("set_product", product="other")["change"] == "refused"
    client.command("set_product", product="spiked")
    daemon.kill()
    daemon.start()
    assert client.ask(spiked).items() >= {"verdict": "accept", "product": "spiked"}.items()
    daemon.stop()
    plant.daemon({"a": {"model": two_classes, "product": "plain"}}).start()
    assert client.ask(spiked).items() >= {"verdict": "reject", "classes": ["spiked"]}.items()


def test_an_unplugged_instrument_raises_silence_and_its_last_score_is_withdrawn(plant, model):
    daemon, client = plant.start(model=model, silence_seconds=1.5)
    client.alarm("silence", state="unacknowledged")
    ratio = client.ask(reading(good(1)[0], timestamp=time.time() - 3))["ratio"]
    samples = {sample.name: sample.value for sample in daemon.samples()}
    assert samples["spectrawatch_last_ratio"] == ratio
    assert 3 < samples["spectrawatch_lag_seconds"] < 15
    client.alarm("silence", state="returned_unacknowledged")
    client.alarm("silence", active=True)
    assert daemon.metric("last_ratio") is daemon.metric("lag_seconds") is None


def test_a_second_daemon_on_the_same_state_is_refused(plant, model):
    plant.start(model=model)
    second = plant.daemon({"a": {"model": model}}, name="second", state_dir="edge-state")
    assert "another daemon" in spectrawatch("run", second.config, status=1).stderr


@pytest.mark.parametrize("fault", ["full", "unwritable"])
def test_a_failing_disk_is_loud_and_scoring_and_alarms_go_on(plant, model, fault):
    plant.start_broker()
    (plant.folder / "file").touch()
    state_dir = "state" if fault == "full" else "file/state"
    client, daemon = plant.client(), plant.daemon({"a": {"model": model}}, state_dir=state_dir)
    daemon.start(until="/healthz")
    client.alarm("quality", state="normal")
    process = psutil.Process(daemon.process.pid)
    if fault == "full":
        process.rlimit(resource.RLIMIT_FSIZE, (20_000, resource.RLIM_INFINITY))
    client.send(foreign(10), lot="L")
    client.event(kind="quality", change="raised")
    assert client.command("acknowledge", id="c")["change"] == "obeyed"
    assert client.command("acknowledge", id="c")["change"] == "repeated"
    assert (len(client.verdicts(10)), daemon.metric("journal_ok")) == (10, 0)
    assert "cannot be written" in daemon.get("/readyz")[1]
    assert "the journal fails" in daemon.log
    process.rlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    (plant.folder / "file").unlink()
    wait_for(lambda: daemon.get("/readyz")[0] == 200)
    assert "raised" in spectrawatch("alarms", "history", daemon.config).stdout


def test_slow_http_clients_stall_nothing_and_the_daemon_talks_to_no_one_else(plant, model):
    daemon, client = plant.start(model=model)
    for _ in range(20):
        plant.enter_context(socket.create_connection(("127.0.0.1", daemon.port))).send(b"GET /metr")
    assert "ratio" in client.ask(reading(good(1)[0]))
    assert (daemon.get("/healthz")[0], daemon.get("/nothing")[0]) == (200, 404)
    for link in psutil.Process(daemon.process.pid).net_connections():
        assert link.laddr == ("127.0.0.1", daemon.port) or link.raddr == ("127.0.0.1", plant.broker.port)


def test_systemd_hears_of_start_life_and_stop(plant, model):
    plant.start_broker()
    systemd = plant.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
    systemd.bind(f"\0spectrawatch-test-{os.getpid()}")
    systemd.settimeout(20)
    daemon = plant.daemon({"a": {"model": model}})
    daemon.spawn(env=os.environ | {"NOTIFY_SOCKET": f"@spectrawatch-test-{os.getpid()}"})
    assert [systemd.recv(99) for _ in range(3)] == [b"READY=1", b"WATCHDOG=1", b"WATCHDOG=1"]
    daemon.stop()
    assert b"STOPPING=1" in iter(lambda: systemd.recv(99), None)


def test_it_works_with_a_broker_that_speaks_only_mqtt_3(tmp_path, model):
    from amqtt.broker import Broker

    async def start():
        listeners = {"default": {"type": "tcp", "bind": f"127.0.0.1:{port}"}}
        plugins = {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}}
        await (broker := Broker({"listeners": listeners, "plugins": plugins})).start()
        return broker

    port, loop = free_port(), asyncio.new_event_loop()
    broker = loop.run_until_complete(start())
    threading.Thread(target=loop.run_forever, daemon=True).start()
    daemon = Daemon(
        tmp_path, f"mqtt://127.0.0.1:{port}", {"a": {"model": model}}, broker={"protocol": "3.1.1"}
    )
    client = Client(port)
    try:
        daemon.start()
        client.publish("plant/a", *(reading(row, id=i) for i, row in enumerate(foreign(100))))
        assert [verdict["id"] for verdict in client.verdicts(100)] == [str(i) for i in range(100)]
        client.alarm("quality", active=True)
        assert daemon.stop() == 0
    finally:
        daemon.kill()
        client.close()
        asyncio.run_coroutine_threadsafe(broker.shutdown(), loop).result(20)
        loop.call_soon_threadsafe(loop.stop)
