"""`train`, and its result."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from spectrawatch.base.arrays import Array
from spectrawatch.errors import UserError
from spectrawatch.model.bundle import REPORT, short_digest
from spectrawatch_trainer.data.dataset import Dataset
from spectrawatch_trainer.export.saving import write_folder
from spectrawatch_trainer.readers import read
from spectrawatch_trainer.training.recipe import Recipe
from spectrawatch_trainer.training.run import TrainedModel, train_classes


class Training(TrainedModel):
    """The result of `train`: `classes`, the exported `model`, and their report."""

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
    data: Dataset | Array,
    method: Any = None,
    recipe: Recipe | None = None,
    *,
    calibrate: Dataset | Path | str | Sequence[Path | str] | None = None,
    **settings: Any,
) -> Training:
    """Learn good product from `data`, and export and check the model.

    `method` is a method's name, an estimator, or a scikit-learn pipeline that ends in a detector.
    `calibrate` is a separate run of good product to set the limit on: a `Dataset`, or its files.
    `settings` are those of a recipe, and take the place of the ones in `recipe`.
    """
    if isinstance(method, str):
        settings["method"], method = method, None
    if calibrate is not None:
        files = [calibrate] if isinstance(calibrate, str | Path) else calibrate
        settings["calibrate"] = [str(f) for f in (files.files if isinstance(files, Dataset) else files)]
    recipe = (recipe or Recipe()).updated(settings)
    run = calibrate if isinstance(calibrate, Dataset) else None
    if run is None and recipe.calibrate:
        run = read(recipe.calibrate, recipe.read)
    trained = train_classes(data if isinstance(data, Dataset) else Dataset.of(data), recipe, method, run)
    return Training(trained.data, trained.recipe, trained.classes)


def _folder_names(classes: Sequence[str]) -> list[str]:
    """Class names as folder names that stay inside the model and apart, also where letter case is ignored."""
    plain = [re.sub(r"[^\w-]", "_", name)[:50] for name in classes]
    folded = [name.casefold() for name in plain]
    return [
        name if folded.count(name.casefold()) == 1 else f"{name}.{short_digest(original.encode())[:8]}"
        for name, original in zip(plain, classes, strict=True)
    ]
