"""The numbers behind the charts that look inside a model."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import median_abs_deviation

from spectrawatch.base.arrays import Array
from spectrawatch_trainer.learners.pca import fit_pca
from spectrawatch_trainer.methods.dd_simca import DDSimca
from spectrawatch_trainer.methods.pca_model import PcaModel
from spectrawatch_trainer.methods.pls_dm import PlsDm
from spectrawatch_trainer.methods.simca import BoxedPca
from spectrawatch_trainer.report.evidence import Evidence

MOST_LOADINGS = 3


@dataclass(frozen=True)
class Projection:
    """Scores are `(rows - mean) @ rotation`. `own` says whether the model works on these components."""

    kind: str
    own: bool
    mean: Array
    rotation: Array
    loadings: Array

    @classmethod
    def of(cls, evidence: Evidence) -> "Projection":
        estimator = evidence.estimator
        if isinstance(estimator, PlsDm) and len(pls := estimator.fit_.pls) > 1:
            return cls("LV", True, pls.mean, pls.rotation, pls.loadings[:, :MOST_LOADINGS])
        own = isinstance(estimator, PcaModel) and len(estimator.fit_) > 1
        pca = estimator.fit_ if own else fit_pca(evidence.prepared, 2)
        return cls("PC", own, pca.mean, pca.loadings, pca.loadings[:, :MOST_LOADINGS])

    def scores(self, prepared: Array) -> tuple[Array, Array]:
        """The first two. Where the reference varies in one way only, the second is zero."""
        scores = (prepared - self.mean) @ self.rotation[:, :2]
        first, second = np.pad(scores, [(0, 0), (0, 2 - scores.shape[1])]).T
        return first, second


class Acceptance:
    """A model's two statistics, each as ln(1 + u/u0), where u0 is its usual size in good product."""

    def __init__(self, evidence: Evidence) -> None:
        self._estimator, self._model = evidence.estimator, evidence.trained.model
        self.names = self._estimator.outputs[:2]
        statistics = self._estimator.held_out_statistics_[:, :2]
        self._usual = statistics.mean(axis=0)
        if isinstance(self._estimator, DDSimca):
            f = self._estimator.full_distance_
            self._usual = np.array([part.degrees / part.weight for part in (f.h, f.q)])
        self.held_out = self._scaled(statistics)

    def place(self, spectra: Array) -> tuple[Array, Array]:
        """Where the exported model puts valid spectra."""
        outputs = [verdict.outputs or {} for verdict in self._model.score(spectra)]
        return self._scaled(np.array([[each[name] for name in self.names] for each in outputs]))

    def ratios(self, x: Array, y: Array) -> Array:
        """Distance over limit at these places. For Wold's F-test, that of a spectrum inside the score box."""
        statistics = np.expm1(np.column_stack([x.ravel(), y.ravel()])) * self._usual
        if isinstance(fit := self._estimator.fit_, BoxedPca):
            statistics = np.column_stack([statistics, fit.q_weight * statistics[:, 1]])
        with np.errstate(all="ignore"):
            ratios: Array = self._estimator._distance(statistics) / self._estimator.limit_.accept
        return ratios.reshape(x.shape)

    def _scaled(self, statistics: Array) -> tuple[Array, Array]:
        across, up = np.log1p(statistics / self._usual).T
        return across, up


def excess(evidence: Evidence, spectra: Array) -> Array:
    """For each of the model's statistics: by how many spreads the spectra's median exceeds the usual.

    On a logarithmic scale, and robustly, so that an outlier among the reference rows hides nothing.
    """
    good = np.log(evidence.estimator.held_out_statistics_)
    found = np.median(np.log(evidence.estimator.statistics(spectra)), axis=0)
    spreads: Array = (found - np.median(good, axis=0)) / median_abs_deviation(good, scale="normal")
    return np.nan_to_num(spreads).clip(0, 999)
