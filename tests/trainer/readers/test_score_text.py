import json
import os
import subprocess
import sys

import pytest

from made_up import good, rows, spectrawatch, write_csv

IDS = ["=1+1", "試料\u30001", "گندم\u200cزرد", "a\r=b", "\x1b[31mred"]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("score")
    reference = write_csv(folder / "reference.csv", good(30))
    spectrawatch("train", reference, "--out", folder / "model", "--method", "dd-simca", "--no-report")
    return folder / "model", write_csv(folder / "run.csv", good(5), id=IDS, note=IDS, **{"class": IDS})


def score(files, form):
    command = [sys.executable, "-X", "importtime", "-m", "spectrawatch", "score", *files, "--format", form]
    done = subprocess.run(
        command, capture_output=True, check=True, env=os.environ | {"PYTHONIOENCODING": "ascii"}
    )
    return done.stdout.decode(), done.stderr.decode()


def test_labels_survive_in_csv_and_are_no_formulas(files):
    printed, log = score(files, "csv")
    expected = ["'=1+1", *IDS[1:3], "a\n=b", IDS[4]]
    assert [(row["id"], row["class"]) for row in rows(printed)] == [(name, name) for name in expected]
    assert "Ignored columns: note." in log
    assert not {"sklearn", "scipy", "pandas", "matplotlib", "onnx"} & set(log.split())


def test_labels_survive_in_json_and_on_a_terminal(files):
    assert [json.loads(line)["id"] for line in score(files, "jsonl")[0].splitlines()][:3] == IDS[:3]
    table = score(files, "table")[0]
    assert all(name in table for name in IDS[:3])
    assert "\x1b" not in table
