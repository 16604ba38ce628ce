import json

import numpy as np
import pytest

from made_up import axis, foreign, good, rows, write_csv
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
