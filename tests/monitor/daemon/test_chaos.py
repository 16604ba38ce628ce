"""The real daemon under kills, a failing disk, clock steps and broker restarts."""

import os
import resource
import signal
import sys
import time

import numpy as np
import pytest

from made_up import foreign, good, rows, spectrawatch
from plant import reading, wait_for
from spectrawatch.api.records import history, lot_record

CLOCK = """
import pathlib, time
offset, real = pathlib.Path({file!r}), time.time
time.time = lambda: real() + float(offset.read_text())
"""
UNLIMITED = resource.RLIM_INFINITY
SEEDS = [int(seed) for seed in os.environ.get("SPECTRAWATCH_SEEDS", "0").split()]


def set_clock(plant, offset):
    (plant.folder / "next").write_text(str(offset))
    (plant.folder / "next").replace(plant.folder / "offset")


def limit_files(daemon, size):
    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (size, UNLIMITED))


@pytest.fixture
def env(plant):
    """The environment of a daemon that follows `set_clock`."""
    if sys.platform != "linux":
        pytest.skip("fails the disk with prlimit")
    (plant.folder / "sitecustomize.py").write_text(CLOCK.format(file=str(plant.folder / "offset")))
    set_clock(plant, 0)
    return os.environ | {"PYTHONPATH": os.pathsep.join([str(plant.folder), os.environ.get("PYTHONPATH", "")])}


@pytest.mark.parametrize("seed", SEEDS)
def test_random_faults_lose_no_reading_event_or_alarm_state(plant, model, env, seed):
    rng = np.random.default_rng(seed)
    plant.start_broker()
    client, daemon = plant.client(), plant.daemon({"a": {"model": model}}).start(env=env)
    client.command("suppress", kind="data")
    faults, sent, began = rng.permutation(["kill", "kill", "disk", "clock", "broker"]), 0, time.time() - 10**5
    for lot, fault in enumerate(faults):
        spectra = np.vstack([good(280, seed=lot), foreign(20, seed=lot)])
        labels = [{"id": n, "sequence": n, "timestamp": began + n} for n in range(sent, sent + 300)]
        sent += 300
        if fault == "disk":
            limit_files(daemon, 1)
        elif fault == "clock":
            set_clock(plant, rng.choice([400, -20_000]) * 86_400)
        client.publish(
            "plant/a", *(reading(row, lot=lot, **own) for row, own in zip(spectra, labels, strict=True))
        )
        time.sleep(rng.uniform(0, 0.02))
        if fault == "kill":
            daemon.kill()
            daemon.start(env=env)
        elif fault == "broker":
            plant.broker.stop(signal.SIGTERM)
            plant.broker.start()
        elif fault == "disk":
            wait_for(lambda sent=sent: len({verdict["id"] for verdict in client.verdicts()}) == sent)
            wait_for(lambda: daemon.metric("journal_ok") == 0)
            limit_files(daemon, UNLIMITED)
        wait_for(lambda: daemon.get("/readyz")[0] == 200)
    wait_for(lambda: len({verdict["id"] for verdict in client.verdicts()}) == sent)
    wait_for(lambda: daemon.metric("unconfirmed_messages") == daemon.metric("unpublished_events") == 0)
    wait_for(lambda: len({event["lot"] for event in client.events(type="lot")}) == len(faults) - 1)
    daemon.kill()

    published = {verdict["id"]: verdict["verdict"] for verdict in client.verdicts()}
    assert [(r.row.id, r.row.verdict) for r in history(daemon.config)] == [
        (str(n), published[str(n)]) for n in range(sent)
    ]
    stored = rows(spectrawatch("alarms", "history", daemon.config).stdout)
    assert {event["id"] for event in client.events()} <= {event["id"] for event in stored}
    assert {"daemon_back", "failed", "recovered"} <= {event["change"] for event in stored}
    for lot in range(len(faults)):
        record = lot_record(daemon.config, "a", str(lot))
        assert (record.conclusion, record.tally.readings, record.tally.missing) == (
            "does_not_conform",
            300,
            0,
        )
    daemon.start(env=env)
    assert daemon.metric("alarm_state", kind="quality", state="unacknowledged") == 1
    assert daemon.metric("alarm_state", kind="data", state="suppressed") == 1


