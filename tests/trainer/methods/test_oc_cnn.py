import numpy as np
import onnx
import pytest
from onnx import numpy_helper, parser
from scipy.optimize import approx_fprime
from scipy.signal import correlate
from sklearn.metrics import log_loss
from sklearn.svm import OneClassSVM

from made_up import foreign, good, write_csv
from spectrawatch.cli import main
from spectrawatch.errors import UserError
from spectrawatch.model import Model
from spectrawatch_trainer import OcCnn, Recipe, train, update
from spectrawatch_trainer.learners import noise_head
from spectrawatch_trainer.learners.convolution import Convolution

TRAIN, NEW = good(60), np.vstack([good(100, seed=3), foreign(20, height=0.3)])
DENSE = np.random.default_rng(0).normal(0, 0.1, (96, 24))
FILTERS = np.random.default_rng(1).normal(0, 0.3, (3, 1, 5))
NETWORKS = {
    "dense": """net (float[batch, 96] x) => (float[batch, 24] y) {
        product = MatMul(x, dense)   features = Tanh(product)   y = Softmax(features) }""",
    # As exporters write it, for a batch of one.
    "convolution": """net (float[1, 1, 96] x) => (float[1, 3, 1] y) {
        maps = Conv<pads = [2, 2]>(x, filters)   features = Tanh(maps)   y = GlobalAveragePool(features) }""",
    "narrow": "net (float[batch, 50] x) => (float[batch, 50] y) { y = Relu(x) }",
    "mixing": "net (float[batch, 96] x) => (float[batch, 96] y) { y = Softmax<axis = 0>(x) }",
    "dead": "net (float[batch, 96] x) => (float[batch, 96] y) { minus = Neg(x)   y = Relu(minus) }",
    "two": "net (float[batch, 96] x, float[batch, 96] z) => (float[batch, 96] y) { y = Add(x, z) }",
}


def save(name, folder, opset=13):
    model = parser.parse_model(f'<ir_version: 8, opset_import: ["" : {opset}]> {NETWORKS[name]}')
    for constant, values in {"dense": DENSE, "filters": FILTERS}.items():
        model.graph.initializer.append(numpy_helper.from_array(values.astype("f4"), constant))
    onnx.save(model, folder / "net.onnx")
    return folder / "net.onnx"


def slide(rows, filters):
    """[n, places, channels], by SciPy."""
    return np.stack([correlate(rows, one[None], "same") for one in filters], axis=2)


def test_the_built_in_extractor_is_a_strided_convolution_with_relu_and_pooling():
    rows = good(5, 256)
    extract = Convolution.fit(rows, np.random.default_rng(0))
    maps = slide(rows - rows.mean(axis=0), extract.filters)[:, ::2].clip(0)
    assert extract(rows) == pytest.approx(maps.reshape(5, 32, 4, -1).mean(axis=2).reshape(5, -1))


def test_the_head_s_gradients_are_those_of_the_cross_entropy():
    rng = np.random.default_rng(0)
    x, flat = rng.normal(size=(10, 3)), rng.normal(size=3 * 4 + 4 + 4 + 1)

    def unpack(flat):
        weights, *others = np.split(flat, [12, 16, 20])
        return [weights.reshape(3, 4), *others]

    def loss(flat):
        weights, biases, output, offset = unpack(flat)
        hidden = x @ weights + biases
        chance = 1 / (1 + np.exp(-(np.maximum(hidden, noise_head.LEAK * hidden) @ output + offset)))
        decay = noise_head.WEIGHT_DECAY / 2 * ((weights**2).sum() + (output**2).sum())
        return log_loss([0, 1] * 5, chance) + decay

    found = np.concatenate([part.ravel() for part in noise_head.gradients(unpack(flat), x)])
    assert found == pytest.approx(approx_fprime(flat, loss), abs=1e-5)


def test_the_head_learns_to_tell_features_from_noisy_ones_and_only_rises_outwards():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(400, 3)) @ rng.normal(size=(3, 40)) / np.sqrt(3) + rng.normal(
        0, 0.1, (400, 40)
    )
    head, real = noise_head.NoiseHead.fit(features[:200], 0.5, 20, rng), features[200:]
    assert (head.score(real) < 0).mean() > 0.9
    assert (head.score(real + rng.normal(0, 0.5, real.shape)) > 0).mean() > 0.9
    outwards = [head.score(head.pca.mean + factor * real) for factor in (0, 1, 3, 100)]
    assert (np.diff(outwards, axis=0) > 0).all()


