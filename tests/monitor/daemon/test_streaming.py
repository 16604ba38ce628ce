"""Things that happen while a steady stream's readings wait to be stored together."""

import shutil
import signal
import threading
from contextlib import contextmanager

import pytest

from made_up import good, rows, spectrawatch
from plant import Daemon, reading, wait_for
from spectrawatch_trainer import train

# Enough for the daemon to have measured the broker's window.
SETTLING_SECONDS = 2


@contextmanager
def streaming(client, pause=0.025):
    """By default, forty readings a second. Gives the ids that were sent."""
    sent, enough, spectra = [], threading.Event(), good(500).tolist()

    def instrument():
        while not enough.wait(pause):
            client.publish("plant/a", reading(spectra[len(sent) % 500], id=f"r{len(sent)}"))
            sent.append(f"r{len(sent)}")

    (thread := threading.Thread(target=instrument)).start()
    try:
        client.verdicts(SETTLING_SECONDS / pause)
        yield sent
    finally:
        enough.set()
        thread.join()


def history(daemon, client, sent):
    wait_for(lambda: {verdict["id"] for verdict in client.verdicts()} == set(sent))
    wait_for(lambda: daemon.metric("unconfirmed_messages") == 0)
    return rows(spectrawatch("history", daemon.config).stdout)


def test_a_kill_loses_none_of_them(plant, model):
    daemon, client = plant.start(model=model)
    with streaming(client) as sent:
        wait_for(lambda: daemon.metric("unconfirmed_messages") > 3)
        daemon.kill()
        daemon.start()
    assert [row["id"] for row in history(daemon, client, sent)] == sent


def test_each_is_stored_with_its_own_model_and_lot(plant, model, tmp_path):
    live = shutil.copytree(model, tmp_path / "live")
    train(good(200, seed=5), report=False).save(other := tmp_path / "other")
    daemon, client = plant.start(model=live)
    with streaming(client) as sent:
        client.command("set_lot", lot="L")
        shutil.copytree(other, live, dirs_exist_ok=True)
        wait_for(lambda: len({verdict["model"] for verdict in client.verdicts()}) == 2)
    stored = [(row["model"], row["lot"]) for row in history(daemon, client, sent)]
    assert stored == [(verdict["model"], verdict.get("lot", "")) for verdict in client.verdicts()]


def test_a_second_daemon_of_the_name_is_still_answered_in_time(plant, model, tmp_path):
    plant.start_broker(retain_available="false")
    client, first = plant.client(), plant.daemon({"a": {"model": model}}).start()
    (folder := tmp_path / "other-box").mkdir()
    second = Daemon(folder, plant.broker.url, {"a": {"model": model}})
    plant.callback(second.kill)
    with streaming(client):
        second.spawn()
        assert second.process.wait(30) == 1
    assert first.metric("broker_connections_total") == 1


@pytest.mark.parametrize("killed", [False, True])
def test_those_that_a_restarted_broker_sends_again_count_once_with_no_time_or_number(plant, model, killed):
    daemon, client = plant.start(model=model)
    spectra, sent = good(5000).tolist(), []

    def send():
        client.publish("plant/a", reading(spectra[len(sent)], id=f"r{len(sent)}"))
        sent.append(f"r{len(sent)}")

    earlier_runs = 0
    while not daemon.metric("repeated_readings_total") and len(client.verdicts()) < len(sent) + 3:
        wait_for(lambda: send() or daemon.metric("unconfirmed_messages") > 5)
        client.verdicts(len(sent))
        plant.broker.stop()
        if killed:
            wait_for(lambda: len(rows(spectrawatch("history", daemon.config).stdout)) == len(sent))
            earlier_runs = len(sent)
            daemon.kill()
            daemon.start(until="/healthz")
        plant.broker.start()
        send()
        wait_for(lambda: client.verdicts()[-1]["id"] == sent[-1])
    counted = daemon.metric("readings_total") - daemon.metric("repeated_readings_total")
    assert earlier_runs + counted == len(sent)


def test_a_renamed_line_does_not_judge_them_again(plant, model):
    daemon, client = plant.start(model=model)
    with streaming(client, pause=0.1) as sent:
        wait_for(lambda: daemon.metric("unconfirmed_messages") > 3)
        daemon.settings["lines"]["b"] = daemon.settings["lines"].pop("a")
        daemon.save()
        daemon.process.send_signal(signal.SIGHUP)
        client.verdicts(3, "b")
    wait_for(lambda: client.verdicts(line="b")[-1]["id"] == sent[-1])
    old, new = ({verdict["id"] for verdict in client.verdicts(line=line)} for line in "ab")
    assert (old | new, old & new) == (set(sent), set())
