import hashlib
import json
from pathlib import Path

import numpy as np
import onnx
import pytest

from made_up import good
from spectrawatch.model import Model
from spectrawatch.model.bundle import Bundle, BundleError
from spectrawatch_trainer import train


@pytest.fixture(scope="module")
def files():
    return train(good(40), "dd-simca", report=False).classes[0].files


def edited(files, change, **graphs):
    fields = json.loads(files["limits.json"])
    change(fields)
    fields["sha256"] |= {f"{name}.onnx": hashlib.sha256(graph).hexdigest() for name, graph in graphs.items()}
    return files | {f"{n}.onnx": g for n, g in graphs.items()} | {"limits.json": json.dumps(fields).encode()}


@pytest.mark.parametrize("name", ["model.onnx", "explain.onnx"])
def test_a_half_copied_graph_is_refused_by_its_digest(files, name):
    with pytest.raises(BundleError, match=f"{name} does not match"):
        Bundle(files | {name: files[name][:-10]})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda f: f.update(format_version=3), "format version 3 is newer"),
        (lambda f: f["limits"].update(accept=-1), "limits.accept"),
        (lambda f: f["normal_scores"]["z"].reverse(), "rising"),
        (lambda f: f["self_test"].update(distance=1e3), "self-test"),
        (lambda f: f["axis"]["values"].pop(), "differ in length"),
    ],
)
def test_a_wrong_limit_file_is_refused_with_the_cause(files, change, message):
    with pytest.raises(BundleError, match=message):
        Bundle(edited(files, change))


@pytest.mark.parametrize("content", [b"", b"[]", b"\xff", b'{"a":' * 100_000])
def test_a_limit_file_that_is_no_json_object_is_refused(files, content):
    with pytest.raises(BundleError, match="damaged"):
        Bundle(files | {"limits.json": content})


def test_a_graph_too_new_for_onnxruntime_is_refused(files):
    graph = onnx.load_from_string(files["model.onnx"])
    graph.ir_version = 99
    with pytest.raises(BundleError, match="cannot run"):
        Bundle(edited(files, lambda _: None, model=graph.SerializeToString()))


def test_the_id_follows_the_limits_but_not_the_layout_of_their_file(files):
    assert Bundle(edited(files, lambda _: None)).id == Bundle(files).id
    assert Bundle(edited(files, lambda f: f["limits"].update(accept=99))).id != Bundle(files).id


def test_a_distance_exactly_at_the_limit_is_accepted(files):
    spectrum = good(1, seed=4)
    (distance,) = Bundle(files).graph(spectrum)[0].tolist()
    (verdict,) = Model([Bundle(edited(files, lambda f: f["limits"].update(accept=distance)))]).score(spectrum)
    assert (verdict.verdict, verdict.ratio) == ("accept", 1)


def test_the_graphs_use_standard_operators_at_a_pinned_version(files):
    for name in ("model.onnx", "explain.onnx"):
        graph = onnx.load_from_string(files[name])
        onnx.checker.check_model(graph, full_check=True)
        assert (graph.ir_version, [(o.domain, o.version) for o in graph.opset_import]) == (8, [("", 18)])


def test_the_shipped_bundle_opens():
    model = Model.open(Path(__file__).parents[3] / "models/fermentation")
    assert list(model.bundles) == ["reference"]


def test_normal_scores_are_interpolated_in_the_log_of_the_distance_and_stay_level_outside_the_table(files):
    bundle = Bundle(files)
    table = bundle.file.normal_scores
    distances = np.r_[table.distance, np.geomspace(table.distance[0] / 9, table.distance[-1] * 9, 500)]
    expected = np.interp(np.log(distances), np.log(table.distance), table.z)
    assert bundle.normal_scores(distances) == pytest.approx(expected, abs=1e-12)
    assert bundle.normal_score(0) == table.z[0]
