"""The good spectra that a limit is set on and checked against."""

from dataclasses import dataclass
from typing import Any

from spectrawatch.arrays import Array
from spectrawatch.axis import align
from spectrawatch.errors import UserError
from spectrawatch_trainer.classes import require_usable
from spectrawatch_trainer.dataset import Dataset
from spectrawatch_trainer.folds import Folds, make_folds
from spectrawatch_trainer.limits import Limit, held_out_tail, require_reach, thin_data_warnings
from spectrawatch_trainer.merit import Rate, held_out_rejects
from spectrawatch_trainer.methods.base import FEWEST_ROWS, OneClassModel


@dataclass(frozen=True)
class Validation:
    """Good spectra that the model was not fitted on: held-out reference rows, or a calibration run."""

    ids: Array
    spectra: Array
    distances: Array
    folds: Folds
    rejected: Array
    source: str
    unbiased: Array | None = None
    """Where some of the rows helped to choose the settings: the mask of those that did not."""

    @property
    def false_rejects(self) -> Rate:
        counted = slice(None) if self.unbiased is None else self.unbiased
        return Rate.of(self.rejected[counted], self.folds.unit[counted])


def held_out_validation(estimator: OneClassModel[Any], reference: Dataset) -> Validation:
    distances, folds = estimator.held_out_, estimator.folds_
    if estimator.limits == "training":
        rejected = distances > estimator.limit_.accept
    else:
        rejected = held_out_rejects(estimator.limits, estimator.alpha, distances, folds)
    return Validation(
        reference.ids, reference.spectra, distances, folds, rejected, "held-out reference spectra"
    )


def calibrate(estimator: OneClassModel[Any], run: Dataset, name: str) -> Validation:
    """Set the estimator's limit anew, from a separate run of good product."""
    if estimator.limits == "training":
        raise UserError(
            "a training limit comes from the reference spectra; it cannot be used with --calibrate"
        )
    if name and (run.classes != "").any():
        run = run.take(run.classes == name)
    if len(run) < FEWEST_ROWS:
        raise UserError(f"a calibration run needs {FEWEST_ROWS} spectra of the class, and it has {len(run)}")
    require_usable(run)
    require_reach(estimator.limits, estimator.alpha, len(run))
    distances = estimator.distance(align(run.spectra, run.axis, estimator.axis_))
    folds = make_folds(run.spectra, run.groups)
    tail = held_out_tail(estimator.limits, distances, folds.unit)
    estimator.limit_ = Limit.from_tail(tail, estimator.alpha, len(run))
    estimator.warnings_ = thin_data_warnings(estimator.alpha, folds.unit)
    rejected = held_out_rejects(estimator.limits, estimator.alpha, distances, folds)
    return Validation(run.ids, run.spectra, distances, folds, rejected, "a separate run of good product")
