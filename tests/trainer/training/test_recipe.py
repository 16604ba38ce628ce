import pytest

from made_up import good, write_csv
from spectrawatch.errors import UserError
from spectrawatch_trainer import Recipe, read


@pytest.fixture
def load(tmp_path):
    def loaded(text):
        (tmp_path / "recipe.yaml").write_text(text)
        return Recipe.load(tmp_path / "recipe.yaml")

    return loaded


def test_ids_and_classes_stay_as_they_are_written(load):
    recipe = load("exclude: [1_2, 010, 1:30, 1.10]\nreference: no")
    assert (recipe.exclude, recipe.reference) == (["1_2", "010", "1:30", "1.10"], "no")


def test_parameters_are_numbers_flags_or_text(load):
    recipe = load("parameters: {nu: 2e-1, views: False, grid: [2, 3], kernel: rbf}")
    assert recipe.parameters == {"nu": 0.2, "views": False, "grid": [2, 3], "kernel": "rbf"}


def test_an_empty_recipe_gives_the_defaults(load):
    assert load("# nothing yet\n") == Recipe()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("alpha: 0.01\nalpha: 0.2", "line 2: `alpha` is given twice"),
        ("alfa: 0.01", "unknown key `alfa`"),
        ("read: {header_row: top}", "read.header_row: expected a whole number"),
    ],
)
def test_a_mistake_is_named(load, text, message):
    with pytest.raises(UserError, match=f"recipe.yaml: {message}"):
        load(text)


def test_a_missing_recipe_is_named(tmp_path):
    with pytest.raises(UserError, match=r"absent\.yaml"):
        Recipe.load(tmp_path / "absent.yaml")


def test_labels_are_found_beside_the_recipe(load, tmp_path):
    (tmp_path / "labels.csv").write_text("id,class\ns0,dry\ns1,wet\n")
    data = read(write_csv(tmp_path / "data.csv", good(2)), load("read: {labels: labels.csv}").read)
    assert list(data.classes) == ["dry", "wet"]
