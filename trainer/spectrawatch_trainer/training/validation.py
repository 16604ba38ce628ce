"""The good spectra that a limit is set on and checked against."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from spectrawatch.base.arrays import Array
from spectrawatch_trainer.data.dataset import Dataset
from spectrawatch_trainer.data.folds import Folds
from spectrawatch_trainer.limits.rates import Rate, held_out_limits
from spectrawatch_trainer.methods.base import OneClassModel


@dataclass(frozen=True)
class Validation:
    """Good spectra that the model was not fitted on: held-out reference rows, or a calibration run."""

    ids: Array
    spectra: Array
    distances: Array
    folds: Folds
    limits: Array
    """The limit that each row is judged by."""
    source: str
    unbiased: Array | None = None
    """Where some of the rows helped to choose the settings: the mask of those that did not."""

    @property
    def rejected(self) -> Array:
        """The mask of the rows beyond their limit."""
        return self.distances > self.limits

    @property
    def false_rejects(self) -> Rate:
        """Counted on the rows that had no part in choosing the settings."""
        counted = slice(None) if self.unbiased is None else self.unbiased
        return Rate.of(self.rejected[counted], self.folds.unit[counted])


def held_out_validation(estimator: OneClassModel[Any], reference: Dataset) -> Validation:
    """The `reference` rows that the estimator was fitted on, each judged without its fold."""
    distances, folds = estimator.held_out_, estimator.folds_
    if estimator.limits == "training":
        limits = np.full(len(distances), estimator.limit_.accept)
    else:
        limits = held_out_limits(estimator.limits, estimator.alpha, distances, folds, estimator.all_good_)
    return Validation(
        reference.ids, reference.spectra, distances, folds, limits, "held-out reference spectra"
    )
