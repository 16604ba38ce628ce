"""The compliant approach of the default model: it learns the foreign classes, and keeps its limit."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from spectrawatch.base.arrays import Array
from spectrawatch.errors import UserError
from spectrawatch_trainer.data.copies import first_copies
from spectrawatch_trainer.data.dataset import Dataset
from spectrawatch_trainer.data.folds import in_order_of_appearance, units
from spectrawatch_trainer.data.text import listing
from spectrawatch_trainer.methods.base import OneClassModel
from spectrawatch_trainer.training.validation import Validation

FOREIGN_FOLDS = 5


@dataclass(frozen=True)
class LearntFaults:
    """`foreign_distances` are each from discriminants that saw neither that row nor its group."""

    estimator: OneClassModel[Any]
    validation: Validation
    foreign_distances: Array
    notes: list[str]


def learn_faults(estimator: OneClassModel[Any], validation: Validation, foreign: Dataset) -> LearntFaults:
    """Add a discriminant for each class of `foreign`, against the good spectra that set the limit."""
    if not len(foreign):
        raise UserError(
            "the compliant approach needs spectra of another class than the reference, and the data has "
            "none. Add some, or use --approach rigorous"
        )
    usual = validation.distances <= estimator.limit_.outlier
    discriminants = estimator.discriminants(validation.spectra[usual], validation.folds.take(usual))
    rows, names = estimator.chain_(foreign.spectra), list(dict.fromkeys(foreign.classes))

    def classes(seen: Array) -> list[Array]:
        return [rows[own] for name in names if (own := seen & (foreign.classes == name)).any()]

    fold, cut = _foreign_folds(foreign, names)
    held_out = estimator.distance(foreign.spectra)
    for held in (fold == number for number in np.unique(fold)):
        if not held.all():
            held_out[held] = np.maximum(held_out[held], discriminants.fit(classes(~held))[0](rows[held]))
    faults, good = discriminants.fit(classes(np.ones(len(rows), bool)))
    distances = validation.distances.copy()
    distances[usual] = np.maximum(distances[usual], good)
    notes = [
        f"It has learnt {listing(names)}, and still rejects all that it would without them. "
        "Each foreign spectrum was tested by a model that had not seen it or its group."
    ]
    if cut:
        notes.append(f"With only one group, neighbouring rows were held out instead: {listing(cut)}.")
    return LearntFaults(
        estimator.with_faults(faults), replace(validation, distances=distances), held_out, notes
    )


def _foreign_folds(foreign: Dataset, names: list[str]) -> tuple[Array, list[str]]:
    """Each row's fold, and the classes whose single group had to be cut. Groups and copies stay together."""
    copies = first_copies(foreign.spectra)
    unit, fold, cut = units(foreign.groups)[copies], np.zeros(len(foreign), int), []
    for name in names:
        own = foreign.classes == name
        parts = in_order_of_appearance(unit[own])
        if len(parts) > 1 and not parts.any():
            parts = in_order_of_appearance(copies[own])
            cut.append(name)
        fold[own] = parts * min(FOREIGN_FOLDS, parts.max() + 1) // (parts.max() + 1)
    return fold, cut
