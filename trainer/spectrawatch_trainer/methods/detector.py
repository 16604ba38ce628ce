"""A user's own scikit-learn outlier detector, with our held-out limit and export."""

from dataclasses import dataclass
from typing import Any, ClassVar

from sklearn.base import clone

from spectrawatch.base.arrays import Array
from spectrawatch_trainer.methods.fence import FencedModel, with_radius
from spectrawatch_trainer.tracing.operations import through
from spectrawatch_trainer.tracing.traced import Traced


@dataclass(frozen=True)
class Fitted:
    """A fitted detector, and the mean of the rows that it saw."""

    detector: Any
    mean: Array


@dataclass(kw_only=True, eq=False, repr=False)
class Detector(FencedModel[Fitted]):
    """The score is minus the `detector`'s decision function; its own threshold is not used.

    Scores such as IsolationForest's level off, so a fence on the distance from the class mean is added.

    >>> from chemotools.datasets import load_coffee
    >>> from sklearn.neighbors import LocalOutlierFactor
    >>> spectra = load_coffee()[0].to_numpy()
    >>> model = Detector(detector=LocalOutlierFactor(5), preprocess="derivative").fit(spectra[:20])
    >>> model.predict(spectra[40:43])
    array([-1, -1, -1])
    """

    name: ClassVar[str] = "detector"
    default_steps: ClassVar[str] = "none"
    # A tree's answer jumps at each threshold, so rounding in the steps before it could change a verdict.
    smooth: ClassVar[bool] = False

    detector: Any

    def steps_for(self, axis: object) -> Any:
        """The same steps for any axis: a user's pipeline decides its own."""
        return self.default_steps if self.preprocess is None else self.preprocess

    def _fit(self, rows: Array) -> Fitted:
        rows, detector = self._sample(rows), clone(self.detector)
        if "novelty" in detector.get_params():
            detector.set_params(novelty=True)
        return Fitted(seeded(detector).fit(rows), rows.mean(axis=0))

    def _measure(self, fit: Fitted, rows: Any) -> Array:
        traced = isinstance(rows, Traced)
        decisions = through(fit.detector, rows)[:, 0] if traced else fit.detector.decision_function(rows)
        return with_radius(-decisions, rows, fit.mean)


def seeded(estimator: Any) -> Any:
    """With a fixed random state where it has none, so that a fit can be repeated."""
    if estimator.get_params().get("random_state", 0) is None:
        estimator.set_params(random_state=0)
    return estimator
