import json

import pytest

from made_up import good, write_csv
from spectrawatch.cli import main

PARAMETERS = {
    "simca": {"rule": "rectangle", "q_limit": "jackson-mudholkar", "components": 2},
    "uneq": {"components": 3},
    "pls-dm": {"neighbours": 2, "smoothing": 0.4, "critical": "percentile"},
    "som": {"grid": 3, "epochs": 7, "learning_start": 0.5, "learning_end": 0.1, "percentile": 25},
    "ocsvm": {"kernel": "polynomial", "gamma": 0.5, "nu": 0.3, "degree": 2},
    "oc-cnn": {"head": "svm", "random_state": 4},
}


@pytest.fixture
def run(tmp_path):
    data = write_csv(tmp_path / "data.csv", good(30))
    return lambda out, *words: main(["train", str(data), "--out", str(tmp_path / out), "--no-report", *words])


@pytest.mark.parametrize(("method", "parameters"), PARAMETERS.items())
def test_parameters_come_alike_from_the_command_line_and_a_recipe(run, tmp_path, method, parameters):
    recipe = tmp_path / "recipe.yaml"
    recipe.write_text(json.dumps({"method": method, "parameters": parameters}))
    assert run("a", "--method", method, *(f"--set={name}={value}" for name, value in parameters.items())) == 0
    assert run("b", "--recipe", str(recipe)) == 0
    first, second = (json.loads((tmp_path / out / "limits.json").read_text()) for out in "ab")
    assert first == second
    assert first["settings"].items() >= parameters.items()


@pytest.mark.parametrize(
    ("method", "setting", "message"),
    [
        ("simca", "rule=circle", "rule cannot be 'circle'"),
        ("pls-dm", "smoothing=0", "smoothing cannot be 0"),
        ("som", "learning_start=2", "learning_start cannot be 2"),
        ("som", "epochs=1000000", "<= 10000"),
        ("ocsvm", "gamma=-1", "gamma cannot be -1"),
        ("ocsvm", "kernel=cubic", "kernel cannot be 'cubic'"),
        ("ocsvm", "most_rows=1000000", "<= 10000"),
        ("oc-cnn", "tensor=pool", "none is given"),
        ("oc-cnn", "network=absent.onnx", "absent.onnx"),
    ],
)
def test_a_wrong_parameter_gets_one_message(run, capsys, method, setting, message):
    assert run("model", "--method", method, "--set", setting) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
