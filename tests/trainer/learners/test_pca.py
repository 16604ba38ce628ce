import numpy as np
import pytest
from sklearn.decomposition import PCA

from made_up import good
from spectrawatch_trainer.learners.pca import Decomposition


@pytest.mark.parametrize(("rows", "points"), [(30, 96), (200, 40), (500, 600), (600, 450)])
@pytest.mark.parametrize("left_out", [0, 10])
def test_a_fold_s_components_equal_those_of_a_fresh_fit_at_every_size(rows, points, left_out):
    spectra, held = 1e-4 * good(rows, points), np.arange(rows) < left_out
    ours, theirs = Decomposition(spectra).pca(6, held), PCA(6, svd_solver="full").fit(spectra[~held])
    np.testing.assert_allclose(ours.variances, theirs.explained_variance_, rtol=1e-8)
    np.testing.assert_allclose(abs(theirs.components_ @ ours.loadings), np.eye(6), atol=1e-6)
    np.testing.assert_allclose(ours.mean, theirs.mean_)
