"""An existing model with its reference spectra and recipe, for `update`, `transfer` and `challenge`."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from spectrawatch.axis import Axis
from spectrawatch.base.arrays import Array
from spectrawatch.errors import UserError
from spectrawatch.model import Model
from spectrawatch.model.bundle import EXPLAIN, LIMITS, MODEL, REFERENCE, Bundle
from spectrawatch.model.limit_file import LimitFile
from spectrawatch.model.scorer import bundle_folders
from spectrawatch_trainer.data.classes import class_counts, on_axis, usable
from spectrawatch_trainer.data.dataset import Dataset
from spectrawatch_trainer.data.sampling import FEWEST_ROWS
from spectrawatch_trainer.data.text import listing
from spectrawatch_trainer.export.bundling import spectra_digest
from spectrawatch_trainer.export.stored_reference import Origin, StoredRecipe, StoredReference
from spectrawatch_trainer.limits.detection import band_detection, probes
from spectrawatch_trainer.methods import METHODS, method_class
from spectrawatch_trainer.methods.base import OneClassModel
from spectrawatch_trainer.preprocessing.steps import STEPS
from spectrawatch_trainer.training.estimators import make_estimator
from spectrawatch_trainer.training.grading import foreign_sample
from spectrawatch_trainer.training.recipe import Recipe

# A model accepts at least this share of what it was trained on, beyond its alpha.
LEAST_ACCEPTED = 0.7


@dataclass(frozen=True)
class Parent:
    """One class of an existing model: its bundle, the bundle's files, and its reference."""

    bundle: Bundle
    files: Mapping[str, bytes]
    stored: StoredReference

    @property
    def name(self) -> str:
        """The class's name."""
        return self.bundle.file.class_name

    def rejected(self, spectra: Array) -> Array:
        """The mask of the spectra, on the bundle's axis, that it does not accept."""
        return rejected(self.bundle, spectra)

    @contextmanager
    def method(self, prototype: Any, axis: Axis) -> Iterator[tuple[OneClassModel[Any], Recipe]]:
        """An unfitted estimator like the one that made this bundle, and the recipe that fits it to all rows.

        `prototype` is the user's own estimator or pipeline, which a bundle cannot hold.
        """
        stored = self.stored.recipe
        if stored.own_parts and prototype is None:
            raise UserError(
                f"the model was made with your own {listing(stored.own_parts)}, which no bundle holds; "
                "call this from Python, and give the same estimator or pipeline as `method`"
            )
        if prototype is not None and not stored.own_parts:
            raise UserError(f"a successor keeps its model's method, {stored.method}; leave out `method`")
        parameters = dict(stored.parameters)
        if prototype is not None:
            parameters = {name: parameters[name] for name in ("alpha", "limits")}
        with TemporaryDirectory() as folder:
            if stored.network and prototype is None:
                parameters["network"] = Path(folder) / Path(parameters["network"]).name
                parameters["network"].write_bytes(stored.network)
            settings = {"method": stored.method, "approach": stored.approach, "parameters": parameters}
            recipe = Recipe(keep_all=True).updated(settings)
            yield make_estimator(recipe, axis, prototype), recipe


def rejected(bundle: Bundle, spectra: Array) -> Array:
    """The mask of the valid `spectra` that lie beyond the bundle's limit."""
    return ~(bundle.distances(spectra) <= bundle.file.limits.accept) if len(spectra) else np.zeros(0, bool)


def open_model(folder: Path) -> tuple[Model, list[Mapping[str, bytes]]]:
    """The verified model in `folder`, and the files of each of its bundles."""
    names = (LIMITS, MODEL, EXPLAIN, REFERENCE)
    return Model.open(folder), [
        {name: (each / name).read_bytes() for name in names if (each / name).exists()}
        for each in bundle_folders(folder)
    ]


def parents_of(
    model: Model, files: Sequence[Mapping[str, bytes]], training_data: Dataset | None
) -> dict[str, Parent]:
    """Each class by its name. A bundle that holds no reference, as in format 1, needs `training_data`."""
    held = [StoredReference.of(own, b.file) for b, own in zip(model.bundles.values(), files, strict=True)]
    if training_data is not None and all(held):
        raise UserError(f"model {model.id} holds its own reference spectra; leave out --training-data")
    parents = {}
    for (name, bundle), own, stored in zip(model.bundles.items(), files, held, strict=True):
        if stored is None and training_data is not None:
            stored = _from_training_data(bundle, training_data)
        if stored is None:
            raise UserError(
                f"model {model.id} does not hold its reference spectra: it is of format 1, or its "
                f"{REFERENCE} was removed. Give the files that it was trained on with --training-data"
            )
        parents[name] = Parent(bundle, own, stored)
    return parents


def _from_training_data(bundle: Bundle, data: Dataset) -> StoredReference:
    file = bundle.file
    data = on_axis(data, file.axis, "the training data")
    data = data.take(usable(data) & ~np.isin(data.ids, file.settings.get("excluded", [])))
    own = data.classes == file.class_name
    if not own.any() and (len(set(data.classes)) > 1 or file.settings.get("each_class")):
        raise UserError(f"the training data has no class {file.class_name!r}; it has {class_counts(data)}")
    good = data.take(own) if own.any() else data
    foreign = data.take(~own & (data.classes != "") & own.any())
    same = spectra_digest(good.spectra) == file.training.get("sha256")
    accepted = 1 - rejected(bundle, good.spectra).mean() if len(good) >= FEWEST_ROWS else 0
    if not same and accepted < LEAST_ACCEPTED - file.limits.alpha:
        raise UserError(
            f"this is not the training data of class {file.class_name}, which had "
            f"{file.training.get('spectra')} spectra: of these {len(good)}, the model accepts {accepted:.0%}"
        )
    good = good.take(bundle.distances(good.spectra) <= file.limits.outlier)
    typical = np.exp(np.interp([0], file.normal_scores.z, np.log(file.normal_scores.distance)))
    tested = probes(good.spectra, bundle.distances, typical)
    detection = file.detection or band_detection(bundle.distances, file.limits.accept, tested, file.axis)
    return StoredReference(good, foreign_sample(foreign), tested, _recipe(file), Origin.of(good, detection))


def _recipe(file: LimitFile) -> StoredRecipe:
    """From the settings, which do not tell a chosen value from a given one: the components are kept."""
    settings, limits = file.settings, {"alpha": file.limits.alpha, "limits": file.limits.kind}
    method, steps = settings["method"], settings["preprocess"]
    own = [step for step in steps.split(",") if step.split(":")[0] not in (*STEPS, "none")]
    own += ["detector"] * (method not in METHODS) + ["network"] * bool(settings.get("network"))
    if own:
        return StoredRecipe(method, limits, own_parts=own)
    default = method_class(method)(limits=limits["limits"])  # type: ignore[arg-type]
    parameters = {
        name: settings[name]
        for name, usual in default.get_params().items()
        if name in settings and (name == "components" or _given(settings[name], usual))
    }
    parameters["preprocess"] = None if steps == default.steps_for(file.axis) else steps
    return StoredRecipe(method, parameters | limits, settings.get("approach", "rigorous"))


def _given(value: object, default: object) -> bool:
    """False where the default is None or the name of a rule, and the value is the number that it chose."""
    return default is not None and isinstance(value, str) == isinstance(default, str)