def test_the_mlp_itself_sees_a_band_in_a_direction_in_which_the_class_never_varies():
    model = OcCnn().fit(good(100))
    own, other = (model.statistics(x)[:, 0] for x in (good(200, seed=3), foreign(200, height=0.06)))
    assert (other > np.quantile(own, 0.95)).mean() > 0.9


@pytest.mark.parametrize(
    ("name", "features"),
    [
        ("dense", lambda x: np.tanh(x @ DENSE)),
        ("convolution", lambda x: np.tanh(slide(x, FILTERS[:, 0])).reshape(-1, 32, 3, 3).mean(axis=2)),
    ],
)
def test_a_user_s_network_with_the_svm_head_equals_scikit_learn_on_its_features(name, features, tmp_path):
    def flat(x):
        return features(x).reshape(len(x), -1)

    model = OcCnn(network=save(name, tmp_path), tensor="features", head="svm").fit(TRAIN)
    mean = flat(TRAIN).mean(axis=0)
    peer = OneClassSVM(nu=0.1, tol=1e-9).fit(flat(TRAIN) - mean)
    expected = -np.log(peer.score_samples(flat(NEW) - mean) / peer.dual_coef_.sum())
    assert model.statistics(NEW)[:, 0] == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("head", ["mlp", "svm"])
@pytest.mark.parametrize(("name", "opset"), [("dense", 13), ("convolution", 11), ("convolution", 21)])
def test_a_bundle_with_a_user_s_network_stands_alone(name, opset, head, tmp_path):
    network, data = save(name, tmp_path, opset), write_csv(tmp_path / "data.csv", TRAIN)
    words = ["--method=oc-cnn", f"--set=network={network}", "--set=tensor=features", f"--set=head={head}"]
    assert main(["train", str(data), "--out", str(tmp_path / "model"), "--no-report", *words]) == 0
    network.unlink()
    model = Model.open(tmp_path / "model")
    accepted = np.array([v.verdict == "accept" for v in model.score(np.vstack([NEW, 5 * NEW]))])
    assert accepted[:100].mean() > 0.85
    assert accepted[100:120].mean() < 0.2
    assert not accepted[120:].any()
    assert str(tmp_path) not in (tmp_path / "model/limits.json").read_text()


def test_a_bundle_keeps_the_user_s_network_for_an_update(tmp_path):
    network = save("convolution", tmp_path)
    old = train(TRAIN, OcCnn(network=network, tensor="features", head="svm"))
    network.unlink()
    new = update(old, good(20, TRAIN.shape[1], seed=8))
    assert len({each.classes[0].bundle.file.settings["network"] for each in (old, new)}) == 1


def test_a_recipe_finds_the_network_in_its_own_folder(tmp_path):
    save("dense", tmp_path)
    (tmp_path / "recipe.yaml").write_text("method: oc-cnn\nparameters: {network: net.onnx, head: svm}\n")
    (one,) = train(TRAIN, recipe=Recipe.load(tmp_path / "recipe.yaml")).classes
    assert one.bundle.file.settings["network"].startswith("net.onnx (sha256 ")


@pytest.mark.parametrize(
    ("name", "tensor", "message"),
    [
        ("dense", "pool", "no tensor 'pool'; it has, last first, y, features, product"),
        ("narrow", None, r"\[batch, 50\], but after preprocessing the spectra need \[batch, 96\]"),
        ("mixing", None, "its own finite features"),
        ("dead", None, "features are constant"),
        ("two", None, "it has 2 inputs"),
    ],
)
def test_an_unfit_network_is_refused_with_the_reason(name, tensor, message, tmp_path):
    with pytest.raises(UserError, match=message):
        train(TRAIN, OcCnn(network=save(name, tmp_path), tensor=tensor))


def test_a_file_that_is_no_network_is_refused(tmp_path):
    with pytest.raises(UserError, match="cannot be used as an ONNX model"):
        train(TRAIN, OcCnn(network=write_csv(tmp_path / "net.onnx", TRAIN)))
