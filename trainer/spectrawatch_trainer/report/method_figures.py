"""The numbers behind the charts that look inside a model."""

import numpy as np
from scipy.stats import median_abs_deviation

from spectrawatch.base.arrays import Array
from spectrawatch_trainer.learners.pca import fit_pca
from spectrawatch_trainer.methods.diagnostics import Acceptance, Projection
from spectrawatch_trainer.report.class_figures import ClassFigures


def projection_of(figures: ClassFigures) -> Projection:
    """The model's own components if it has two or more, and otherwise two principal components."""
    own = figures.diagnostics.projection
    if own and own.rotation.shape[1] > 1:
        return own
    pca = fit_pca(figures.prepared, 2)
    return Projection("PC", pca.mean, pca.loadings, pca.loadings)


def first_scores(projection: Projection, prepared: Array) -> tuple[Array, Array]:
    """The first two scores. Where the reference varies in one way only, the second is zero."""
    scores = (prepared - projection.mean) @ projection.rotation[:, :2]
    first, second = np.pad(scores, [(0, 0), (0, 2 - scores.shape[1])]).T
    return first, second


class AcceptancePlane:
    """A model's two statistics, each as ln(1 + u/u0), where u0 is its usual size in good product."""

    def __init__(self, figures: ClassFigures, acceptance: Acceptance) -> None:
        estimator = figures.estimator
        self._acceptance, self._model = acceptance, figures.trained.model
        self._limit = estimator.limit_.accept
        self.names = estimator.outputs[:2]
        statistics = estimator.held_out_statistics_
        if figures.calibrated:
            statistics = estimator.statistics(figures.trained.validation.spectra)
        self.validation = self._scaled(statistics[:, :2])

    def place(self, spectra: Array) -> tuple[Array, Array]:
        """Where the exported model puts valid spectra."""
        outputs = [verdict.outputs or {} for verdict in self._model.score(spectra)]
        return self._scaled(np.array([[each[name] for name in self.names] for each in outputs]))

    def ratios(self, x: Array, y: Array) -> Array:
        """Distance over limit at these places."""
        statistics = np.expm1(np.column_stack([x.ravel(), y.ravel()])) * self._acceptance.usual
        with np.errstate(all="ignore"):
            ratios: Array = self._acceptance.distance(statistics) / self._limit
        return ratios.reshape(x.shape)

    def _scaled(self, statistics: Array) -> tuple[Array, Array]:
        across, up = np.log1p(statistics / self._acceptance.usual).T
        return across, up


def excess(figures: ClassFigures, spectra: Array) -> Array:
    """For each of the model's statistics: by how many spreads the spectra's median exceeds the usual.

    On a logarithmic scale, and robustly, so that an outlier among the reference rows hides nothing.
    """
    good = np.log(figures.estimator.held_out_statistics_)
    found = np.median(np.log(figures.estimator.statistics(spectra)), axis=0)
    spreads: Array = (found - np.median(good, axis=0)) / median_abs_deviation(good, scale="normal")
    return np.nan_to_num(spreads).clip(0, 999)
