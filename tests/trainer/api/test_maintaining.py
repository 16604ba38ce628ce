from pathlib import Path

import numpy as np
import pytest

from made_up import axis, good, peak, rows, write_csv
from spectrawatch.cli import main
from spectrawatch.errors import UserError
from spectrawatch.model import Model
from spectrawatch_trainer import Dataset, challenge, read, train, transfer, update

RELEASE = Path(__file__).parents[2] / "released" / "b580472"
REFERENCE = RELEASE / "reference.csv"


@pytest.fixture
def model(tmp_path):
    train(Dataset.of(good(60), axis(96)), report=False).save(tmp_path / "model")
    return tmp_path / "model"


def command(capsys, *words, status=0):
    assert main(list(map(str, words))) == status, capsys.readouterr().err
    return capsys.readouterr()


def test_update_prints_old_beside_new_and_puts_it_in_the_report(model, tmp_path, capsys):
    ids = ["<b>odd</b>", *range(19)]
    spectra = good(20, seed=1) + 0.1 * peak(96, 1500, 40) + 0.2 * np.eye(20, 1) * peak(96, 1370, 30)
    out = command(
        capsys, "update", model, write_csv(tmp_path / "new.csv", spectra, id=ids), "--out", tmp_path / "next"
    ).out
    page = (tmp_path / "next" / "report.html").read_text()
    for words in (
        "Old model",
        "rejected, new product",
        "detection limit",
        "added: 19; left out: 1",
        "Shift from",
    ):
        assert words in out
        assert words in page
    assert "<b>odd" not in page
    assert Model.open(model).id in command(capsys, "inspect", tmp_path / "next").out


def test_a_refused_successor_is_explained_and_not_written(model, tmp_path, capsys):
    noisy = write_csv(
        tmp_path / "new.csv", good(100, seed=1) + np.random.default_rng(0).normal(0, 0.04, (100, 96))
    )
    words = ["update", model, noisy, "--out", tmp_path / "next", "--no-report"]
    done = command(capsys, *words, status=1)
    assert ("Old model" in done.out, "--force" in done.err, (tmp_path / "next").exists()) == (
        True,
        True,
        False,
    )
    command(capsys, *words, "--force")


def test_transfer_reads_pairs_and_gives_the_same_bytes_again(model, tmp_path, capsys):
    samples = good(10, seed=1)
    there = samples * 1.2 + np.random.default_rng(0).normal(0.1, 0.003, samples.shape)
    data, pairs = write_csv(tmp_path / "new.csv", there), write_csv(tmp_path / "old.csv", samples)
    out = command(capsys, "transfer", model, data, "--pairs", pairs, "--out", tmp_path / "moved").out
    assert "new instrument  " in out
    assert Model.open(tmp_path / "moved").id == transfer(model, data, pairs).model.id


def test_challenge_writes_a_row_for_each_fault_and_keeps_ids_as_text(model, tmp_path, capsys):
    contaminant = write_csv(
        tmp_path / "with.csv", np.vstack([peak(96, 1370), good(60).mean(axis=0)]), id=["=x", "same"]
    )
    found = rows(command(capsys, "challenge", model, "--with", contaminant, "--format", "csv").out)
    limits = {row["fault"]: row["limit"] for row in found}
    assert limits.keys() >= {"offset", "slope", "scale", "noise", "axis_shift"}
    assert (0 < float(limits["'=x"]) < 0.1, limits["same"]) == (True, "")
    assert "made up" in command(capsys, "challenge", model).out


def test_a_bundle_scores_without_its_reference_but_is_not_updated_from_a_damaged_one(model):
    (model / "reference.npz").write_bytes(b"cut")
    with pytest.raises(UserError, match="does not match its SHA-256"):
        update(model, good(20, seed=1))
    (model / "reference.npz").unlink()
    assert Model.open(model).score(good(1))
    with pytest.raises(UserError, match="--training-data"):
        challenge(model)


@pytest.mark.parametrize("name", sorted({path.name for path in RELEASE.glob("models/*")} - {"two-classes"}))
def test_a_released_bundle_is_updated_given_its_training_data(name):
    folder, reference = RELEASE / "models" / name, read(REFERENCE)
    noise = np.random.default_rng(0).normal(0, 0.001, (20, len(reference.axis)))
    new = Dataset.of((reference.spectra[:20] + reference.spectra[20:40]) / 2 + noise, reference.axis)
    with pytest.raises(UserError, match="--training-data"):
        update(folder, new)
    successor = update(folder, new, training_data=REFERENCE)
    file = successor.classes[0].bundle.file
    assert (file.format_version, file.settings["method"], file.lineage.parent) == (
        2,
        name,
        Model.open(folder).id,
    )
    assert 0.5 < successor.changes[0].bluntness < 2


def test_other_spectra_do_not_pass_for_a_released_bundle_s_training_data():
    folder, reference = RELEASE / "models" / "dd-simca", read(REFERENCE)
    assert challenge(folder, training_data=reference)[0].limit
    with pytest.raises(UserError, match="not the training data"):
        challenge(folder, training_data=Dataset.of(reference.spectra[:, ::-1], reference.axis))


def test_a_released_model_of_several_classes_is_updated_transferred_and_challenged(tmp_path):
    folder, reference = RELEASE / "models" / "two-classes", read(REFERENCE)
    old, rng = Model.open(folder), np.random.default_rng(0)

    def both(spectra):
        """The release's classes differ by a fixed band, which their bundles show."""
        first, second = (np.add(b.file.band.low, b.file.band.high) / 2 for b in old.bundles.values())
        classes = np.repeat(["A", "B"], len(spectra))
        return Dataset.of(np.vstack([spectra, spectra + second - first]), reference.axis, classes=classes)

    trained = both(reference.spectra[:40])
    new = both(reference.spectra[40:] + rng.normal(0, 0.0005, (20, len(reference.axis))))
    update(folder, new.take(new.classes == "A"), training_data=trained).save(tmp_path / "half")
    assert Model.open(tmp_path / "half").bundles["B"].id == old.bundles["B"].id
    update(tmp_path / "half", new.take(new.classes == "B"), training_data=trained).save(tmp_path / "whole")
    assert {found.product for found in challenge(tmp_path / "whole")} == {"A", "B"}
    there = Dataset.of(1.1 * new.spectra + 0.05, new.axis, classes=new.classes)
    verdicts = transfer(folder, there, training_data=trained).model.score(1.1 * trained.spectra + 0.05, "B")
    accepted = np.array([verdict.verdict == "accept" for verdict in verdicts])
    assert (accepted[:40].sum(), accepted[40:].mean() > 0.85) == (0, True)
    with pytest.raises(UserError, match="has no class 'B'"):
        challenge(folder, training_data=trained.take(trained.classes == "A"))


def test_training_data_that_would_not_be_used_is_refused(model):
    with pytest.raises(UserError, match="leave out --training-data"):
        challenge(model, training_data=good(60))
