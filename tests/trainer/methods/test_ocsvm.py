import numpy as np
import pytest
from sklearn.svm import OneClassSVM

from made_up import foreign, good
from spectrawatch.errors import UserError
from spectrawatch_trainer import OcSvm, train

KERNELS = ["rbf", "linear", "polynomial", "sigmoid"]
TRAIN, NEW = good(60), np.vstack([good(100, seed=3), foreign(20)])


@pytest.mark.parametrize(
    ("gamma", "their_gamma"), [("variance", "scale"), ("features", "auto"), (0.02, 0.02)]
)
@pytest.mark.parametrize("kernel", KERNELS)
def test_every_kernel_and_gamma_equals_scikit_learn_and_exports(kernel, gamma, their_gamma):
    (one,) = train(TRAIN, OcSvm(kernel=kernel, gamma=gamma, nu=0.2), preprocess="none").classes
    mean = TRAIN.mean(axis=0) if kernel == "rbf" else 0
    peer = OneClassSVM(kernel=kernel.removesuffix("nomial"), gamma=their_gamma, nu=0.2, tol=1e-9)
    peer.fit(TRAIN - mean)
    total = peer.dual_coef_.sum()
    if kernel == "rbf":
        expected = -np.log(peer.score_samples(NEW - mean) / total)
    else:
        expected = -peer.decision_function(NEW) / total
    assert one.estimator.statistics(NEW)[:, 0] == pytest.approx(expected, abs=2e-3 * expected.std())
    assert one.bundle.graph(NEW)[0] == pytest.approx(
        one.estimator.distance(NEW), rel=1e-4, abs=1e-4 * one.estimator.limit_.accept
    )


def test_the_published_limit_is_the_machine_s_own_boundary():
    mean = TRAIN.mean(axis=0)
    expected = OneClassSVM(nu=0.05, tol=1e-9).fit(TRAIN - mean).predict(NEW - mean)
    assert OcSvm(limits="training").fit(TRAIN).predict(NEW).tolist() == expected.tolist()


@pytest.mark.parametrize("limits", ["held-out", "percentile", "training"])
@pytest.mark.parametrize("preprocess", ["none", "derivative"])
@pytest.mark.parametrize("gamma", ["variance", "features", 3.0])
@pytest.mark.parametrize("kernel", KERNELS)
def test_no_kernel_passes_a_spectrum_five_times_too_intense_or_too_weak(kernel, gamma, preprocess, limits):
    model = OcSvm(kernel=kernel, gamma=gamma, preprocess=preprocess, limits=limits).fit(TRAIN)
    assert (model.predict(NEW[:100]) == 1).mean() > 0.6
    assert (model.predict(np.vstack([5 * NEW, NEW / 5, 1000 * NEW])) == -1).all()


@pytest.mark.parametrize("kernel", KERNELS[1:])
def test_an_open_kernel_on_centred_data_is_refused_with_the_reason(kernel):
    with pytest.raises(UserError, match="separates a class from the origin"):
        OcSvm(kernel=kernel, preprocess="autoscale").fit(TRAIN)


def test_the_graph_holds_one_model_of_bounded_size():
    (one,) = train(good(3000), OcSvm(most_rows=200)).classes
    assert len(one.estimator.held_out_) == 3000
    assert len(one.files["model.onnx"]) < 0.3 * 200 * 96 * 8
    assert 0.035 < (one.estimator.predict(good(3000, seed=9)) == -1).mean() < 0.065
