"""`train --trajectory`: any method, trained on what is left of good batches when their age is taken out."""

from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Any

import msgspec
import numpy as np
from sklearn.base import clone
from sklearn.preprocessing import StandardScaler

from spectrawatch.axis import Axis
from spectrawatch.base.arrays import Array
from spectrawatch.errors import UserError
from spectrawatch_trainer.data.ages import lots_of, require_ages
from spectrawatch_trainer.data.classes import judgeable, on_axis, reference_classes, usable, without
from spectrawatch_trainer.data.dataset import Dataset
from spectrawatch_trainer.data.folds import in_order_of_appearance
from spectrawatch_trainer.data.sampling import FEWEST_ROWS
from spectrawatch_trainer.data.text import listing
from spectrawatch_trainer.learners.batch_path import path_to_scatter
from spectrawatch_trainer.limits.tails import FEWEST_GROUPS
from spectrawatch_trainer.methods.base import OneClassModel, is_spectral
from spectrawatch_trainer.preprocessing.chain import Chain
from spectrawatch_trainer.preprocessing.formulas import FORMULAS
from spectrawatch_trainer.preprocessing.prepared_axis import prepared_axis
from spectrawatch_trainer.preprocessing.steps import describe, make_steps, split
from spectrawatch_trainer.training.estimators import make_estimator
from spectrawatch_trainer.training.recipe import Recipe
from spectrawatch_trainer.training.results import TrainedClass
from spectrawatch_trainer.training.run import train_classes
from spectrawatch_trainer.training.screening import screen
from spectrawatch_trainer.training.trajectory.age_correction import fit_correction
from spectrawatch_trainer.training.trajectory.bundling import TrajectoryModel, export_trajectory
from spectrawatch_trainer.training.wording import steps_words

FEWEST_AGES = 3
ROWS_AT_ONCE = 1000
# Unless steps are given, SNV comes first where it raises the ratio of path to scatter this many times.
SNV_GAIN = 1.5


@dataclass(frozen=True)
class TrajectoryFit:
    """The exported model, and each row of the data with its age and its place along the path."""

    exported: TrainedClass
    data: Dataset
    ages: Array
    progress: Array


def train_trajectory(
    data: Dataset, recipe: Recipe, prototype: Any, run: Dataset | None, force: bool
) -> tuple[TrainedClass, TrajectoryFit]:
    """The method as trained on the corrected spectra, and the model that wraps it."""
    if recipe.each_class:
        raise UserError(
            "a trajectory is of one product: name it with --reference, and leave out --each-class"
        )
    data = without(_with_ages(data), recipe.exclude)
    (name,) = reference_classes(data, recipe.reference)
    data = judgeable(data, [name])
    own, ages = data.classes == name, require_ages(data)
    _require_batches(data.take(own), ages[own])
    estimator, followed = make_estimator(recipe, data.axis, prototype), own.copy()
    model, left = _follow(data, followed, estimator)
    # What is not the product shows only once the path is taken off, and it has bent that path.
    if not recipe.keep_all and (strays := _strays(left.take(own), model.estimator, recipe)).any():
        followed[own] = ~strays
        _require_batches(data.take(followed), ages[followed])
        model, left = _follow(data, followed, estimator)
    if run is not None:
        run = on_axis(_with_ages(run), data.axis, "the calibration run")
        run = _corrected(run.take(usable(run)), model, left.axis) if usable(run).any() else run
    plain = msgspec.structs.replace(
        recipe, exclude=[], preprocess=None, parameters=_parameters_but_steps(recipe)
    )
    (inner,) = train_classes(left, plain, model.estimator, run, force).classes
    slower, faster = np.expm1(np.array([-1, 1]) * model.correction.path.tolerance)
    after = f", after {steps_words(model.steps)}," if model.chain.steps else ""
    note = (
        f"Each spectrum is judged{after} against {len(set(data.groups[followed]))} good batches at its age, "
        f"up to {ages[followed].max():g}. "
        f"A batch may run {-slower:.0%} slower or {faster:.0%} faster."
    )
    inner = replace(inner, notes=[note, *inner.notes])
    model = replace(model, estimator=inner.estimator)
    with np.errstate(all="ignore"):
        progress = model.correction.path.progress(model.chain(data.spectra))
    used, excluded = followed | ~own, [str(name) for name in recipe.exclude]
    bundle = export_trajectory(model, inner, data.take(used), own[used], excluded)
    return inner, TrajectoryFit(bundle, data, ages, progress)


