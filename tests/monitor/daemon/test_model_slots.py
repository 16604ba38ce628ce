import hashlib
import json
import shutil

import onnx
import pytest

from made_up import foreign, good, spectrawatch
from plant import reading, wait_for
from spectrawatch.daemon.model_slots import ModelCache, ModelSlot
from spectrawatch.model import Model
from spectrawatch.model.store import ModelStore
from spectrawatch_trainer import Dataset, train


def install(model, path):
    shutil.copytree(model, path, dirs_exist_ok=True)
    return path


def edit_limits(path, **fields):
    (path / "limits.json").write_text(json.dumps(json.loads((path / "limits.json").read_text()) | fields))


def half_copied(path):
    (path / "model.onnx").write_bytes((path / "model.onnx").read_bytes()[:500])


def newer_ir_version(path):
    graph = onnx.load(path / "model.onnx")
    graph.ir_version = 99
    onnx.save(graph, path / "model.onnx")
    edit_limits(
        path, sha256={f.name: hashlib.sha256(f.read_bytes()).hexdigest() for f in path.glob("*.onnx")}
    )


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (half_copied, "digest"),
        (newer_ir_version, "cannot run"),
        (lambda path: edit_limits(path, format_version=99), "newer"),
        (shutil.rmtree, "no model"),
    ],
)
def test_a_bad_successor_leaves_the_old_model_and_is_reported_once(
    tmp_path, model, other_model, spoil, cause
):
    slot = ModelSlot(install(model, tmp_path / "m"), ModelCache())
    spoil(install(other_model, slot.path))
    assert [slot.refresh() for _ in range(4)] == [False, True, False, False]
    assert (slot.model.id, cause in slot.problem) == (Model.open(model).id, True)
    install(other_model, slot.path)
    assert [slot.refresh() for _ in range(2)] == [False, True]
    assert (slot.model.id, slot.problem) == (Model.open(other_model).id, None)


def test_an_unfit_model_goes_live_only_if_pinned_or_forced_but_may_be_a_shadow(tmp_path, model):
    path = install(model, tmp_path / "m")
    live, pinned, shadow = (ModelSlot(path, ModelCache(), live=live) for live in (True, True, False))
    data = Dataset.of(good(60), classes=["good"] * 40 + ["twin"] * 20)
    unfit = train(data, reference="good", report=False)
    unfit.save(tmp_path / "elsewhere")
    install(tmp_path / "elsewhere", path)
    pinned.pin = unfit.model.id
    for slot in (live, pinned, shadow) * 2:
        slot.refresh()
    assert (live.model.id, "not fit" in live.problem) == (Model.open(model).id, True)
    assert pinned.model.id == shadow.model.id == unfit.model.id
    install(model, path)
    unfit.save(path, force=True)
    assert [live.refresh(), live.refresh(), live.model.id] == [False, True, unfit.model.id]


def test_a_half_copied_folder_of_classes_passes_no_other_class_for_the_product(tmp_path, two_classes):
    slot = ModelSlot(install(two_classes, tmp_path / "m"), ModelCache(), product="plain")
    shutil.rmtree(slot.path / "plain")
    assert [slot.refresh(), slot.refresh(), slot.model.id] == [False, True, Model.open(two_classes).id]
    assert "lacks the class plain" in slot.problem
    assert "no class 'plain'" in ModelSlot(slot.path / "spiked", ModelCache(), product="plain").problem


def test_a_folder_that_lacks_a_class_is_refused_at_the_start_too(tmp_path, two_classes):
    shutil.rmtree(install(two_classes, tmp_path / "m") / "plain")
    slot = ModelSlot(tmp_path / "m", ModelCache())
    assert (slot.model, "lacks the class plain" in slot.problem) == (None, True)


def test_bundles_that_declare_no_classes_must_cover_those_of_the_running_model(tmp_path, two_classes):
    path = install(two_classes, tmp_path / "m")
    for name in ("plain", "spiked"):
        edit_limits(path / name, settings={"each_class": True})
    slot = ModelSlot(path, ModelCache())
    shutil.rmtree(path / "plain")
    assert [slot.refresh(), slot.refresh(), len(slot.model.bundles)] == [False, True, 2]
    assert "lacks the class plain" in slot.problem
    assert Model.open(path).score(foreign(1), "plain")[0].reason == "unknown_product"


