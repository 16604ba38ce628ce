"""What a training run gives: each class's model, and what was measured of it."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from spectrawatch.base.arrays import Array
from spectrawatch.model import Model
from spectrawatch.model.bundle import Bundle
from spectrawatch.model.verdict import ACCEPT, REJECT, Verdict
from spectrawatch_trainer.data.dataset import Dataset
from spectrawatch_trainer.data.folds import units
from spectrawatch_trainer.limits.rates import Rate
from spectrawatch_trainer.methods.base import OneClassModel
from spectrawatch_trainer.training.class_statistics import ClassStatistics
from spectrawatch_trainer.training.recipe import Recipe
from spectrawatch_trainer.training.screening import LeftOut
from spectrawatch_trainer.training.selection import Selection
from spectrawatch_trainer.training.validation import Validation

UNNAMED = "reference"


@dataclass(frozen=True)
class TrainedClass:
    """One class's model. `foreign` holds the rows of other classes that test it.

    They had no part in making it, unless `foreign_distances` holds their held-out distances.
    """

    name: str
    estimator: OneClassModel[Any]
    reference: Dataset
    foreign: Dataset
    validation: Validation
    suspect_rows: Array
    dropped: list[str]
    files: dict[str, bytes]
    notes: list[str]
    warnings: list[str]
    selection: Selection | None = None
    calibration: Dataset | None = None
    left_out: list[LeftOut] = field(default_factory=list)
    foreign_distances: Array | None = None

    @cached_property
    def bundle(self) -> Bundle:
        """The exported files, opened and self-tested."""
        return Bundle(self.files)

    @property
    def good(self) -> Dataset:
        """The reference spectra that are not suspect."""
        return self.reference.take(np.delete(np.arange(len(self.reference)), self.suspect_rows))

    @property
    def suspects(self) -> list[str]:
        """The ids of the reference spectra that look like gross outliers."""
        return list(self.reference.ids[self.suspect_rows])

    @property
    def false_rejects(self) -> Rate:
        """The share of held-out good spectra that is rejected."""
        return self.validation.false_rejects

    @cached_property
    def model(self) -> Model:
        """This class's exported model, as the monitor will run it."""
        return Model([self.bundle])

    @cached_property
    def foreign_verdicts(self) -> list[Verdict]:
        """The exported model's verdict on each foreign row; the held-out one, if it learnt from them."""
        verdicts = self.model.score(self.foreign.spectra)
        if self.foreign_distances is not None:
            for verdict, ratio in zip(
                verdicts, self.foreign_distances / self.estimator.limit_.accept, strict=True
            ):
                if verdict.ratio is not None:
                    verdict.ratio, verdict.verdict = float(ratio), ACCEPT if ratio <= 1 else REJECT
        return verdicts

    @cached_property
    def misses(self) -> dict[str, Rate]:
        """For each foreign class, how much of it the exported model accepts."""
        classes = self.foreign.classes
        return {name: self._misses_among(classes == name) for name in dict.fromkeys(classes)}

    @property
    def pooled_misses(self) -> Rate | None:
        """How much of all foreign rows together it accepts; None if there are none."""
        return self._misses_among(np.ones(len(self.foreign), bool)) if self.misses else None

    def _misses_among(self, rows: Array) -> Rate:
        accepted = [self.foreign_verdicts[row].verdict == ACCEPT for row in np.flatnonzero(rows)]
        return Rate.of(np.array(accepted), units(self.foreign.groups[rows]))


@dataclass(frozen=True)
class TrainedModel:
    """The models of one run, with the data and recipe that they came from."""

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
            {name: estimator.diagnostics().pca_components for name, estimator in estimators.items()},
        )
