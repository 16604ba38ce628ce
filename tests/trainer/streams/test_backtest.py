import json

import numpy as np
import pytest

from made_up import axis, foreign, good, peak, rows, write_csv
from spectrawatch.cli import main
from spectrawatch_trainer import Dataset, train


@pytest.fixture(scope="module")
def two_products(tmp_path_factory):
    folder = tmp_path_factory.mktemp("two")
    spectra, names = np.vstack([good(60), foreign(60)]), ["A"] * 60 + ["B"] * 60
    data = Dataset.of(spectra, axis(96), classes=names)
    train(data, "dd-simca", each_class=True, report=False).save(folder / "model")
    return folder / "model"


def score(capsys, *words):
    assert main(["score", *map(str, words)]) == 0
    return capsys.readouterr().out


def test_the_product_column_names_the_class_that_must_accept(two_products, tmp_path, capsys):
    table = write_csv(tmp_path / "run.csv", foreign(8).mean(axis=0) + np.zeros((4, 1)), product=[*"ABC", ""])
    found = rows(score(capsys, two_products, table, "--format", "csv", "--product", "A"))
    assert [(row["verdict"], row["product"]) for row in found] == [
        ("reject", "A"),
        ("accept", "B"),
        ("invalid", "C"),
        ("reject", "A"),
    ]


def test_the_columns_that_travel_with_a_spectrum_are_repeated(two_products, tmp_path, capsys):
    cells = {"timestamp": "2027-01-02T10:00:00Z", "lot": "007", "product": "A", "sequence": 5, "elapsed": 1.5}
    table = write_csv(tmp_path / "run.csv", good(3), **{name: [cell] * 3 for name, cell in cells.items()})
    row = rows(score(capsys, two_products, table, "--format", "csv"))[0]
    assert {name: row[name] for name in cells} == {name: str(cell) for name, cell in cells.items()}
    line = score(capsys, two_products, table, "--format", "jsonl").splitlines()[0]
    assert cells.items() <= json.loads(line).items()


@pytest.mark.parametrize("dated", [False, True])
def test_end_points_are_back_tested_and_only_rejects_after_them_count_against_a_lot(tmp_path, capsys, dated):
    train(Dataset.of(good(200), axis(96)), "dd-simca", report=False).save(tmp_path / "model")
    uneven = 0.4 * 0.5 ** (np.arange(120) / 8) * np.random.default_rng(0).normal(size=120)
    blends = [good(120, seed=1) + (uneven + wrong)[:, None] * peak(96, 1370, 25) for wrong in (0, 0.05, 0.05)]
    lots, elapsed = np.repeat([*"ABC"], 120), np.outer([10, 10, 40], np.arange(120)).ravel()
    times = {"elapsed": elapsed / 60, "timestamp": 1.8e9 + elapsed} if dated else {"elapsed": elapsed}
    table = write_csv(tmp_path / "run.csv", np.vstack(blends), lot=lots, **times)
    found = rows(score(capsys, tmp_path / "model", table, "--end-point", "--format", "csv"))
    reached = [i for i, row in enumerate(found) if row["end_point"] == "true"]
    assert 50 <= reached[0] <= 100
    assert reached == list(range(reached[0], 120))
    assert [i for i, row in enumerate(found) if row["alarm"] == "true"] == list(range(240 + 91, 360))
    summary = score(capsys, tmp_path / "model", table, "--end-point")
    for words in ("Lot A conforms", "Lot B is incomplete: the blend has not", "Lot C does not conform"):
        assert words in summary


def test_a_good_lot_that_tips_the_alarm_of_the_lot_before_is_not_blamed_for_it(
    two_products, tmp_path, capsys
):
    spectra = np.vstack([good(200, seed=5), foreign(5), good(200, seed=6)])
    table = write_csv(tmp_path / "run.csv", spectra, lot=["first"] * 204 + ["second"] * 201)
    summary = score(capsys, two_products / "A", table, "--rejects", 5, "--of-last", 5)
    assert "Lot first does not conform: its readings raised the quality alarm" in summary
    assert "Lot second conforms" in summary