@pytest.mark.parametrize("seed", SEEDS)
def test_faults_on_top_of_each_other_lose_no_verdict_and_hide_no_loss(plant, model, env, seed):
    """A kill while the disk fails does lose the readings that waited in memory. That must show."""
    rng, began = np.random.default_rng(seed), time.time() - 10**5
    plant.start_broker()
    client, daemon = plant.client(), plant.daemon({"a": {"model": model}}).start(env=env)
    faults = rng.permutation(["kill", "disk", "clock", "broker", "reload"] * 2 + ["kill", "mend"] * 2)
    failing, unsaved, faulty_lot = False, False, rng.integers(len(faults))
    for lot, fault in enumerate(faults):
        spectra = foreign(50, seed=lot) if lot == faulty_lot else good(50, seed=lot)
        numbers = range(50 * lot, 50 * lot + 50)
        labelled = zip(spectra, numbers, strict=True)
        client.publish("plant/a", *(reading(row, id=n, timestamp=began + n, lot=lot) for row, n in labelled))
        time.sleep(rng.choice([0, 0.005, 0.5]))
        if fault == "kill":
            daemon.kill()
            daemon.start("/healthz", env=env)
            unsaved, failing = unsaved or failing, False
        elif fault == "broker":
            plant.broker.stop()
            plant.broker.start()
        elif fault == "reload":
            daemon.settings["lines"]["a"]["silence_seconds"] = 100 + lot
            daemon.save()
            daemon.process.send_signal(signal.SIGHUP)
        elif fault == "clock":
            set_clock(plant, rng.choice([400, -20_000]) * 86_400)
        else:
            limit_files(daemon, 1 if (failing := fault == "disk") else UNLIMITED)
            wait_for(lambda failing=failing: failing or daemon.metric("journal_ok"))
    limit_files(daemon, UNLIMITED)
    wait_for(lambda: len({verdict["id"] for verdict in client.verdicts()}) == 50 * len(faults))
    wait_for(lambda: daemon.metric("ready") and not daemon.metric("unpublished_events"))
    assert daemon.metric("alarm_state", kind="quality", state="normal") == 0
    assert daemon.stop() == 0

    numbers = [int(past.row.id) for past in history(daemon.config)]
    lost = set(range(50 * len(faults))).difference(numbers)
    assert numbers == sorted(set(numbers))
    for lot in {number // 50 for number in lost} & {number // 50 for number in numbers}:
        assert lot_record(daemon.config, "a", str(lot)).conclusion != "conforms"
    if not unsaved:
        stored = {event["id"] for event in rows(spectrawatch("alarms", "history", daemon.config).stdout)}
        assert (lost, {event["id"] for event in client.events()}) == (set(), stored)


def test_the_broker_keeps_what_a_read_only_disk_refused_before_a_kill(plant, model, env):
    daemon, client = plant.start(model=model)
    client.command("suppress")
    client.send(good(10), lot="L")
    client.verdicts(10)
    wait_for(lambda: daemon.metric("unconfirmed_messages") == daemon.metric("unpublished_events") == 0)
    limit_files(daemon, 1)
    client.command("resume")
    client.send(foreign(10), lot="L")
    published = {client.event(change=change)["id"] for change in ("resumed", "raised", "failed")}
    daemon.kill()
    for mark in plant.folder.glob("edge-state/unsaved-*"):  # a read-only disk takes none
        mark.unlink()
    daemon.start()
    client.alarm("quality", state="returned_unacknowledged")
    client.alarm("silence", state="normal")
    client.command("acknowledge")
    wait_for(lambda: b"" in client.received["spectrawatch/edge/probe"])
    assert daemon.stop() == 0
    assert published <= {
        event["id"] for event in rows(spectrawatch("alarms", "history", daemon.config).stdout)
    }
    assert lot_record(daemon.config, "a", "L").conclusion == "incomplete"
    daemon.start()
    assert daemon.metric("alarm_state", state="normal") == 3


def test_readings_lost_on_a_read_only_disk_count_against_their_own_lot_though_others_are_queued(
    plant, model, env
):
    daemon, client = plant.start(model=model)
    client.send(good(10), lot="L")
    client.verdicts(10)
    wait_for(lambda: daemon.metric("unconfirmed_messages") == daemon.metric("unpublished_events") == 0)
    limit_files(daemon, 1)
    client.send(good(10, seed=1), lot="L")
    client.event(change="failed")
    client.verdicts(20)
    wait_for(lambda: daemon.metric("unconfirmed_messages") == 0)
    daemon.kill()
    for mark in plant.folder.glob("edge-state/unsaved-*"):
        mark.unlink()
    for seed, lot in enumerate("MNO", 2):
        client.send(good(5, seed=seed), lot=lot)
    daemon.start()
    wait_for(lambda: b"" in client.received["spectrawatch/edge/probe"])
    client.event(type="lot", lot="N")
    client.command("end_lot")
    client.event(type="lot", lot="O")
    latest = {event["lot"]: event["conclusion"] for event in client.events() if event["type"] == "lot"}
    assert latest == {"L": "incomplete", "M": "incomplete", "N": "conforms", "O": "conforms"}


def test_outages_of_the_daemon_and_the_broker_are_events(plant, model):
    daemon, client = plant.start(model=model)
    daemon.stop()
    daemon.start()
    assert "had been stopped" in client.event(change="daemon_back")["message"]
    daemon.kill()
    daemon.start()
    wait_for(lambda: "abruptly" in client.event(change="daemon_back")["message"])
    plant.broker.stop()
    wait_for(lambda: "broker_lost" in daemon.log)
    plant.broker.start()
    back = client.event(change="broker_back")
    assert back["since"] < client.event(change="broker_lost")["time"] < back["until"]


def test_a_session_that_the_broker_lost_is_a_gap_as_long_as_the_outage(plant, model):
    daemon, client = plant.start(model=model)
    client.send(good(5), lot="L")
    client.verdicts(5)
    plant.broker.kill()  # before it has saved anything
    wait_for(lambda: "broker_lost" in daemon.log)
    plant.broker.start()
    wait_for(lambda: "session_lost" in daemon.log)
    daemon.stop()
    record = lot_record(daemon.config, "a", "L")
    (gap,) = record.tally.gaps
    assert (record.conclusion, gap.kind, gap.first < gap.last) == ("incomplete", "outage", True)


def test_a_lot_that_ends_is_published_and_counted(plant, model):
    daemon, client = plant.start(model=model)
    assert "B1" in spectrawatch("alarms", "set-lot", daemon.config, "a", "B1").stdout
    client.send(foreign(10))
    spectrawatch("alarms", "end-lot", daemon.config, "a")
    assert client.event(type="lot", lot="B1")["conclusion"] == "does_not_conform"
    assert daemon.metric("lots_total", conclusion="does_not_conform") == daemon.metric("lots_total") == 1


def test_a_reading_is_acknowledged_only_once_it_is_stored(plant, model):
    """Its log is a pipe that nobody reads, so the journal's thread hangs on the first write."""
    daemon, client = plant.start(model=model)
    (log,) = wait_for(lambda: list(plant.folder.glob("edge-state/open/*")))
    daemon.kill()
    patient = (
        "from spectrawatch.journal import writer; writer.PATIENCE_SECONDS = 60; import spectrawatch.__main__"
    )
    daemon.command[1:3] = ["-c", patient]
    daemon.start()
    (log,) = wait_for(lambda: [file for file in plant.folder.glob("edge-state/open/*") if file != log])
    wait_for(lambda: daemon.metric("unpublished_events") == 0)
    log.unlink()
    os.mkfifo(log)
    client.send(good(5))
    client.verdicts(5)
    daemon.kill()
    log.unlink()
    daemon.start()
    client.verdicts(10)
    wait_for(lambda: len(list(history(daemon.config))) == 5)
