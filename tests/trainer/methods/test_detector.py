"""A user's own scikit-learn pipeline, from Python to a bundle."""

import doctest

import numpy as np
import pytest
from chemotools.baseline import AirPls
from chemotools.scatter import StandardNormalVariate
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.covariance import EllipticEnvelope
from sklearn.decomposition import PCA
from sklearn.ensemble import IsolationForest
from sklearn.neighbors import LocalOutlierFactor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, StandardScaler
from sklearn.svm import OneClassSVM

from made_up import foreign, good
from spectrawatch.errors import UserError
from spectrawatch.model import Model
from spectrawatch_trainer import DDSimca, train
from spectrawatch_trainer.methods import detector as module

TRAIN, NEW = good(120), good(500, seed=3)
FOREST = IsolationForest(n_estimators=10, random_state=0)
PIPELINES = {
    "forest": make_pipeline(StandardNormalVariate(), FOREST),
    "forest on scores": make_pipeline(StandardScaler(), PCA(4), FOREST),
    "neighbours": make_pipeline(MinMaxScaler(), LocalOutlierFactor(10, novelty=True)),
    "svm": make_pipeline(StandardScaler(), OneClassSVM(nu=0.2)),
}


@pytest.mark.parametrize("pipeline", PIPELINES.values(), ids=PIPELINES)
def test_a_pipeline_gets_a_held_out_limit_and_a_bundle(pipeline, tmp_path):
    training = train(TRAIN, pipeline, report=False)
    training.save(tmp_path / "model")
    model, estimator = Model.open(tmp_path / "model"), training.classes[0].estimator
    assert estimator.statistics(NEW)[:, 0] == pytest.approx(
        -clone(pipeline).fit(TRAIN).decision_function(NEW)
    )
    held = estimator.folds_.masks()[0]
    unseen = -clone(pipeline).fit(TRAIN[~held]).decision_function(TRAIN[held])
    assert estimator.held_out_statistics_[held, 0] == pytest.approx(unseen)

    ratios = np.array([v.ratio for v in model.score(NEW)])
    assert ratios == pytest.approx(estimator.distance(NEW) / estimator.limit_.accept, abs=2e-4)
    assert 0.005 < (ratios > 1).mean() < 0.1
    assert all(v.outlier for v in model.score(foreign(10, height=3)))
    first, *_ = model.explain(foreign(4, height=0.5))
    assert first.first <= 35 <= first.last


@pytest.mark.parametrize("detector", [IsolationForest(n_estimators=5), LocalOutlierFactor()], ids=repr)
def test_a_bare_detector_gives_the_same_model_twice_and_is_left_as_it_was(detector):
    before = dict(vars(detector))
    assert train(TRAIN, detector).model.id == train(TRAIN, detector).model.id
    assert vars(detector) == before


def test_the_example_in_the_docstring_runs():
    assert doctest.testmod(module) == (0, 5)


def test_a_pipeline_may_end_in_one_of_our_methods():
    ours = train(TRAIN, "dd-simca", preprocess="snv").classes[0]
    piped = train(TRAIN, make_pipeline(StandardNormalVariate(), DDSimca(preprocess="none"))).classes[0]
    assert piped.files["model.onnx"] == ours.files["model.onnx"]


@pytest.mark.parametrize(
    ("pipeline", "message"),
    [
        (make_pipeline(StandardScaler(), KMeans()), "KMeans is no outlier detector"),
        (EllipticEnvelope(), "EllipticEnvelope has no ONNX converter"),
        (make_pipeline(AirPls(), FOREST), "AirPls has no ONNX converter"),
        (make_pipeline(FunctionTransformer(np.sqrt), FOREST), "the Python function that it calls"),
    ],
)
def test_what_cannot_be_exported_is_refused_by_name(pipeline, message):
    with pytest.raises(UserError, match=message):
        train(TRAIN, pipeline)
