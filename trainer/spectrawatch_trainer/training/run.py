"""One training run, from labelled spectra to bundles and what was measured of them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from spectrawatch.base.arrays import Array
from spectrawatch.errors import UserError
from spectrawatch.model import Model
from spectrawatch.model.bundle import REPORT, Bundle, short_digest
from spectrawatch.model.verdict import ACCEPT, Verdict
from spectrawatch_trainer.data.classes import judgeable, reference_classes, without
from spectrawatch_trainer.data.dataset import Dataset
from spectrawatch_trainer.data.folds import units
from spectrawatch_trainer.data.sampling import FEWEST_ROWS
from spectrawatch_trainer.data.text import listing
from spectrawatch_trainer.export.bundling import bundle_files
from spectrawatch_trainer.export.saving import write_folder
from spectrawatch_trainer.limits.alarm_design import design_alarm, drift_warnings
from spectrawatch_trainer.limits.rates import Rate
from spectrawatch_trainer.methods.base import OneClassModel, require_rows
from spectrawatch_trainer.methods.pca_model import PcaModel
from spectrawatch_trainer.progress import progress
from spectrawatch_trainer.readers import read
from spectrawatch_trainer.training.class_statistics import ClassStatistics
from spectrawatch_trainer.training.estimators import make_estimator
from spectrawatch_trainer.training.recipe import Recipe
from spectrawatch_trainer.training.selection import Selection, select
from spectrawatch_trainer.training.validation import (
    Validation,
    calibrate,
    calibration_rows,
    held_out_validation,
)

UNNAMED = "reference"


@dataclass(frozen=True)
class TrainedClass:
    """One class's model. `foreign` holds the rows of other classes that had no part in making it."""

    name: str
    estimator: OneClassModel[Any]
    reference: Dataset
    foreign: Dataset
    validation: Validation
    suspect_rows: Array
    dropped: list[str]
    files: dict[str, bytes]
    selection: Selection | None = None

    @cached_property
    def bundle(self) -> Bundle:
        return Bundle(self.files)

    @property
    def suspects(self) -> list[str]:
        return list(self.reference.ids[self.suspect_rows])

    @property
    def false_rejects(self) -> Rate:
        return self.validation.false_rejects

    @cached_property
    def model(self) -> Model:
        """This class's exported model, as the monitor will run it."""
        return Model([self.bundle])

    @cached_property
    def foreign_verdicts(self) -> list[Verdict]:
        return self.model.score(self.foreign.spectra)

    @cached_property
    def misses(self) -> dict[str, Rate]:
        """For each foreign class, how much of it the exported model accepts."""
        classes = self.foreign.classes
        return {name: self._misses_among(classes == name) for name in dict.fromkeys(classes)}

    @property
    def pooled_misses(self) -> Rate | None:
        return self._misses_among(np.ones(len(self.foreign), bool)) if self.misses else None

    def _misses_among(self, rows: Array) -> Rate:
        accepted = [self.foreign_verdicts[row].verdict == ACCEPT for row in np.flatnonzero(rows)]
        return Rate.of(np.array(accepted), units(self.foreign.groups[rows]))


@dataclass(frozen=True)
class Training:
    data: Dataset
    recipe: Recipe
    classes: list[TrainedClass] = field(default_factory=list)

    @cached_property
    def model(self) -> Model:
        """The exported model, as the monitor will run it."""
        return Model([trained.bundle for trained in self.classes], self.recipe.each_class)

    @cached_property
    def class_statistics(self) -> ClassStatistics:
        """Modelling power, discrimination power and interclass distance of the modelled classes."""
        estimators = {trained.name: trained.estimator for trained in self.classes}
        steps = [estimator.steps_for(self.data.axis) for estimator in estimators.values()]
        return ClassStatistics(
            {trained.name: trained.reference.spectra for trained in self.classes},
            self.data.axis,
            max(steps, key=steps.count),
            {name: e.chosen_["components"] for name, e in estimators.items() if isinstance(e, PcaModel)},
        )

    def report(self) -> str:
        """The validation report, as one HTML page."""
        from spectrawatch_trainer.report.validation_page import validation_page  # matplotlib is slow to load

        return validation_page(self)

    def save(self, out: Path | str) -> None:
        """Write the bundle, or with `each_class` a folder of them, replacing any earlier model at `out`."""
        folders = _folder_names([c.name for c in self.classes]) if self.recipe.each_class else ["."]
        files = {
            f"{folder}/{name}": content
            for folder, trained in zip(folders, self.classes, strict=True)
            for name, content in trained.files.items()
        }
        try:
            if self.recipe.report:
                files[REPORT] = self.report().encode()
        except Exception as error:
            raise UserError(
                f"the model is written to {out}, but its report could not be made ({error!r}); "
                "--no-report leaves the report out"
            ) from error
        finally:
            # Whatever becomes of the report, the model is kept.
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
    data = judgeable(data, names)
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
    reference, foreign = data.take(data.classes == name), data.take(data.classes != name)
    require_rows(reference.spectra)
    run = None if run is None else calibration_rows(run, reference, recipe)
    dropped: list[str] = []
    if recipe.drop_outliers:
        outliers = _fit(estimator, reference).suspects(reference.spectra)
        dropped = reference.ids[outliers].tolist()
        reference = reference.take(np.delete(np.arange(len(reference)), outliers))
        if len(reference) < FEWEST_ROWS:
            raise UserError(
                f"dropping the outliers ({listing(dropped)}) leaves {len(reference)} reference spectra, and "
                f"a model needs {FEWEST_ROWS}; add more, or leave out --drop-outliers"
            )
    selection = None
    if recipe.approach == "compliant":
        selection = select(estimator, reference, foreign, recipe.method_parameters())
        estimator.set_params(**selection.best.settings)
        foreign = foreign.take(selection.foreign_aside)
    if dropped or selection or not recipe.drop_outliers:
        _fit(estimator, reference)
    suspects = np.zeros(0, int) if recipe.drop_outliers else estimator.suspects(reference.spectra)
    validation = held_out_validation(estimator, reference) if run is None else calibrate(estimator, run)
    if selection and run is None:
        validation = replace(validation, unbiased=selection.reference_aside)
    settings = {
        "approach": recipe.approach,
        **({"foreign_classes": selection.foreign_classes} if selection else {}),
        **({"each_class": True} if recipe.each_class else {}),
        "excluded": [str(i) for i in recipe.exclude] + dropped,
        "calibrated_on": validation.source,
    }
    alarm = design_alarm(validation.spectra, validation.distances, validation.folds.unit, estimator.limit_)
    estimator.warnings_ += drift_warnings(alarm, len(validation.distances))
    name = name or str(recipe.reference or UNNAMED)
    files = bundle_files(name, estimator, reference, alarm, validation.false_rejects, settings)
    return TrainedClass(name, estimator, reference, foreign, validation, suspects, dropped, files, selection)


def _fit(estimator: OneClassModel[Any], reference: Dataset) -> OneClassModel[Any]:
    return estimator.fit(reference.spectra, groups=reference.groups, axis=reference.axis)


def _folder_names(classes: Sequence[str]) -> list[str]:
    """Class names as folder names that stay inside the model and apart, also where letter case is ignored."""
    plain = [re.sub(r"[^\w-]", "_", name)[:50] for name in classes]
    folded = [name.casefold() for name in plain]
    return [
        name if folded.count(name.casefold()) == 1 else f"{name}.{short_digest(original.encode())[:8]}"
        for name, original in zip(plain, classes, strict=True)
    ]
