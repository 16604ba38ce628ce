import json
import signal

import pytest

from made_up import foreign, good, spectrawatch
from plant import reading, wait_for
from spectrawatch.model import Model


def reload(daemon, status=0):
    daemon.save()
    done = spectrawatch("reload", daemon.config, status=status)
    return done.stdout + done.stderr


def test_reloads_under_load_lose_no_reading_and_keep_counts_and_alarms(plant, model, other_model):
    daemon, client = plant.start(model=model)
    client.command("shelve", kind="data", seconds=3600)
    sent = 0
    for round_number, path in enumerate([other_model, model, other_model], 1):
        daemon.settings["lines"]["a"]["model"] = path
        daemon.save()
        daemon.process.send_signal(signal.SIGHUP)
        while len(client.events(type="configuration", change="reloaded")) < round_number:
            client.publish("plant/a", *(reading(row, id=sent + n) for n, row in enumerate(good(20))))
            sent += 20
            assert sent < 100_000
    client.ask(reading(good(1)[0], id=sent))
    verdicts = client.verdicts(sent + 1)
    assert [int(verdict["id"]) for verdict in verdicts] == list(range(sent + 1))
    assert (verdicts[-1]["model"], daemon.metric("readings_total")) == (Model.open(other_model).id, sent + 1)
    assert daemon.metric("alarm_state", kind="data", state="shelved") == 1


def test_the_command_adds_a_line_and_leaves_the_others_as_they_are(plant, model):
    daemon, client = plant.start(model=model)
    client.ask(reading(good(1)[0]))
    daemon.settings["lines"]["b"] = {"topic": "plant/b", "model": model}
    assert "added b" in reload(daemon)
    wait_for(lambda: daemon.get("/readyz")[0] == 200)
    assert "ratio" in client.ask(reading(good(1)[0]), "b")
    client.alarm("quality", "b", state="normal")
    assert json.loads(daemon.get("/live.json?line=a")[1])["line"]["latest"]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda text: text + "  : [", "edge.yaml"),
        (lambda text: text.replace("name: edge", "name: other"), "`name` needs a restart"),
        (lambda text: text.replace("model: /", "model: /absent/"), "line a: no model at /absent"),
    ],
)
def test_a_bad_file_leaves_the_old_configuration_with_an_event(plant, model, spoil, cause):
    daemon, client = plant.start(model=model)
    daemon.config.write_text(spoil(daemon.config.read_text()))
    daemon.process.send_signal(signal.SIGHUP)
    assert cause in client.event(type="configuration", change="refused")["message"]
    assert "ratio" in client.ask(reading(good(1)[0]))
    assert cause in spectrawatch("reload", daemon.config, status=1).stderr


def test_the_command_says_when_no_daemon_answers_and_leaves_no_request(plant, model):
    daemon, _ = plant.start(model=model)
    daemon.stop()
    assert "no answer from edge" in spectrawatch("reload", daemon.config, "--wait", 0.2, status=1).stderr
    assert not list(plant.folder.glob("edge-state/reload*"))


@pytest.mark.parametrize("restart", [False, True])
def test_the_alarm_and_the_lot_of_a_renamed_line_end_with_one_event_each(plant, model, restart):
    daemon, client = plant.start(model=model)
    client.send(foreign(10), lot="L1")
    client.alarm("quality", active=True)
    daemon.settings["lines"] = {"b": daemon.settings["lines"]["a"]}
    if restart:
        daemon.stop()
        daemon.save()
        daemon.start()
    else:
        assert "added b; removed a" in reload(daemon)
    ended = client.event(kind="quality", change="cleared")
    assert (ended["state"], ended["active"], "removed or renamed" in ended["message"]) == (
        "normal",
        False,
        True,
    )
    assert client.event(type="lot", lot="L1")["conclusion"] == "does_not_conform"
    wait_for(lambda: client.received["spectrawatch/a/alarm/quality"][-1] == b"")
    daemon.stop()
    daemon.start()
    assert daemon.stop() == 0
    assert spectrawatch("alarms", "history", daemon.config).stdout.count("removed or renamed") == 2


def test_a_line_that_comes_and_goes_leaves_no_retained_alarm(plant, model):
    daemon, client = plant.start(model=model)
    states = client.received["spectrawatch/b/alarm/data"]
    for _ in range(2):
        daemon.settings["lines"]["b"] = {"topic": "plant/b", "model": model}
        reload(daemon)
        wait_for(lambda: states and states[-1])
        del daemon.settings["lines"]["b"]
        reload(daemon)
        wait_for(lambda: states[-1] == b"")
