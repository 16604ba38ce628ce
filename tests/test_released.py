"""What each release wrote, kept in tests/released, gives the same results today."""

from pathlib import Path

import pytest

from made_up import rows
from spectrawatch.cli import main

MODELS = sorted(Path(__file__).with_name("released").glob("*/models/*"))


@pytest.mark.parametrize("model", MODELS, ids=lambda path: f"{path.parents[1].name}-{path.name}")
def test_a_released_bundle_scores_as_it_did(model, capsys):
    release = model.parents[1]
    assert main(["score", str(model), str(release / "run.csv"), "--format", "csv"]) == 0
    now, then = rows(capsys.readouterr().out), rows((release / f"expected/{model.name}.csv").read_text())
    for column in ("id", "verdict", "outlier", "model"):
        assert [row[column] for row in now] == [row[column] for row in then]
    assert [float(row["ratio"]) for row in now] == pytest.approx([float(r["ratio"]) for r in then], rel=1e-3)
    assert set(then[0]) <= set(now[0])
