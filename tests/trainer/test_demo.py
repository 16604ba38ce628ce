import re
from pathlib import Path

import pytest

from made_up import spectrawatch
from spectrawatch.cli import parse
from spectrawatch_trainer import Recipe
from spectrawatch_trainer.methods import method_class


def test_the_demo_trains_a_fit_model_and_shows_each_conclusion_and_cause(tmp_path):
    printed = spectrawatch("demo", cwd=tmp_path).stdout
    out = " ".join(printed.split())
    assert "Conclusion: fit for use. " in out
    assert re.findall(r"= Lot L\d (conforms|is incomplete|does not conform)", out) == [
        *("conforms", "is incomplete", "does not conform", "conforms", "does not conform")
    ]
    assert "in lot L3 (cause: noise) and in lot L5 (cause: spent broth)" in out
    assert "quality alarm rose" in printed
    assert re.search(r"Live page: http://127\.0\.0\.1:\d+/", out)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("terminal", "words", "seconds"), [(True, [], 45), (False, [], 3), (True, ["--seconds", "4"], 4)]
)
def test_the_demo_takes_its_time_only_at_a_terminal(monkeypatch, terminal, words, seconds):
    monkeypatch.setattr("sys.stdout.isatty", lambda: terminal)
    assert parse(["demo", *words]).seconds == seconds


def test_saving_the_example_replaces_no_file(tmp_path):
    (tmp_path / "run.csv").write_text("mine")
    assert "exists already" in spectrawatch("demo", "--save", tmp_path, status=1).stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize(
    "path", sorted((Path(__file__).parents[2] / "models").glob("*.yaml")), ids=lambda p: p.name
)
def test_each_shipped_recipe_names_a_method_and_parameters_that_exist(path):
    recipe = Recipe.load(path)
    estimator = method_class(recipe.method)(**recipe.method_parameters())
    estimator.check_parameters()
    assert recipe.method_parameters().items() <= estimator.get_params().items()
