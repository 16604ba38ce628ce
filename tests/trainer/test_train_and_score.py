import json
import os

import numpy as np
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from made_up import foreign, good, rows, spectrawatch, write_csv
from spectrawatch.cli import main
from spectrawatch.errors import UserError
from spectrawatch.model import Model
from spectrawatch_trainer import Dataset, DDSimca, train


@pytest.fixture
def run(capsys):
    """The command line in this process, which spares each test the import of scikit-learn."""

    def run(*words, status=0):
        assert main(list(map(str, words))) == status, capsys.readouterr().err
        return capsys.readouterr()

    return run


@pytest.fixture
def data(tmp_path):
    labels = {"class": ["good"] * 60 + ["fake"] * 10, "operator": ["x"] * 70}
    return write_csv(tmp_path / "data.csv", np.vstack([good(60), foreign(10)]), **labels)


@pytest.fixture
def model(tmp_path):
    return tmp_path / "model"


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_summary_says_what_was_read_chosen_and_measured(run, data, model):
    out = run("train", data, "--reference", "GOOD", "--out", model, "--method", "dd-simca", "--no-report").out
    for words in [
        "70 spectra of 96 points",
        "operator",
        "Components: ",
        "of 60; 95% interval",
        "fake missed: 0.0%",
    ]:
        assert words in out
    assert f"spectrawatch score {model}" in out
    assert sorted(map(str, contents(model))) == ["explain.onnx", "limits.json", "model.onnx", "reference.npz"]


def test_a_recipe_and_the_same_options_give_the_same_bytes_in_separate_processes(data, tmp_path):
    recipe = tmp_path / "recipe.yaml"
    recipe.write_text("reference: good\nalpha: 1e-2\npreprocess: [msc, 'derivative:7']\nreport: false\n")
    spectrawatch(
        "train", data, "--recipe", recipe, "--out", tmp_path / "a", env=os.environ | {"PYTHONHASHSEED": "1"}
    )
    options = ["--reference", "good", "--alpha", "0.01", "--preprocess", "msc,derivative:7", "--no-report"]
    spectrawatch("train", data, *options, "--out", tmp_path / "b", env=os.environ | {"PYTHONHASHSEED": "2"})
    assert contents(tmp_path / "a") == contents(tmp_path / "b")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "several classes: good (60), fake (10)"),
        ("--reference nice", "no class 'nice'"),
        ("--reference good --exclude s1,nobody", "cannot exclude nobody"),
        ("--reference good --alpha 5", "alpha cannot be 5.0: Expected `float` <= 0.5"),
        ("--reference good --set preprocess=5", "preprocess cannot be 5"),
        ("--reference fake --exclude " + ",".join(f"s{i}" for i in range(61, 70)), "there are 1;"),
        ("--reference good --set colour=red", "no parameter 'colour'"),
        ("--reference good --method dd-simca --set estimates=wild", "estimates cannot be 'wild'"),
        ("--reference good --limits percentile --alpha 0.01", "needs 99 reference spectra"),
        ("--reference good --each-class", "exclude each other"),
        ("--reference good --recipe absent.yaml", "absent.yaml"),
    ],
)
def test_a_mistake_gets_one_message_and_no_model(run, data, model, options, message):
    (line,) = run("train", data, "--out", model, *options.split(), status=1).err.splitlines()
    assert message in line
    assert not model.exists()


def test_a_folder_with_other_files_is_never_replaced(run, data):
    before = contents(data.parent)
    assert "data.csv" in run("train", data, "--reference", "good", "--out", data.parent, status=1).err
    assert contents(data.parent) == before


def test_a_collection_of_models_is_never_replaced_but_a_model_of_several_classes_is(run, data, model):
    single = ["train", data, "--reference", "good", "--no-report", "--out"]
    each = ["train", data, "--each-class", "--no-report", "--out"]
    run(*single, model / "good")
    before = contents(model)
    for words in (single, each):
        assert "a separate model, good" in run(*words, model, status=1).err
    assert contents(model) == before
    for words in (each, each, single):
        run(*words, model / "good")
    assert contents(model) == before


def test_the_current_folder_is_not_taken_from_under_the_user(run, data, model, monkeypatch):
    model.mkdir()
    monkeypatch.chdir(model)
    assert "current folder" in run("train", data, "--reference", "good", "--out", ".", status=1).err


def test_invalid_and_nameless_rows_do_not_count_as_faults_that_were_caught():
    spectra = np.vstack([good(30), good(4, seed=3), foreign(8)])
    spectra[34:40, 5] = np.nan
    data = Dataset.of(spectra, classes=["good"] * 30 + ["fake"] * 10 + [None, np.nan])
    training = train(data, reference="good")
    assert {name: rate.total for name, rate in training.classes[0].misses.items()} == {"fake": 4}
    assert training.data.notes == ("Left out, as invalid or of no class: 35, 36, 37, 38, 39, 40, 41, 42.",)


def test_mistakes_in_python_are_user_errors():
    with pytest.raises(UserError, match="no such file"):
        train("good.csv")
    with pytest.raises(UserError, match="would replace the pipeline's own steps"):
        train(good(30), make_pipeline(StandardScaler(), DDSimca()), preprocess="snv")


@pytest.mark.parametrize("failing", ["fsync", "rename"])
def test_a_failed_save_leaves_the_old_model_whole(model, monkeypatch, failing):
    train(good(30), "dd-simca", report=False).save(model)
    before, new, rename = contents(model.parent), train(good(31), "dd-simca", report=False), os.rename

    def fail(*paths):
        if failing == "rename" and not str(paths[0]).endswith("new"):
            return rename(*paths)
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("spectrawatch_trainer.export.saving._exchange", lambda *_: False)
    monkeypatch.setattr(os, failing, fail)
    with pytest.raises(UserError, match="No space"):
        new.save(model)
    assert contents(model.parent) == before
    monkeypatch.undo()
    new.save(model)
    assert Model.open(model).id == new.model.id


