"""All methods on all splits, and each figure's mean and spread."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from spectrawatch.errors import UserError
from spectrawatch_trainer.comparison import MOST_REPEATS
from spectrawatch_trainer.comparison.baselines import BASELINES
from spectrawatch_trainer.comparison.trials import Figures, Key, Trial, false_rejects, run_trial
from spectrawatch_trainer.data.classes import class_counts, judgeable, reference_classes, without
from spectrawatch_trainer.data.copies import require_rows
from spectrawatch_trainer.data.dataset import Dataset
from spectrawatch_trainer.data.folds import units
from spectrawatch_trainer.data.sampling import FEWEST_ROWS
from spectrawatch_trainer.data.splits import Splitter, thinned
from spectrawatch_trainer.data.text import listing
from spectrawatch_trainer.limits.rates import Rate
from spectrawatch_trainer.limits.tails import thin_data_warnings
from spectrawatch_trainer.methods import DEFAULT_METHOD, METHODS, method_class
from spectrawatch_trainer.methods.base import OneClassModel
from spectrawatch_trainer.training.recipe import Recipe
from spectrawatch_trainer.training.screening import screen
from spectrawatch_trainer.training.sweep import sweep

# Of one class, on one side of a split. More rows would slow every fit and hardly change the ranking.
MOST_ROWS = 400
# Of one class, in the fit that gives `train`'s own false-reject rate.
MOST_TRAINED = 2000


class Spread(NamedTuple):
    """A figure over the splits. They overlap, so the percentiles are no confidence interval."""

    mean: float
    sd: float | None
    p2_5: float
    p97_5: float


@dataclass(frozen=True)
class Result:
    """One method: the figures of each split that it could be fitted on, and its refusals of the others.

    `false_rejects` is the rate that `train` states for it on all the reference spectra.
    """

    method: str
    splits: list[Figures]
    refusals: list[str]
    false_rejects: Rate | None = None

    @property
    def kind(self) -> str:
        """Either "one-class" or "discriminant"."""
        return "discriminant" if self.method in BASELINES else "one-class"

    @property
    def note(self) -> str:
        """Why some splits have no result; empty if all have one."""
        total = len(self.splits) + len(self.refusals)
        return (
            f"no result on {len(self.refusals)} of {total} splits: {self.refusals[0]}"
            if self.refusals
            else ""
        )

    def spread(self, figure: str, foreign: str = "") -> Spread | None:
        """None where the figure does not apply, such as specificity with no foreign class."""
        key = Key(figure, foreign)
        values = [split[key] for split in self.splits if key in split]
        if not values:
            return None
        sd = float(np.std(values, ddof=1)) if len(values) > 1 else None
        return Spread(float(np.mean(values)), sd, *np.percentile(values, [2.5, 97.5]).tolist())


@dataclass(frozen=True)
class ComparedMethods:
    """Each method's figures on the same splits. `splitting` says what stayed together in those."""

    data: Dataset
    recipe: Recipe
    reference: str
    alpha: float
    repeats: int
    results: list[Result]
    notes: list[str]
    splitting: str

    @property
    def foreign_classes(self) -> list[str]:
        """Every class but the reference."""
        return [name for name in dict.fromkeys(self.data.classes) if name != self.reference]


def compare_methods(
    data: Dataset, recipe: Recipe, methods: Sequence[str] | None, repeats: int, calibration: Dataset | None
) -> ComparedMethods:
    """Train and judge `methods`, or all that apply, on the same `repeats` splits of `data`."""
    if not 1 <= repeats <= MOST_REPEATS:
        raise UserError(f"--repeats must be from 1 to {MOST_REPEATS}, not {repeats}")
    if recipe.trajectory:
        raise UserError("compare does not take a batch's age into account; train each trajectory by itself")
    data = without(data, recipe.exclude)
    if recipe.reference is None and len(set(data.classes)) > 1:
        raise UserError(f"name the good class with --reference CLASS; the data has {class_counts(data)}")
    (reference,) = reference_classes(data, recipe.reference)
    data = _screened(judgeable(data, [reference]), reference, recipe)
    notes = list(data.notes)
    methods = _methods(methods, foreign=bool((data.classes != reference).any()))
    splitter = Splitter(data, reference)
    if splitter.cut:
        names = listing(name or "the reference" for name in splitter.cut)
        notes.append(f"Too few groups to hold one out, so blocks of neighbouring rows are used: {names}.")
    masks = splitter.masks(repeats)
    if not all(held[data.classes == reference].any() for held in masks):
        raise UserError(f"a comparison needs more than {FEWEST_ROWS} different reference spectra; add some")
    splits = [(thinned(data, ~held, MOST_ROWS), thinned(data, held, MOST_ROWS)) for held in masks]
    if any(len(fitting) + len(held) < len(data) for fitting, held in splits):
        notes.append(f"Each side of a split uses at most {MOST_ROWS} spectra of a class, evenly spread.")
    trials = [Trial(method, *split) for split in splits for method in methods]
    for_train = recipe.updated({"exclude": [], "each_class": False})
    outcomes = sweep(partial(run_trial, data, reference, for_train, calibration), trials, "comparing")
    whole = data.take(thinned(data, np.ones(len(data), bool), MOST_TRAINED))
    rates = sweep(partial(false_rejects, whole, for_train, calibration), methods, "training")
    results = [_result(method, outcomes[i :: len(methods)], rates[i]) for i, method in enumerate(methods)]
    if not any(result.splits for result in results):
        raise UserError(f"no method could be fitted; {results[0].method}: {results[0].refusals[0]}")
    alpha = recipe.alpha or OneClassModel.alpha
    notes += thin_data_warnings(alpha, units(data.groups[data.classes == reference]))
    return ComparedMethods(data, recipe, reference, alpha, repeats, results, notes, splitter.description)


def _screened(data: Dataset, reference: str, recipe: Recipe) -> Dataset:
    """Without the reference rows that `train` would leave out: rejecting those is no false reject."""
    own = np.flatnonzero(data.classes == reference)
    require_rows(data.spectra[own])
    estimator = method_class(DEFAULT_METHOD)(preprocess=recipe.preprocess, limits=recipe.limits or "held-out")
    screening = screen(data.take(own), estimator, recipe.keep_all)
    kept = np.delete(np.arange(len(data)), own[~screening.kept])
    return replace(data.take(kept), notes=(*data.notes, *screening.notes))


def _result(method: str, outcomes: Sequence[Figures | str], rate: Rate | None) -> Result:
    refusals = [outcome for outcome in outcomes if isinstance(outcome, str)]
    return Result(method, [outcome for outcome in outcomes if not isinstance(outcome, str)], refusals, rate)


def _methods(asked: Sequence[str] | None, foreign: bool) -> list[str]:
    if not asked:
        return [*METHODS, *(BASELINES if foreign else ())]
    for name in asked:
        if name not in METHODS and name not in BASELINES:
            raise UserError(f"there is no method {name!r}; choose from {', '.join([*METHODS, *BASELINES])}")
        if name in BASELINES and not foreign:
            raise UserError(f"{name} needs spectra of a second class; add some, or leave it out of --methods")
    return list(dict.fromkeys(asked))
