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
from spectrawatch.model.scorer import bundle_folders
from spectrawatch_trainer.data.dataset import Dataset
from spectrawatch_trainer.data.text import listing
from spectrawatch_trainer.export.stored_reference import StoredReference
from spectrawatch_trainer.limits.rates import Rate
from spectrawatch_trainer.methods.base import OneClassModel
from spectrawatch_trainer.training.estimators import make_estimator
from spectrawatch_trainer.training.maintenance.format_one import rebuilt_reference
from spectrawatch_trainer.training.recipe import Recipe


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

    @property
    def false_rejects(self) -> Rate:
        """The held-out rate that its own training measured."""
        facts = self.bundle.file.held_out
        return Rate(facts["rejected"], facts["spectra"])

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
            stored = rebuilt_reference(bundle, training_data)
        if stored is None:
            raise UserError(
                f"model {model.id} does not hold its reference spectra: it is of format 1, or its "
                f"{REFERENCE} was removed. Give the files that it was trained on with --training-data"
            )
        parents[name] = Parent(bundle, own, stored)
    return parents
