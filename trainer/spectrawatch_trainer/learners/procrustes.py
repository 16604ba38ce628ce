"""Procrustes cross-validation: validation distances from the final model, out of the reference rows.

Kucheryavskiy et al., Anal. Chem. 92 (2020) 11842.
"""

import numpy as np

from spectrawatch.base.arrays import Array
from spectrawatch_trainer.data.folds import FOLDS
from spectrawatch_trainer.learners.pca import Pca, fit_pca


def procrustes_distances(pca: Pca, rows: Array, units: Array) -> Array:
    """h and q [n, 2] of the `rows` that `pca` was fitted on. Rows of one unit leave together."""
    centred, fold = rows - pca.mean, units % FOLDS
    scores, q = np.empty((len(rows), len(pca))), np.empty(len(rows))
    for held in (fold == k for k in np.unique(fold)):
        # The method does not centre a fold again; with each row's mirror image added, centring does nothing.
        loadings = fit_pca(np.vstack([centred[~held], -centred[~held]]), len(pca)).loadings
        loadings = loadings * np.where(np.vecdot(loadings.T, pca.loadings.T) < 0, -1, 1)
        scores[held], residuals = Pca(pca.mean, loadings, pca.variances).project(rows[held])
        q[held] = np.vecdot(residuals, residuals)
    return np.column_stack([(scores**2 / pca.variances).sum(axis=1), q])