def _follow(data: Dataset, followed: Array, estimator: OneClassModel[Any]) -> tuple[TrajectoryModel, Dataset]:
    """The path of the rows in this mask, with the method yet to be fitted, and `data` without that path."""
    good = data.take(followed)
    ages, batch = require_ages(good), in_order_of_appearance(good.groups)
    steps, estimator = _split_steps(estimator, good, ages)
    chain, rows = Chain.fit(make_steps(steps, data.axis), good.spectra)
    axis = prepared_axis(data.axis, chain, rows.shape[1])
    first = make_steps(estimator.steps_for(axis), axis)[:1]
    variables = not is_spectral(axis) or any(isinstance(step, StandardScaler) for step in first)
    correction, held_out = fit_correction(rows, ages, batch, axis, estimator, variables)
    model = TrajectoryModel(chain, describe(steps), correction, estimator)
    left = _corrected(data, model, axis)
    left.spectra[followed] = held_out
    return model, left


def _corrected(data: Dataset, model: TrajectoryModel, axis: Axis) -> Dataset:
    ages, blocks = require_ages(data), np.array_split(np.arange(len(data)), len(data) // ROWS_AT_ONCE + 1)
    with np.errstate(all="ignore"):
        parts = [model.correction(model.chain(data.spectra[block]), ages[block]) for block in blocks]
    return replace(data, spectra=np.vstack(parts), axis=axis, faults={})


def _strays(left: Dataset, estimator: OneClassModel[Any], recipe: Recipe) -> Array:
    """The mask of the rows that the screening leaves out, but for copies, which bend no path."""
    kept = screen(left, estimator, drop_doubtful=recipe.drop_outliers).kept
    strays: Array = ~kept & screen(left, estimator, keep_all=True).kept
    return strays


def _with_ages(data: Dataset) -> Dataset:
    """Before any row is left out, since a lot's first row may date the others. The batch is the group."""
    ages = np.array([repr(age) for age in require_ages(data).tolist()], object)
    return replace(data, groups=lots_of(data), columns=data.columns | {"elapsed": ages})


def _parameters_but_steps(recipe: Recipe) -> dict[str, Any]:
    return {name: value for name, value in recipe.parameters.items() if name != "preprocess"}


def _require_batches(good: Dataset, ages: Array) -> None:
    lots = list(dict.fromkeys(good.groups))
    followed = [lot for lot in lots if len(np.unique(ages[good.groups == lot])) >= FEWEST_AGES]
    if len(followed) < FEWEST_GROUPS or len(good) < 2 * FEWEST_ROWS:
        raise UserError(
            f"a trajectory needs at least {FEWEST_GROUPS} good batches, each measured at {FEWEST_AGES} "
            f"or more ages, and {2 * FEWEST_ROWS} spectra in all. There are {len(followed)} such batches "
            f"({listing(followed, 5) or 'none'}): add {max(FEWEST_GROUPS - len(followed), 1)} more. "
            "Ten or more give a limit to rely on"
        )


def _split_steps(
    estimator: OneClassModel[Any], good: Dataset, ages: Array
) -> tuple[list[Any], OneClassModel[Any]]:
    """The steps that come before the path is taken off, and the estimator with those that come after.

    Autoscaling belongs after it, where the spread is no longer that of the path.
    """
    if estimator.preprocess is None:
        if not is_spectral(good.axis) or estimator.limits == "training":
            return [], estimator
        normalised = Chain.fit(make_steps("snv", good.axis), good.spectra)[1]
        better = path_to_scatter(normalised, ages) > SNV_GAIN * path_to_scatter(good.spectra, ages)
        return ["snv"] * better, estimator
    given, made = split(estimator.preprocess), make_steps(estimator.preprocess, good.axis)
    before = len(
        list(takewhile(lambda step: type(step) in FORMULAS and not isinstance(step, StandardScaler), made))
    )
    return given[:before], clone(estimator).set_params(preprocess=given[before:] or "none")