def test_the_next_save_clears_up_after_one_that_was_killed(model):
    training = train(good(30), "dd-simca", report=False)
    training.save(model)
    before = contents(model.parent)
    (model.parent / ".model-saving-killed" / "new").mkdir(parents=True)
    model.rename(model.parent / ".model-saving-killed" / "old")
    (model.parent / ".model-notes").mkdir()
    training.save(model)
    assert contents(model.parent) == before
    assert sorted(path.name for path in model.parent.iterdir()) == [".model-notes", "model"]


def test_too_little_memory_gets_one_message(run, data, model, monkeypatch):
    monkeypatch.setattr("spectrawatch_trainer.readers.read", lambda *_: np.empty(2**55))
    (line,) = run("train", data, "--out", model, status=1).err.splitlines()
    assert "not enough memory" in line


def test_an_unfit_model_replaces_a_fit_one_only_by_force(run, data, model, tmp_path):
    alike = write_csv(tmp_path / "alike.csv", good(60), **{"class": ["good"] * 40 + ["twin"] * 20})
    options = ["--reference", "good", "--out", model, "--no-report"]
    run("train", data, *options)
    before = contents(model)
    assert "accepts most spectra of twin" in run("train", alike, *options, status=1).err
    assert contents(model) == before
    run("train", alike, *options, "--force")
    assert "Not fit for use" in run("inspect", model).out
    run("train", alike, *options, "--alpha", "0.1")


def test_a_graph_that_differs_from_the_estimator_is_not_exported():
    class Unfaithful(DDSimca):
        def _combine(self, statistics):
            return super()._combine(statistics) * (1 if isinstance(statistics, np.ndarray) else 1.0003)

    with pytest.raises(UserError, match="differs from the fitted model"):
        train(good(30), Unfaithful(), report=False)


def test_data_that_float32_cannot_resolve_is_exported_in_float64():
    bundle = train(good(30) + 1e4, "dd-simca", report=False).classes[0].bundle
    assert bundle.graph.dtype is np.float64


def test_outliers_are_named_and_dropped_only_when_asked():
    spectra = good(60)
    spectra[9] = foreign(1, height=0.1)
    (kept,) = train(spectra, "dd-simca", components=2, preprocess="none", report=False).classes
    assert (kept.suspects, len(kept.reference)) == (["10"], 60)
    (cleaned,) = train(
        spectra, "dd-simca", components=2, preprocess="none", drop_outliers=True, report=False
    ).classes
    assert (cleaned.dropped, len(cleaned.reference)) == (["10"], 59)


def test_a_calibration_run_from_a_noisier_line_restores_the_promise(tmp_path):
    def line(n, seed):
        return good(n, seed=seed) + np.random.default_rng(seed + 50).normal(0, 0.002, (n, 96))

    def rejected(**settings):
        model = train(Dataset.of(good(100), np.linspace(1000, 2000, 96)), report=False, **settings).model
        return np.mean([v.verdict == "reject" for v in model.score(line(2000, 2))])

    assert rejected() > 0.15
    assert 0.025 < rejected(calibrate=[str(write_csv(tmp_path / "run.csv", line(500, 1)))]) < 0.08


def test_class_names_cannot_leave_the_model_s_folder(model):
    names = ["../up", "A", "a", "чай/é"]
    data = Dataset.of(good(80), classes=np.repeat(names, 20))
    train(data, "dd-simca", each_class=True, report=False).save(model)
    assert sorted(Model.open(model).bundles) == sorted(names)
    assert list(model.parent.iterdir()) == [model]


def test_a_bad_cell_stops_train_but_only_its_own_row_in_score(run, model, tmp_path):
    clean = write_csv(tmp_path / "clean.csv", good(30))
    lines = clean.read_text().splitlines()
    cells = lines[3].split(",")
    lines[3] = ",".join([cells[0], "n/a", *cells[2:]])
    (bad := tmp_path / "bad.csv").write_text("\n".join(lines))
    message = run("train", bad, "--out", model, status=1).err
    assert all(word in message for word in ["s2", "row 4", "1000"])
    run("train", clean, "--out", model, "--no-report")
    scored = rows(run("score", model, bad, "--format", "csv").out)
    assert [i for i, row in enumerate(scored) if row["verdict"] == "invalid"] == [2]
    assert (scored[2]["ratio"], scored[2]["reason"]) == ("", "non_finite")


def test_score_back_tests_the_alarm_and_keeps_ids_as_text(run, data, model, tmp_path):
    run("train", data, "--reference", "good", "--out", model, "--no-report")
    spectra = np.vstack([good(20, seed=4), foreign(10), good(60, seed=5)])
    month = write_csv(tmp_path / "month.csv", spectra, id=["=1+1", "茶", *range(88)])
    done = run("score", model, month, "--format", "csv", "--explain")
    scored = rows(done.out)
    assert [row["id"] for row in scored[:2]] == ["'=1+1", "茶"]
    assert [scored[i]["alarm"] for i in (19, 24, 29, 89)] == ["false", "true", "true", "false"]
    assert "higher" in scored[25]["regions"]
    assert "would have risen: 1." in done.err
    lines = run("score", model, month, "--format", "jsonl", "--rejects", 8, "--of-last", 8).out.splitlines()
    assert [json.loads(line)["alarm"] for line in lines[25:28]] == [False, False, True]
    assert json.loads(lines[0])["id"] == "=1+1"
