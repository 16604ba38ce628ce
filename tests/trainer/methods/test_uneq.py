import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.decomposition import PCA

from made_up import foreign, good
from spectrawatch_trainer import Uneq


def test_t2_is_the_squared_mahalanobis_distance_of_the_scores():
    train, new = good(20), good(30, seed=3)
    pca = PCA(3, svd_solver="full").fit(train)
    inverse = np.linalg.inv(np.cov(pca.transform(train).T))
    expected = cdist(pca.transform(new), np.zeros((1, 3)), "mahalanobis", VI=inverse)[:, 0] ** 2
    assert Uneq(components=3, limits="training").fit(train).distance(new) == pytest.approx(expected)


def test_both_published_limits_cut_off_alpha_in_a_simulation():
    model = Uneq(components=3, limits="training").fit(good(20))
    assert (model.training_row_limit(), model.limit_.accept) == pytest.approx((6.819906, 11.254535))
    draws = np.random.default_rng(0).normal(size=(20_000, 21, 3))
    centred = draws - draws[:, :20].mean(axis=1, keepdims=True)
    inverses = np.linalg.inv(centred[:, :20].mT @ centred[:, :20] / 19)
    t2 = np.vecdot(centred @ inverses, centred)
    assert (t2[:, 0] > model.training_row_limit()).mean() == pytest.approx(0.05, abs=0.005)
    assert (t2[:, 20] > model.limit_.accept).mean() == pytest.approx(0.05, abs=0.005)


def test_a_band_outside_the_components_passes_as_published_but_not_by_default():
    train, new = good(100), foreign(50)
    assert (Uneq(components=3, limits="training").fit(train).predict(new) == 1).mean() > 0.8
    assert (Uneq(components=3, preprocess="none").fit(train).predict(new) == -1).all()
