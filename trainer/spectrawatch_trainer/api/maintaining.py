"""`update`, `transfer` and `challenge`: keeping a model right after it was trained."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from spectrawatch.alarms.quality_rule import DEFAULT_BUDGET, QualitySettings
from spectrawatch.errors import UserError, as_user_error
from spectrawatch.model import Model
from spectrawatch.model.bundle import Bundle
from spectrawatch_trainer.api.arguments import Data, as_dataset
from spectrawatch_trainer.api.training import Training
from spectrawatch_trainer.data.classes import naming_class, on_axis, without
from spectrawatch_trainer.data.sampling import FEWEST_ROWS
from spectrawatch_trainer.data.text import listing
from spectrawatch_trainer.data.time_order import in_time_order
from spectrawatch_trainer.progress import progress
from spectrawatch_trainer.training.maintenance.challenge import FaultLimit, challenge_class
from spectrawatch_trainer.training.maintenance.change import Change
from spectrawatch_trainer.training.maintenance.new_spectra import by_class
from spectrawatch_trainer.training.maintenance.parents import Parent, open_model, parents_of
from spectrawatch_trainer.training.maintenance.transfer import shared_axis, transfer_classes
from spectrawatch_trainer.training.maintenance.update import update_class
from spectrawatch_trainer.training.recipe import Recipe

MOST_READINGS, MOST_CONTAMINANTS = 100, 200


@dataclass(frozen=True)
class Successor(Training):
    """The result of `update` or `transfer`: a `Training`, with old beside new for each class in `changes`.

    `unchanged` holds the bundles of the classes that an update had no spectra for.
    """

    changes: list[Change] = field(default_factory=list)
    unchanged: dict[str, Mapping[str, bytes]] = field(default_factory=dict)

    @cached_property
    def model(self) -> Model:
        """The exported model, as the monitor will run it."""
        return Model([Bundle(files) for files in self.bundles.values()], self.recipe.each_class)

    @property
    def bundles(self) -> dict[str, Mapping[str, bytes]]:
        """The files of each class's bundle."""
        return super().bundles | self.unchanged

    @property
    def objections(self) -> list[str]:
        """Why `save` refuses it without `force`: it is not fit, or much blunter than the old model."""
        several = self.recipe.each_class
        return [f"Class {c.parent.name}: " * several + text for c in self.changes for text in c.objections]

    def report(self) -> str:
        """The validation report, with old beside new, as one HTML page."""
        from spectrawatch_trainer.report.validation_page import validation_page  # matplotlib is slow to load

        return validation_page(self, self.changes)

    def save(self, out: Path | str, *, force: bool = False) -> None:
        """Write the model to `out`. Raises UserError if there are `objections`, unless `force` is set."""
        if self.objections and not force:
            raise UserError(
                f"the new model was not written. {' '.join(self.objections)} Check the new spectra; --force "
                "writes the model and its report all the same"
            )
        super().save(out, force=force)


def update(
    model: Training | Path | str,
    data: Data,
    *,
    training_data: Data | None = None,
    method: Any = None,
    exclude: Sequence[str] = (),
    keep_all: bool = False,
    force: bool = False,
    report: bool = True,
) -> Successor:
    """Make the successor of `model`, with the same recipe, that also accepts the good spectra in `data`.

    `model` is a model's folder, or the result of `train`, `update` or `transfer`.
    `training_data` is needed only for a bundle that does not hold its reference, as in format 1.
    `method` is needed only for a model that was made with your own estimator or pipeline: give it again.
    `exclude` names ids to leave out; `keep_all` leaves out none as faulty; `force` takes in another product.
    Raises UserError for spectra of another product, or too few.
    """
    old, parents = _opened(model, training_data, method)
    recipe = _successor_recipe(old, exclude, report)
    new = without(in_time_order(as_dataset(data)), recipe.exclude)
    new = by_class(on_axis(new, old.axis, "the new data"), parents, old.several)
    counts = {name: int((new.classes == name).sum()) for name in parents}
    # A class with too few spectra stays as it is; if that is true of all, the largest says so.
    names = [name for name in parents if counts[name] >= FEWEST_ROWS] or [max(counts, key=counts.__getitem__)]
    changes = []
    for name in progress(names, "updating", "class"):
        with naming_class(name, old.several):
            changes.append(update_class(name, parents, new, method, keep_all, force))
    unchanged = {name: parent.files for name, parent in parents.items() if name not in names}
    return Successor(new, recipe, [change.successor for change in changes], changes, unchanged)


