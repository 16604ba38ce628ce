import re
from pathlib import Path

import pytest

from made_up import spectrawatch
from spectrawatch_trainer import Recipe
from spectrawatch_trainer.methods import method_class


def test_the_demo_accepts_the_early_broth_then_raises_the_alarm(tmp_path):
    out = spectrawatch("demo", "--seconds", 3, cwd=tmp_path).stdout
    marks = "".join(re.findall(r"^ *\d+ ([.x?]+) ", out, re.MULTILINE))
    assert len(marks) == 1429
    assert marks[:200].count(".") > 160
    assert "." not in marks[-500:]
    assert 200 < int(re.search(r"alarm rose at reading (\d+)\.", out)[1]) < 500
    assert re.search(r"Live page: http://127\.0\.0\.1:\d+/", out)
    assert not list(tmp_path.iterdir())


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
