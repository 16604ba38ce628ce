"""Setting a model's limit on a separate run of good product, without making the model blind."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from spectrawatch.errors import UserError
from spectrawatch.model.replacement import MUCH_BLUNTER, bluntness
from spectrawatch_trainer.data.classes import class_counts, on_axis, usable
from spectrawatch_trainer.data.copies import first_near_copies
from spectrawatch_trainer.data.dataset import Dataset
from spectrawatch_trainer.data.folds import make_folds
from spectrawatch_trainer.data.sampling import FEWEST_ROWS
from spectrawatch_trainer.data.time_order import stretches
from spectrawatch_trainer.limits.detection import band_detection, probes
from spectrawatch_trainer.limits.rates import held_out_limits
from spectrawatch_trainer.limits.steady import unsteady
from spectrawatch_trainer.methods import DEFAULT_METHOD, method_class
from spectrawatch_trainer.methods.base import OneClassModel
from spectrawatch_trainer.training.recipe import Recipe
from spectrawatch_trainer.training.validation import Validation


@dataclass(frozen=True)
class Calibrated:
    """The estimator with its new limit, the part of the `run` that set it, and what the user should know."""

    estimator: OneClassModel[Any]
    run: Dataset
    validation: Validation
    notes: list[str]
    warnings: list[str]


def calibrate(estimator: OneClassModel[Any], fitted: Dataset, run: Dataset, force: bool) -> Calibrated:
    """Set the limit on the steady part of `run`, the `calibration_rows` for a model `fitted` on those rows.

    Raises UserError if most of the run is not steady, or the model becomes much blunter, unless `force`.
    """
    notes, doubts = list(run.notes), []
    judge = _judge(estimator, fitted)
    bad = unsteady(judge.distance(run.spectra), judge.limit_.accept)
    if 2 * bad.sum() >= len(run) or (~bad).sum() < FEWEST_ROWS:
        doubts.append(
            f"{bad.sum()} of the calibration run's {len(run)} spectra lie far beyond the others, so it is "
            f"not steady good product: {stretches(run, bad)}"
        )
    elif bad.any():
        notes.append(
            f"Calibration spectra left out, as far beyond the rest of the run: {bad.sum()} "
            f"({stretches(run, bad)})."
        )
        run = run.take(~bad)
    calibrated = estimator.recalibrated(run.spectra, run.groups)
    good = probes(fitted.spectra, estimator.distance, estimator.held_out_)
    new, old = (band_detection(e.distance, e.limit_.accept, good, run.axis) for e in (calibrated, estimator))
    factor = bluntness(new, old, run.axis, run.axis) or 1
    notes.append(f"After calibration, a made-up band must be {factor:.1f} times as high to be rejected.")
    if factor > MUCH_BLUNTER:
        doubts.append(
            f"the calibration run lies so far from the reference that a fault must be {factor:.1f} times as "
            "large to be rejected"
        )
    if doubts and not force:
        raise UserError(
            f"{doubts[0]}. Check that the run is the same, good product. If it is, train on it, or use "
            "`spectrawatch transfer` for another instrument; --force calibrates all the same"
        )
    distances, folds = calibrated.distance(run.spectra), make_folds(run.spectra, run.groups)
    limits = held_out_limits(calibrated.limits, calibrated.alpha, distances, folds)
    validation = Validation(run.ids, run.spectra, distances, folds, limits, "a separate run of good product")
    return Calibrated(calibrated, run, validation, notes, [f"{doubt}." for doubt in doubts])


def _judge(estimator: OneClassModel[Any], fitted: Dataset) -> OneClassModel[Any]:
    """The default model, whatever the method: one that barely sees a fault would widen its limit for it."""
    if estimator.name == DEFAULT_METHOD:
        return estimator
    judge = method_class(DEFAULT_METHOD)(preprocess=estimator.preprocess)
    return judge.fit(fitted.spectra, groups=fitted.groups, axis=fitted.axis, keep_all=estimator.all_good_)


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
    run = on_axis(run, reference.axis, "the calibration run")
    # The model was fitted to the reference spectra, so their distances are too small to set a limit on.
    copies = first_near_copies(np.vstack([reference.spectra, run.spectra]))[len(reference) :]
    kept = usable(run) & (copies >= len(reference))
    if (different := len(set(copies[kept]))) < FEWEST_ROWS:
        raise UserError(
            f"a calibration run needs {FEWEST_ROWS} different valid spectra that are not among the reference "
            f"spectra, and it has {different}; record a separate run of good product"
        )
    note = f"Calibration spectra left out, as invalid or among the reference spectra: {(~kept).sum()}."
    return replace(run.take(kept), notes=() if kept.all() else (note,))
