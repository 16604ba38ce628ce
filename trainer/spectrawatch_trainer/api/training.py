"""`train`, and its result."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from spectrawatch.errors import UserError, as_user_error
from spectrawatch.model import Model
from spectrawatch.model.bundle import REPORT, BundleError, short_digest
from spectrawatch.model.replacement import FORCED, unfit_replacement
from spectrawatch_trainer.api.arguments import Data, as_dataset, as_recipe, calibration_run
from spectrawatch_trainer.data.time_order import in_time_order
from spectrawatch_trainer.export.saving import write_folder
from spectrawatch_trainer.training.conclusion import Grade, conclude
from spectrawatch_trainer.training.grading import graded
from spectrawatch_trainer.training.recipe import Recipe
from spectrawatch_trainer.training.results import TrainedModel
from spectrawatch_trainer.training.run import train_classes
from spectrawatch_trainer.training.suggestions import with_suggestions
from spectrawatch_trainer.training.trajectory.fitting import TrajectoryFit, train_trajectory


class Training(TrainedModel):
    """The result of `train`: `classes`, the exported `model`, and their report."""

    @property
    def bundles(self) -> dict[str, Mapping[str, bytes]]:
        """The files of each class's bundle."""
        return {trained.name: trained.files for trained in self.classes}

    def report(self) -> str:
        """The validation report, as one HTML page."""
        from spectrawatch_trainer.report.validation_page import validation_page  # matplotlib is slow to load

        return validation_page(self)

    def save(self, out: Path | str, *, force: bool = False) -> None:
        """Write the bundle, or with `each_class` a folder of them, replacing any earlier model at `out`.

        Raises UserError if this model is graded not fit and the earlier one is not, unless `force` is set.
        """
        objection = self._objection(Path(out))
        if objection and not force:
            findings = (
                text for c in self.classes for grade, text in conclude(c).findings if grade is Grade.UNFIT
            )
            raise UserError(
                f"nothing was written to {out}: {objection}. {next(findings, '')} "
                "Choose another --out to read its report, or replace the model all the same with --force"
            )
        folders = _folder_names(list(self.bundles)) if self.recipe.each_class else ["."]
        files = {
            f"{folder}/{name}": content
            for folder, bundle in zip(folders, self.bundles.values(), strict=True)
            for name, content in bundle.items()
        }
        if objection:
            files[FORCED] = f"{self.model.id}\n".encode()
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
            with as_user_error(OSError, f"cannot write the model to {out}: "):
                write_folder(Path(out), files)

    def _objection(self, out: Path) -> str | None:
        try:
            return unfit_replacement(self.model, Model.open(out))
        except BundleError:
            return None


@dataclass(frozen=True, kw_only=True)
class TrajectoryTraining(Training):
    """`classes` holds the method as it sees the spectra, with their path taken off; `model` takes ages."""

    trajectory: TrajectoryFit

    @cached_property
    def model(self) -> Model:
        """The exported model, as the monitor will run it."""
        return self.trajectory.exported.model

    @property
    def bundles(self) -> dict[str, Mapping[str, bytes]]:
        """The files of the exported bundle."""
        return {self.trajectory.exported.name: self.trajectory.exported.files}

    def report(self) -> str:
        """The validation report, with the batches in their tunnel, as one HTML page."""
        from spectrawatch_trainer.report.validation_page import validation_page  # matplotlib is slow to load

        return validation_page(self, trajectory=self.trajectory)


def train(
    data: Data,
    method: Any = None,
    recipe: Recipe | Path | str | None = None,
    *,
    calibrate: Data | None = None,
    force: bool = False,
    **settings: Any,
) -> Training:
    """Learn good product from `data`, and export and check the model.

    `data` is a `Dataset`, an array or DataFrame, or files and folders.
    `method` is a method's name, an estimator, or a scikit-learn pipeline that ends in a detector.
    `calibrate` is a separate run of good product to set the limit on, in any form of `data`.
    `force` takes that run even if it makes the model much blunter.
    `settings` are those of a recipe, and take the place of the ones in `recipe`, which may be a path.
    Raises UserError for data or settings that give no model.
    """
    if isinstance(method, str):
        settings["method"], method = method, None
    recipe, run = calibration_run(calibrate, as_recipe(recipe, settings))
    dataset = as_dataset(data, recipe.read)
    if recipe.trajectory:
        inner, fit = train_trajectory(dataset, recipe, method, run, force)
        return TrajectoryTraining(fit.data, recipe, [with_suggestions(inner, fit.data)], trajectory=fit)
    run = None if run is None else in_time_order(run)
    trained = train_classes(in_time_order(dataset), recipe, method, run, force)
    return Training(
        trained.data,
        trained.recipe,
        [with_suggestions(graded(each, data=trained.data), trained.data) for each in trained.classes],
    )


def _folder_names(classes: Sequence[str]) -> list[str]:
    """Class names as folder names that stay inside the model and apart, also where letter case is ignored."""
    plain = [re.sub(r"[^\w-]", "_", name)[:50] for name in classes]
    folded = [name.casefold() for name in plain]
    return [
        name if folded.count(name.casefold()) == 1 else f"{name}.{short_digest(original.encode())[:8]}"
        for name, original in zip(plain, classes, strict=True)
    ]
