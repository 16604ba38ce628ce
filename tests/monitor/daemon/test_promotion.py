import shutil
import time

import numpy as np
import pytest

from made_up import foreign, good, peak, rows, spectrawatch
from plant import reading, wait_for
from spectrawatch.api.models import promote, rollback, try_model
from spectrawatch.errors import UserError
from spectrawatch.model import Model
from spectrawatch.model.store import KEPT, ModelStore, read_files
from spectrawatch_trainer import Dataset, train

SIGNED = {"by": "lab", "why": "new season"}


def live(client):
    return client.ask(reading(good(1, seed=time.time_ns())[0]))["model"]


def test_a_promotion_and_a_rollback_outlast_restarts_and_need_no_file(plant, model, other_model):
    old, new = Model.open(model).id, Model.open(other_model).id
    daemon, client = plant.start(model=shutil.copytree(model, plant.folder / "first"))
    client.send(foreign(40))
    client.verdicts(40)
    candidate = shutil.copytree(other_model, plant.folder / "next")
    trial = wait_for(
        lambda: (found := try_model(daemon.config, "a", candidate)).verdicts.total() == 40 and found
    )
    accepted = sum(verdict.verdict == "accept" for verdict in Model.open(candidate).score(foreign(40)))
    assert trial.verdicts["reject", "accept"] == accepted > trial.under_alarm["accept"] > 25

    words = ["promote", daemon.config, "a", candidate, "--by", "lab", "--why", "new season"]
    assert f"accepts {accepted} that were rejected" in spectrawatch(*words, "--dry-run").stdout
    assert live(client) == old
    assert f"is now {new}" in spectrawatch(*words).stdout
    assert client.event(change="promoted", model=new, **SIGNED)
    shutil.rmtree(candidate)
    daemon.kill()
    daemon.start()
    assert (live(client), daemon.metric("model_ok")) == (new, 1)
    assert new in spectrawatch("check", daemon.config).stdout

    shutil.rmtree(plant.folder / "first")
    spectrawatch("rollback", daemon.config, "a", "--by", "shift 2", "--why", "too many rejects")
    daemon.stop()
    daemon.start()
    assert live(client) == old
    events = rows(spectrawatch("alarms", "history", daemon.config).stdout)
    assert [(e["change"], e["by"], e["why"]) for e in events if e["by"]] == [
        ("promoted", "lab", "new season"),
        ("rolled_back", "shift 2", "too many rejects"),
    ]
    with pytest.raises(UserError, match="no earlier model"):
        rollback(daemon.config, "a", **SIGNED)


def test_new_files_at_the_path_replace_a_promoted_model(plant, model, other_model, two_classes):
    path = shutil.copytree(model, plant.folder / "live")
    daemon, client = plant.start(model=path, identify=True)
    promote(daemon.config, "a", two_classes, **SIGNED)
    daemon.stop()
    shutil.copytree(other_model, path, dirs_exist_ok=True)
    daemon.start()
    assert live(client) == Model.open(other_model).id
    rollback(daemon.config, "a", **SIGNED)
    assert live(client) == Model.open(two_classes).id


def test_a_rollback_skips_a_damaged_model_and_says_so(plant, model, other_model, two_classes):
    first, second = Model.open(model).id, Model.open(other_model).id
    daemon, client = plant.start(model=model, identify=True)
    for candidate in (other_model, two_classes):
        promote(daemon.config, "a", candidate, **SIGNED)
    kept = plant.folder / "edge-state/models"
    (kept / second / "model.onnx").write_bytes(b"damaged")
    (kept / first).rename(plant.folder / "elsewhere")
    with pytest.raises(UserError, match=f"no earlier model can be read.*{second}.*{first}"):
        rollback(daemon.config, "a", **SIGNED)
    (plant.folder / "elsewhere").rename(kept / first)
    assert f"model {second} cannot be read" in rollback(daemon.config, "a", **SIGNED)
    assert live(client) == first


def test_a_worse_model_needs_force_and_a_refused_one_is_not_kept(plant, model):
    daemon, client = plant.start(model=model)
    twins = Dataset.of(good(60), classes=["good"] * 40 + ["twin"] * 20)
    train(twins, reference="good", report=False).save(unfit := plant.folder / "unfit")
    noisy = good(100) + np.random.default_rng(0).normal(0, 0.05, (100, 96))
    labelled = Dataset.of(noisy, Model.open(model).axis)
    train(labelled, "dd-simca", report=False).save(blunt := plant.folder / "blunt")
    for candidate, message in ((unfit, "not fit"), (blunt, "times as large"), (model, "live already")):
        with pytest.raises(UserError, match=message):
            promote(daemon.config, "a", candidate, **SIGNED)
    with pytest.raises(UserError, match="`why` goes into the journal"):
        promote(daemon.config, "a", blunt, by="lab", why=" ")
    kept = [path.name for path in (plant.folder / "edge-state/models").iterdir() if path.is_dir()]
    assert kept == [live(client)] == [Model.open(model).id]
    assert "with --force, although a fault" in promote(daemon.config, "a", blunt, **SIGNED, force=True)


def test_a_pinned_line_takes_no_other_model_and_a_stopped_daemon_none(plant, model, other_model):
    daemon, _ = plant.start(model=model, pin=Model.open(model).id)
    with pytest.raises(UserError, match="pinned"):
        promote(daemon.config, "a", other_model, **SIGNED, force=True)
    daemon.stop()
    with pytest.raises(UserError, match="nothing has changed"):
        promote(daemon.config, "a", other_model, **SIGNED, wait=0.1)
    assert not list((plant.folder / "edge-state").glob("*.request"))


def test_the_store_keeps_the_last_models_of_every_line_and_no_more(tmp_path, model):
    first, second, files = ModelStore(tmp_path, "a"), ModelStore(tmp_path, "A"), read_files(model)
    ids = [f"{number:016x}" for number in range(KEPT + 3)]
    for store, own in ((second, ids[:1]), (first, ids)):
        for each in own:
            store.add(each, files)
            store.save(store.versions().then(each))
    assert sorted(path.name for path in first.folder.iterdir() if path.is_dir()) == ids[:1] + ids[-KEPT:]
    with pytest.raises(UserError, match="not the id and the files"):
        first.add(ids[0], {"../limits.json": b""})


def test_slow_drift_is_an_event_and_a_metric_until_the_model_changes(plant, model, other_model):
    daemon, client = plant.start(model=model)
    for hour in range(20):
        drifted = good(100, seed=hour) + 0.0006 * hour * peak(96, 1370)
        stamp = time.time() - 3600 * (21 - hour) + 10 * hour
        client.send(drifted, timestamp=stamp)
    assert "update" in client.event(change="drifting")["message"]
    assert daemon.metric("trend", state="drift") == 1
    promote(daemon.config, "a", other_model, **SIGNED)
    assert daemon.metric("trend", state="steady") == 1