def transfer(
    model: Training | Path | str,
    data: Data,
    pairs: Data | None = None,
    *,
    training_data: Data | None = None,
    method: Any = None,
    exclude: Sequence[str] = (),
    keep_all: bool = False,
    force: bool = False,
    report: bool = True,
) -> Successor:
    """Move `model` to the instrument that measured `data`: about ten good spectra, on its own axis.

    `pairs` holds the same samples, under the same ids, as the old instrument measured them.
    `force` takes spectra that hardly resemble the reference, and pairs that the model rejects.
    The other arguments are those of `update`.
    Raises UserError for too few spectra, an axis that covers too little, or a sample without its pair.
    """
    old, parents = _opened(model, training_data, method)
    recipe = _successor_recipe(old, exclude, report)
    new = without(in_time_order(as_dataset(data)), recipe.exclude)
    new = by_class(on_axis(new, shared_axis(old.axis, new.axis), "the new data"), parents, old.several)
    paired = None if pairs is None else as_dataset(pairs)
    changes = transfer_classes(parents, new, paired, method, keep_all, force)
    return Successor(new, recipe, [change.successor for change in changes], changes)


def challenge(
    model: Training | Path | str,
    contaminants: Data | None = None,
    *,
    readings: int = 10,
    budget: int = DEFAULT_BUDGET,
    training_data: Data | None = None,
) -> list[FaultLimit]:
    """The detection limit of each made-up fault, and of each spectrum in `contaminants`, for each class.

    The alarm's limit is for it to rise within `readings`, at the line's false-alarm `budget`.
    `model` and `training_data` are as for `update`.
    """
    if not (isinstance(readings, int | np.integer) and 1 <= readings <= MOST_READINGS):
        raise UserError(f"readings must be a whole number from 1 to {MOST_READINGS}, not {readings!r}")
    with as_user_error(msgspec.ValidationError, "wrong alarm setting: "):
        quality = msgspec.convert({"budget": budget}, QualitySettings)
    old, parents = _opened(model, training_data)
    mixed = None if contaminants is None else on_axis(as_dataset(contaminants), old.axis, "the contaminant")
    if mixed is not None and len(mixed) > MOST_CONTAMINANTS:
        raise UserError(f"there are {len(mixed)} contaminants; give at most {MOST_CONTAMINANTS} at a time")
    if mixed is not None and len(bad := mixed.ids[~np.isfinite(mixed.spectra).all(axis=1)]):
        raise UserError(f"these contaminants have a value that is no number: {listing(bad)}")
    return [
        found for parent in parents.values() for found in challenge_class(parent, mixed, readings, quality)
    ]


def _opened(model: Any, training_data: Data | None, method: Any = None) -> tuple[Model, dict[str, Parent]]:
    if isinstance(method, str):
        raise UserError("a successor keeps its model's method; to change the method, train a new model")
    if isinstance(model, Training):
        opened, files = model.model, list(model.bundles.values())
    elif isinstance(model, str | PathLike):
        opened, files = open_model(Path(model))
    else:
        raise UserError("`model` is a model's folder, or the result of train, update or transfer")
    return opened, parents_of(opened, files, None if training_data is None else as_dataset(training_data))


def _successor_recipe(model: Model, exclude: Sequence[str], report: bool) -> Recipe:
    if model.by_age:
        raise UserError(
            f"model {model.id} is a trajectory, which is learnt from whole batches that its bundle "
            "does not hold. Run `spectrawatch train --trajectory` on the old and new batches together, or on "
            "batches from the new instrument"
        )
    return Recipe(each_class=model.several, report=report).updated({"exclude": exclude})
