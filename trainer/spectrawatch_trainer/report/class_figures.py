"""The numbers behind one class's part of the report. Every verdict comes from the exported model."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtr

from spectrawatch.axis import Axis
from spectrawatch.base.arrays import Array
from spectrawatch.model import Model
from spectrawatch.model.regions import Region
from spectrawatch.model.verdict import ACCEPT, INVALID
from spectrawatch_trainer.data.sampling import evenly
from spectrawatch_trainer.limits.rates import Rate
from spectrawatch_trainer.preprocessing.prepared_axis import prepared_axis
from spectrawatch_trainer.training.results import TrainedClass, TrainedModel

MOST_FOREIGN_CLASSES = 20
# Of one class: the rows whose spectra are drawn or explained, and those that go into a scatter plot.
MOST_SPECTRA, MOST_ROWS = 100, 500


@dataclass(frozen=True)
class Foreign:
    """One foreign class. `spectra` and `ratios` are a sample of its valid rows.

    `contributions` and `regions` explain the rejected ones among them, if there are any.
    """

    name: str
    misses: Rate
    invalid: int
    spectra: Array
    ratios: Array
    contributions: Array | None
    regions: list[Region]

    @property
    def median_ratio(self) -> float | None:
        """The median distance over the limit, if any spectrum is valid."""
        return float(np.median(self.ratios)) if len(self.ratios) else None


@dataclass(frozen=True)
class Flagged:
    """A reference spectrum that is suspect, or that the model was not fitted on.

    `number` is its place among the class's spectra, from 1. `status` says what became of it, and why.
    """

    id: str
    group: str
    number: int
    spectrum: Array
    ratio: float
    status: str
    left_out: bool


class ClassFigures:
    """What the charts and tables of one trained class are drawn from."""

    def __init__(self, trained: TrainedClass) -> None:
        self.trained, self.estimator, self.axis = trained, trained.estimator, trained.reference.axis
        self.diagnostics = trained.estimator.diagnostics()
        limits = trained.bundle.file.limits
        self.gross_ratio = limits.outlier / limits.accept
        validation = trained.validation
        # Over the limit that each row was judged by in the count of rejects, so that charts and count agree.
        self.held_out_ratios: Array = validation.distances / validation.limits
        # The limit was tested on other rows than the reference: a calibration run, or those of a transfer.
        self.calibrated = validation.ids is not trained.reference.ids
        self.spectra = trained.reference.spectra[evenly(len(trained.reference), MOST_ROWS)]

    @cached_property
    def prepared(self) -> Array:
        """The sample of the reference spectra, preprocessed."""
        return self.estimator.chain_(self.spectra)

    @property
    def prepared_axis(self) -> Axis:
        """The axis of the preprocessed spectra."""
        return prepared_axis(self.axis, self.estimator.chain_, self.prepared.shape[1])

    @cached_property
    def foreign(self) -> list[Foreign]:
        """The foreign classes, the most missed first."""
        misses = self.trained.misses
        return [
            self._foreign(name)
            for name in sorted(misses, key=lambda n: -misses[n].value)[:MOST_FOREIGN_CLASSES]
        ]

    @cached_property
    def numbers(self) -> Array:
        """Each validation spectrum's place in its file, from 1."""
        return np.arange(1, len(self.held_out_ratios) + 1) if self.calibrated else self._reference_numbers

    @cached_property
    def flagged(self) -> list[Flagged]:
        """The farthest first, each with its distance from a model fitted without it, over the limit."""
        trained, limit = self.trained, self.trained.bundle.file.limits.accept
        ratios = self.estimator.held_out_ / limit if self.calibrated else self.held_out_ratios
        suspects = {*trained.suspect_rows.tolist(), *np.flatnonzero(~self.estimator.kept_).tolist()}
        statuses = {
            row: "Suspect" + "; left out of the fit" * (not self.estimator.kept_[row]) for row in suspects
        }
        reference, numbers = trained.reference, self._reference_numbers
        found = [
            Flagged(
                reference.ids[i], reference.groups[i], numbers[i], reference.spectra[i], ratios[i], s, False
            )
            for i, s in sorted(statuses.items())
        ]
        for part in trained.left_out:
            rows, status = part.data, f"Left out, since {part.reason}"
            distances = np.nan_to_num(
                trained.bundle.distances(rows.spectra) / limit, nan=np.inf, posinf=np.inf
            )
            columns = zip(rows.ids, rows.groups, part.rows + 1, rows.spectra, distances, strict=True)
            found += [Flagged(*each, status, True) for each in columns]
        return sorted(found, key=lambda each: -each.ratio)

    def regions(self, flagged: Flagged) -> list[Region]:
        """Where this spectrum deviates, if the model can score it."""
        return self.trained.model.explain(flagged.spectrum[None]) if np.isfinite(flagged.ratio) else []

    @cached_property
    def _reference_numbers(self) -> Array:
        gone = [row for part in self.trained.left_out for row in part.rows]
        return np.delete(np.arange(1, len(self.trained.reference) + len(gone) + 1), np.array(gone, int))

    def held_out_p(self) -> Array:
        """The p-values of the held-out spectra."""
        p: Array = ndtr(-self.trained.bundle.normal_scores(self.trained.validation.distances))
        return p

    def training_p(self) -> Array:
        """The p-values of the sample of spectra that the model was fitted on."""
        return np.array([verdict.p_value for verdict in self.trained.model.score(self.spectra)], float)

    def _foreign(self, name: str) -> Foreign:
        trained = self.trained
        rows = np.flatnonzero(trained.foreign.classes == name)
        valid = np.array([row for row in rows if trained.foreign_verdicts[row].verdict != INVALID], int)
        sample = valid[evenly(len(valid), MOST_ROWS)]
        verdicts, spectra = [trained.foreign_verdicts[row] for row in sample], trained.foreign.spectra[sample]
        rejected = spectra[[verdict.verdict != ACCEPT for verdict in verdicts]]
        rejected = rejected[evenly(len(rejected), MOST_SPECTRA)]
        return Foreign(
            name,
            trained.misses[name],
            len(rows) - len(valid),
            spectra,
            np.array([verdict.ratio for verdict in verdicts], float),
            trained.bundle.contributions(rejected).mean(axis=0) if len(rejected) else None,
            trained.model.explain(rejected) if len(rejected) else [],
        )


def extremes(p: Array, alphas: Array) -> Array:
    """For each alpha, the share of good spectra that a limit at that alpha would reject."""
    shares: Array = np.searchsorted(np.sort(p), alphas) / len(p)
    return shares


def extremes_tolerance(rows: int, alphas: Array) -> Array:
    """Two binomial standard deviations of that share."""
    tolerance: Array = 2 * np.sqrt(alphas * (1 - alphas) / rows)
    return tolerance


def ratios_under(training: TrainedModel, name: str, rows_of: TrainedClass) -> Array:
    """Distance over limit under the model of class `name`, for a sample of one class's reference rows."""
    (bundle,) = training.model.judges(name)
    sample = evenly(len(rows_of.reference), MOST_ROWS)
    if rows_of.name == name:
        held_out: Array = rows_of.estimator.held_out_[sample] / bundle.file.limits.accept
        return held_out
    return np.array([v.ratio for v in Model([bundle]).score(rows_of.reference.spectra[sample])], float)
