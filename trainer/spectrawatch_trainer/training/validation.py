"""The good spectra that a limit is set on and checked against."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from spectrawatch.axis import AxisMismatchError, align
from spectrawatch.base.arrays import Array
from spectrawatch.errors import UserError
from spectrawatch_trainer.data.classes import class_counts, usable
from spectrawatch_trainer.data.dataset import Dataset
from spectrawatch_trainer.data.folds import Folds, first_copies, make_folds
from spectrawatch_trainer.data.sampling import FEWEST_ROWS
from spectrawatch_trainer.limits.rates import Rate, held_out_limits
from spectrawatch_trainer.methods.base import OneClassModel
from spectrawatch_trainer.training.recipe import Recipe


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
        return self.distances > self.limits

    @property
    def false_rejects(self) -> Rate:
        counted = slice(None) if self.unbiased is None else self.unbiased
        return Rate.of(self.rejected[counted], self.folds.unit[counted])


def held_out_validation(estimator: OneClassModel[Any], reference: Dataset) -> Validation:
    distances, folds = estimator.held_out_, estimator.folds_
    if estimator.limits == "training":
        limits = np.full(len(distances), estimator.limit_.accept)
    else:
        limits = held_out_limits(estimator.limits, estimator.alpha, distances, folds)
    return Validation(
        reference.ids, reference.spectra, distances, folds, limits, "held-out reference spectra"
    )


def calibration_rows(run: Dataset, reference: Dataset, recipe: Recipe) -> Dataset:
    """The spectra of `run` that can set the limit for this reference, on its axis. Notes tell of the rest."""
    name, named = reference.classes[0] or str(recipe.reference or ""), set(run.classes)
    if recipe.each_class and named == {""}:
        raise UserError("with --each-class, the calibration run needs a class column")
    if not name and len(named) > 1:
        raise UserError(
            f"the calibration run has several classes: {class_counts(run)}; "
            "name the good one with --reference CLASS"
        )
    if name and named != {""}:
        if name not in named:
            raise UserError(f"the calibration run has no class {name!r}; it has {class_counts(run)}")
        run = run.take(run.classes == name)
    try:
        run = replace(run, spectra=align(run.spectra, run.axis, reference.axis), axis=reference.axis)
    except AxisMismatchError as error:
        raise UserError(f"the calibration run does not fit the reference spectra: {error}") from error
    # The model was fitted to the reference spectra, so their distances are too small to set a limit on.
    copies = first_copies(np.vstack([reference.spectra, run.spectra]))[len(reference) :]
    kept = usable(run) & (copies >= len(reference))
    if (different := len(set(copies[kept]))) < FEWEST_ROWS:
        raise UserError(
            f"a calibration run needs {FEWEST_ROWS} different valid spectra that are not among the reference "
            f"spectra, and it has {different}; record a separate run of good product"
        )
    note = f"Calibration spectra left out, as invalid or among the reference spectra: {(~kept).sum()}."
    return replace(run.take(kept), notes=() if kept.all() else (note,))


def calibration_validation(estimator: OneClassModel[Any], run: Dataset) -> Validation:
    """The `calibration_rows` of a separate run, as judged by the estimator that was recalibrated on them."""
    distances, folds = estimator.distance(run.spectra), make_folds(run.spectra, run.groups)
    limits = held_out_limits(estimator.limits, estimator.alpha, distances, folds)
    return Validation(run.ids, run.spectra, distances, folds, limits, "a separate run of good product")
