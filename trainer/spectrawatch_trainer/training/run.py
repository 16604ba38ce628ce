"""One training run, from labelled spectra to bundles and what was measured of them."""

from dataclasses import replace
from typing import Any

import numpy as np

from spectrawatch.base.arrays import Array
from spectrawatch.errors import UserError
from spectrawatch_trainer.data.classes import judgeable, naming_class, reference_classes, without
from spectrawatch_trainer.data.copies import require_rows
from spectrawatch_trainer.data.dataset import Dataset
from spectrawatch_trainer.data.sampling import FEWEST_ROWS
from spectrawatch_trainer.data.text import listing
from spectrawatch_trainer.data.time_order import stretches
from spectrawatch_trainer.export.bundling import bundle_files
from spectrawatch_trainer.limits.alarm_design import design_alarm
from spectrawatch_trainer.methods.base import OneClassModel
from spectrawatch_trainer.progress import progress
from spectrawatch_trainer.training.calibration import calibrate, calibration_rows
from spectrawatch_trainer.training.estimators import make_estimator
from spectrawatch_trainer.training.fault_learning import learn_faults
from spectrawatch_trainer.training.recipe import Recipe
from spectrawatch_trainer.training.results import UNNAMED, TrainedClass, TrainedModel
from spectrawatch_trainer.training.screening import LeftOut, screen
from spectrawatch_trainer.training.selection import select
from spectrawatch_trainer.training.validation import held_out_validation


def train_classes(
    data: Dataset,
    recipe: Recipe,
    prototype: Any = None,
    calibration: Dataset | None = None,
    force: bool = False,
) -> TrainedModel:
    """Fit, validate and export a model of each class that the recipe names.

    `prototype` is a user's estimator or pipeline, in place of the recipe's method.
    `force` takes a `calibration` run that would be refused. `grading.graded` completes the bundles.
    """
    data = without(data, recipe.exclude)
    names = reference_classes(data, recipe.reference, recipe.each_class)
    data = judgeable(data, names)
    classes = []
    for name in progress(names, "training", "class"):
        with naming_class(name, recipe.each_class):
            estimator = make_estimator(recipe, data.axis, prototype)
            classes.append(train_class(data, name, estimator, recipe, calibration, force))
    return TrainedModel(data, recipe, classes)


def train_class(
    data: Dataset,
    name: str,
    estimator: OneClassModel[Any],
    recipe: Recipe,
    run: Dataset | None = None,
    force: bool = False,
) -> TrainedClass:
    """Fit the unfitted `estimator` to the rows of class `name`, validate it and export it."""
    reference, foreign = data.take(data.classes == name), data.take(data.classes != name)
    require_rows(reference.spectra)
    screening = screen(reference, estimator, recipe.keep_all, recipe.drop_outliers)
    left_out, reference = [*screening.left_out], reference.take(screening.kept)
    if len(reference) < FEWEST_ROWS:
        raise UserError(
            f"a model needs {FEWEST_ROWS} reference spectra, and {len(reference)} are left; add more. "
            + " ".join(screening.notes)
        )
    run = None if run is None else calibration_rows(run, reference, recipe)
    dropped: list[str] = []
    if recipe.drop_outliers:
        outliers = _fit(estimator, reference, recipe).suspects(reference.spectra)
        dropped = reference.ids[outliers].tolist()
        rows = np.flatnonzero(screening.kept)[outliers]
        left_out += [LeftOut(rows, reference.take(outliers), "--drop-outliers found them far from the rest")]
        reference = _except(reference, outliers)
        if len(reference) < FEWEST_ROWS:
            raise UserError(
                f"dropping the outliers ({listing(dropped)}) leaves {len(reference)} reference spectra, and "
                f"a model needs {FEWEST_ROWS}; add more, or leave out --drop-outliers"
            )
    selection = None
    learning = recipe.approach == "compliant" and estimator.learns_faults
    if recipe.approach == "compliant" and not learning:
        selection = select(estimator, reference, foreign, recipe.method_parameters(), recipe.keep_all)
        estimator.set_params(**selection.best.settings)
        foreign = foreign.take(selection.foreign_aside)
    if dropped or selection or not recipe.drop_outliers:
        _fit(estimator, reference, recipe)
    suspects = np.zeros(0, int) if recipe.drop_outliers else estimator.suspects(reference.spectra)
    notes, warnings = [*screening.notes, *estimator.notes_], []
    if run is None:
        validation = held_out_validation(estimator, reference)
    else:
        done = calibrate(estimator, _except(reference, suspects), run, force)
        estimator, run, validation, warnings = done.estimator, done.run, done.validation, done.warnings
        notes += done.notes
    if selection and run is None:
        validation = replace(validation, unbiased=selection.reference_aside)
    learnt, foreign_distances = selection.foreign_classes if selection else [], None
    if learning:
        added = learn_faults(estimator, validation, foreign)
        estimator, validation, foreign_distances = added.estimator, added.validation, added.foreign_distances
        learnt, notes = list(dict.fromkeys(foreign.classes)), notes + added.notes
    classes = sorted(map(str, set(data.classes)))
    settings = {
        "approach": recipe.approach,
        **({"foreign_classes": learnt} if learnt else {}),
        **({"each_class": True, "all_classes": classes} if recipe.each_class else {}),
        "excluded": [str(i) for i in recipe.exclude] + [i for part in left_out for i in part.data.ids],
        "calibrated_on": validation.source,
    }
    alarm = design_alarm(validation.spectra, validation.distances, validation.folds.unit, estimator.limit_)
    warnings += estimator.warnings_ + ([] if recipe.keep_all else _other_kinds(reference, estimator.kind_))
    name = name or str(recipe.reference or UNNAMED)
    files = bundle_files(name, estimator, reference, alarm, validation.false_rejects, settings)
    return TrainedClass(
        name,
        estimator,
        reference,
        foreign,
        validation,
        suspects,
        dropped,
        files,
        notes,
        warnings,
        selection,
        run,
        [part for part in left_out if len(part.rows)],
        foreign_distances,
    )


def _other_kinds(reference: Dataset, kind: Array) -> list[str]:
    """Good kinds of real products differ as much as similar products do, so only the user can tell."""
    return [
        f"{(kind == each).sum()} spectra form a separate kind, which the model accepts: "
        f"{stretches(reference, kind == each)}. The spectra cannot show whether it is good product, "
        "such as another supplier's. If it is, --keep-all says so; if not, remove it."
        for each in np.argsort(-np.bincount(kind), kind="stable")[1:]
    ]


def _except(data: Dataset, rows: Array) -> Dataset:
    return data.take(np.delete(np.arange(len(data)), rows))


def _fit(estimator: OneClassModel[Any], reference: Dataset, recipe: Recipe) -> OneClassModel[Any]:
    return estimator.fit(
        reference.spectra, groups=reference.groups, axis=reference.axis, keep_all=recipe.keep_all
    )
