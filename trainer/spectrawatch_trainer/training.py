"""One training run, from labelled spectra to bundles and what was measured of them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from spectrawatch.arrays import Array
from spectrawatch.axis import align
from spectrawatch.bundle import Bundle, short_digest
from spectrawatch.errors import UserError
from spectrawatch.model import Model
from spectrawatch.verdict import ACCEPT
from spectrawatch_trainer.alarm_design import design_alarm
from spectrawatch_trainer.bundling import bundle_files
from spectrawatch_trainer.classes import reference_classes, require_usable, without
from spectrawatch_trainer.dataset import Dataset
from spectrawatch_trainer.estimators import make_estimator
from spectrawatch_trainer.folds import Folds, make_folds
from spectrawatch_trainer.limits import Limit, held_out_tail, require_reach, thin_data_warnings
from spectrawatch_trainer.merit import Rate, held_out_rejects
from spectrawatch_trainer.methods.base import FEWEST_ROWS, OneClassModel
from spectrawatch_trainer.progress import progress
from spectrawatch_trainer.readers import read
from spectrawatch_trainer.recipe import Recipe
from spectrawatch_trainer.saving import write_folder

UNNAMED = "reference"


@dataclass(frozen=True)
class Validation:
    """Good spectra that the model was not fitted on: held-out reference rows, or a calibration run."""

    ids: Array
    distances: Array
    folds: Folds
    rejected: Array
    source: str


@dataclass(frozen=True)
class TrainedClass:
    """One class's model. `foreign` holds the rows of other classes that had no part in making it."""

    name: str
    estimator: OneClassModel[Any]
    reference: Dataset
    foreign: Dataset
    validation: Validation
    suspects: list[str]
    dropped: list[str]
    files: dict[str, bytes]

    @cached_property
    def bundle(self) -> Bundle:
        return Bundle(self.files)

    @property
    def false_rejects(self) -> Rate:
        return Rate.of(self.validation.rejected)

    @cached_property
    def misses(self) -> dict[str, Rate]:
        """For each foreign class, how much of it the exported model accepts."""
        accepted = np.array(
            [v.verdict == ACCEPT for v in Model([self.bundle]).score(self.foreign.spectra)], bool
        )
        classes = self.foreign.classes
        return {name: Rate.of(accepted[classes == name]) for name in dict.fromkeys(classes)}


@dataclass(frozen=True)
class Training:
    data: Dataset
    recipe: Recipe
    classes: list[TrainedClass] = field(default_factory=list)

    @cached_property
    def model(self) -> Model:
        """The exported model, as the monitor will run it."""
        return Model([trained.bundle for trained in self.classes])

    def save(self, out: Path | str) -> None:
        """Write the bundle, or with `each_class` a folder of them, replacing any earlier model at `out`."""
        folders = _folder_names([c.name for c in self.classes]) if self.recipe.each_class else ["."]
        files = {
            f"{folder}/{name}": content
            for folder, trained in zip(folders, self.classes, strict=True)
            for name, content in trained.files.items()
        }
        write_folder(Path(out), files)


def train(
    data: Dataset | Array, method: Any = None, recipe: Recipe | None = None, **settings: Any
) -> Training:
    """Learn good product from `data`, and export and check the model.

    `method` is a method's name, an estimator, or a scikit-learn pipeline that ends in a detector.
    `settings` are those of a recipe, and take the place of the ones in `recipe`.
    """
    recipe = (recipe or Recipe()).updated(settings | ({"method": method} if isinstance(method, str) else {}))
    data = without(data if isinstance(data, Dataset) else Dataset.of(data), recipe.exclude)
    prototype = None if isinstance(method, str) else method
    names = reference_classes(data, recipe.reference, recipe.each_class)
    run = read(recipe.calibrate, recipe.read) if recipe.calibrate else None
    classes = []
    for name in progress(names, "training", "class"):
        try:
            classes.append(
                _train_class(data, name, make_estimator(recipe, data.axis, prototype), recipe, run)
            )
        except UserError as error:
            raise (UserError(f"class {name}: {error}") if recipe.each_class else error) from None
    return Training(data, recipe, classes)


def _train_class(
    data: Dataset, name: str, estimator: OneClassModel[Any], recipe: Recipe, run: Dataset | None
) -> TrainedClass:
    reference, foreign = (
        data.take(data.classes == name),
        data.take((data.classes != name) & (data.classes != "")),
    )
    require_usable(reference)
    estimator.fit(reference.spectra, groups=reference.groups, axis=data.axis)
    outliers = estimator.suspects(reference.spectra)
    suspects, dropped = reference.ids[outliers].tolist(), []
    if recipe.drop_outliers and suspects:
        suspects, dropped = [], suspects
        reference = reference.take(np.delete(np.arange(len(reference)), outliers))
        estimator.fit(reference.spectra, groups=reference.groups, axis=data.axis)
    validation = _held_out(estimator, reference) if run is None else _calibrate(estimator, run, name)
    settings = {
        "approach": recipe.approach,
        "excluded": [str(i) for i in recipe.exclude] + dropped,
        "calibrated_on": validation.source,
    }
    alarm = design_alarm(validation.distances, validation.folds.unit, estimator.limit_)
    name = name or str(recipe.reference or UNNAMED)
    files = bundle_files(name, estimator, reference, alarm, Rate.of(validation.rejected), settings)
    return TrainedClass(name, estimator, reference, foreign, validation, suspects, dropped, files)


def _held_out(estimator: OneClassModel[Any], reference: Dataset) -> Validation:
    distances, folds = estimator.held_out_, estimator.folds_
    if estimator.limits == "training":
        rejected = distances > estimator.limit_.accept
    else:
        rejected = held_out_rejects(estimator.limits, estimator.alpha, distances, folds)
    return Validation(reference.ids, distances, folds, rejected, "held-out reference spectra")


def _calibrate(estimator: OneClassModel[Any], run: Dataset, name: str) -> Validation:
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
    return Validation(run.ids, distances, folds, rejected, "a separate run of good product")


def _folder_names(classes: Sequence[str]) -> list[str]:
    """Class names as folder names that stay inside the model and apart, also where letter case is ignored."""
    plain = [re.sub(r"[^\w-]", "_", name)[:50] for name in classes]
    folded = [name.casefold() for name in plain]
    return [
        name if folded.count(name.casefold()) == 1 else f"{name}.{short_digest(original.encode())[:8]}"
        for name, original in zip(plain, classes, strict=True)
    ]
