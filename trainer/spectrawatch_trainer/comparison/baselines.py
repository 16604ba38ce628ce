"""Discriminant classifiers, for contrast: they give every spectrum one of the labels that they know.

Hastie, Tibshirani & Friedman, The Elements of Statistical Learning (2009);
Barker & Rayens, J. Chemom. 17 (2003) 166.
"""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.cross_decomposition import PLSRegression
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from spectrawatch.base.arrays import Array
from spectrawatch_trainer.data.folds import units
from spectrawatch_trainer.learners.pca import fit_pca

SCORES = 10
INNER_FOLDS = 3


class PlsDa(ClassifierMixin, BaseEstimator):
    """PLS2 on a 0/1 column for each class. The components are those with the least inner validation error."""

    def fit(self, X: Array, y: Array, groups: Array) -> Self:
        """Choose the components by inner folds that keep `groups` whole, and fit to all rows."""
        self.classes_ = np.unique(y)
        columns = (y[:, None] == self.classes_).astype(float)
        unit = units(groups)
        fold = (unit if unit.max() + 1 >= INNER_FOLDS else np.arange(len(X))) % INNER_FOLDS
        most = min(SCORES, X.shape[1], len(X) - np.bincount(fold).max() - 1)
        errors = np.zeros(most)
        for held in (fold == k for k in range(INNER_FOLDS)):
            pls = PLSRegression(most, scale=False).fit(X[~held], columns[~held])
            # One fit serves every smaller number of components.
            fitted = (pls.transform(X[held])[:, None] * pls.y_loadings_).cumsum(axis=2)
            errors += (((columns[held] - pls.intercept_)[:, :, None] - fitted) ** 2).sum(axis=(0, 1))
        self.pls_ = PLSRegression(int(errors.argmin()) + 1, scale=False).fit(X, columns)
        return self

    def predict_proba(self, X: Array) -> Array:
        """The predicted columns: they add up to 1, but may leave the range of a probability."""
        return np.asarray(self.pls_.predict(X))


def _nearer_first(distances: Array) -> Array:
    """Equal votes, but for a tiny weight that gives a tie to the nearest class."""
    votes: Array = np.ones_like(distances) - 1e-6 * np.arange(distances.shape[1])
    return votes


BASELINES: dict[str, Callable[[], Any]] = {
    "naive-bayes": GaussianNB,
    "logistic": lambda: make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000)),
    "lda": LinearDiscriminantAnalysis,
    "knn": lambda: KNeighborsClassifier(3, weights=_nearer_first),
    "pls-da": PlsDa,
}


class Baseline:
    """One classifier, fitted to preprocessed rows. All but PLS-DA work on ten principal component scores."""

    def __init__(self, name: str, rows: Array, classes: Array, groups: Array) -> None:
        self._classifier = BASELINES[name]()
        whole = isinstance(self._classifier, PlsDa)
        self._pca = None if whole else fit_pca(rows, SCORES)
        # PLS stops on absolute tolerances, so the rows are brought to a size that is free of units.
        self._size = float(np.sqrt(rows.var(axis=0).mean()))
        self._classifier.fit(self._inputs(rows), classes, **({"groups": groups} if whole else {}))

    def label(self, rows: Array, reference: str) -> tuple[Array, Array]:
        """Each row's label, and how much more the best other class is favoured than `reference`."""
        support, known = self._classifier.predict_proba(self._inputs(rows)), self._classifier.classes_
        margin = support[:, known != reference].max(axis=1) - support[:, known == reference][:, 0]
        return known[support.argmax(axis=1)], margin

    def _inputs(self, rows: Array) -> Array:
        return (rows if self._pca is None else (rows - self._pca.mean) @ self._pca.loadings) / self._size