def test_only_the_pinned_model_goes_live(tmp_path, model, other_model):
    slot = ModelSlot(install(model, tmp_path / "m"), ModelCache(), pin=Model.open(model).id)
    install(other_model, slot.path)
    assert [slot.refresh(), slot.refresh(), slot.model.id] == [False, True, slot.pin]
    assert "pinned" in slot.problem


def test_lines_with_the_same_files_share_one_model(model):
    cache = ModelCache()
    first, second = ModelSlot(model, cache), ModelSlot(model, cache)
    assert first.model is second.model


def test_reloads_under_load_lose_no_reading_and_add_no_series(plant, model, other_model):
    path = install(model, plant.folder / "live")
    daemon, client = plant.start(model=path)
    client.ask(reading(good(1)[0], id=0))
    series, sent = len(daemon.samples()), [0]

    def stream_until(**fields):
        def step():
            first = len(sent)
            sent.extend(range(first, first + 20))
            client.publish("plant/a", *(reading(row, id=first + i) for i, row in enumerate(good(20))))
            return client.events(type="model")[-1].items() >= fields.items()

        wait_for(step)

    ids = [Model.open(each).id for each in (model, other_model)]
    install(other_model, path)
    stream_until(change="loaded", model=ids[1])
    half_copied(path)
    stream_until(change="refused", model=ids[1])
    assert (daemon.metric("model_ok"), daemon.metric("model_info", model=ids[1])) == (0, 1)
    install(model, path)
    stream_until(change="loaded", model=ids[0])
    verdicts = client.verdicts(len(sent))
    assert [int(verdict["id"]) for verdict in verdicts] == sent
    assert {v["verdict"] for v in verdicts if v["model"] == ids[1]} == {"reject"}
    assert (len(daemon.samples()), daemon.metric("model_ok")) == (series, 1)


def test_a_shadow_is_counted_and_raises_no_alarm(plant, model, other_model):
    daemon, client = plant.start(model=other_model, shadow=model)
    client.send(foreign(40))
    accepted = sum(verdict["verdict"] == "accept" for verdict in client.verdicts(40))
    assert daemon.metric("shadow_readings_total", verdict="reject") == 40
    assert daemon.metric("shadow_disagreements_total") == accepted > 30
    assert daemon.metric("alarm_active") == 0


def test_a_line_with_a_bad_model_stops_no_other_and_starts_once_it_is_mended(plant, model):
    plant.start_broker()
    half_copied(path := install(model, plant.folder / "bad"))
    assert "digest" in spectrawatch("run", plant.daemon({"b": {"model": path}}).config, status=1).stderr
    client, daemon = plant.client(), plant.daemon({"a": {"model": model}, "b": {"model": path}})
    daemon.start(until="/healthz")
    client.event("b", change="refused")
    row = reading(good(1)[0])
    assert ("ratio" in client.ask(row), client.ask(row, "b")["reason"]) == (True, "no_model")
    assert daemon.get("/readyz") == (503, "line b has no model\n")
    install(model, path)
    client.event("b", change="loaded")
    assert client.ask(row, "b")["ratio"] == client.ask(row)["ratio"]


def test_an_unfit_model_at_a_new_path_needs_a_pin_too(tmp_path, model):
    store = ModelStore(tmp_path, "a")
    ModelSlot(model, ModelCache(), store=store).keep()
    twins = Dataset.of(good(60), classes=["good"] * 40 + ["twin"] * 20)
    train(twins, reference="good", report=False).save(unfit := tmp_path / "unfit")
    refused = ModelSlot(unfit, ModelCache(), store=store)
    assert (refused.model, "not fit" in refused.problem) == (None, True)
    assert ModelSlot(unfit, ModelCache(), pin=Model.open(unfit).id, store=store).model


def test_a_model_is_kept_before_it_judges_so_a_restart_on_damaged_files_goes_on(plant, model):
    daemon, client = plant.start(model=(path := install(model, plant.folder / "live")))
    daemon.kill()
    half_copied(path)
    daemon.start()
    assert client.ask(reading(good(1)[0]))["model"] == Model.open(model).id
    assert daemon.metric("model_ok") == 0


def test_a_list_of_models_that_cannot_be_read_for_a_moment_loses_none(tmp_path, model, other_model):
    store = ModelStore(tmp_path, "a")
    ModelSlot(other_model, ModelCache(), store=store).keep()
    listed = store.file.read_bytes()
    store.file.write_bytes(b"")
    slot = ModelSlot(model, ModelCache(), store=store)
    store.file.write_bytes(listed)
    slot.keep()
    assert [store.open(kept).id for kept in slot.versions.ids] == [Model.open(other_model).id, slot.model.id]
