"""Compliant selection: foreign spectra help to choose the settings.

Rodionova, Oliveri & Pomerantsev, Chemom. Intell. Lab. Syst. 159 (2016) 89.
"""

import itertools
import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, fields
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone

from spectrawatch.axis import Axis
from spectrawatch.base.arrays import Array
from spectrawatch.errors import UserError
from spectrawatch_trainer.data.dataset import Dataset, joined
from spectrawatch_trainer.data.splits import Splitter, thinned
from spectrawatch_trainer.limits.tails import rows_needed
from spectrawatch_trainer.methods.base import OneClassModel, is_spectral
from spectrawatch_trainer.training.sweep import sweep
from spectrawatch_trainer.training.validation import held_out_validation
from spectrawatch_trainer.training.wording import settings_words

SPECTRAL_STEPS = ("derivative", "snv", "snv,derivative", "derivative2", "none")
VARIABLE_STEPS = ("autoscale", "none")
# The sweep is bounded by counts, not by a clock, so that the same data always gives the same model.
MOST_CANDIDATES = 60
MOST_REFERENCE_ROWS = 300
MOST_FOREIGN_ROWS = 600


@dataclass(frozen=True)
class Candidate:
    """One trial. Its sensitivity is held out; its specificity is pooled over the foreign classes."""

    settings: dict[str, Any]
    sensitivity: float
    specificity: float

    @property
    def efficiency(self) -> float:
        """The geometric mean of sensitivity and specificity."""
        return math.sqrt(self.sensitivity * self.specificity)

    def __str__(self) -> str:
        return settings_words(self.settings) or "as given"


@dataclass(frozen=True)
class Selection:
    """`candidates` are those that could be fitted, the simplest first, of a `grid` of that many.

    `reference_aside` and `foreign_aside` mark the rows that had no part in the choice.
    """

    candidates: list[Candidate]
    grid: int
    foreign_classes: list[str]
    reference_aside: Array
    foreign_aside: Array
    cut: list[str]

    @property
    def best(self) -> Candidate:
        """The most efficient; then the most sensitive; then the simplest."""
        return max(self.candidates, key=lambda c: (round(c.efficiency, 12), c.sensitivity))

    @property
    def front(self) -> list[Candidate]:
        """The Pareto front of the candidates."""
        return pareto_front(self.candidates)


def pareto_front(candidates: Sequence[Candidate]) -> list[Candidate]:
    """The candidates that no other beats, the most sensitive first. Of equal ones, the first stands."""
    front: list[Candidate] = []
    for candidate in sorted(candidates, key=lambda c: (-c.sensitivity, -c.specificity)):
        if not front or candidate.specificity > front[-1].specificity:
            front.append(candidate)
    return front


def select(
    estimator: OneClassModel[Any],
    reference: Dataset,
    foreign: Dataset,
    fixed: Collection[str],
    keep_all: bool,
) -> Selection:
    """Try settings of `estimator` on part of the rows. Those in `fixed`, or not at their default, stay."""
    both = joined([reference, foreign])
    splitter = Splitter(both, reference.classes[0])
    own_aside, foreign_aside = np.split(splitter.masks(1)[0], [len(reference)])
    choosing = ~foreign_aside
    if not choosing.any() or not foreign_aside.any():
        raise UserError(
            "compliant selection needs spectra of another class than the reference, some to choose by and "
            f"some to test on; the data has {len(foreign) or 'none'}. Add some, or use --approach rigorous"
        )
    classes = list(dict.fromkeys(foreign.classes[choosing]))
    others = foreign.spectra[thinned(foreign, choosing, max(1, MOST_FOREIGN_ROWS // len(classes)))]
    own = reference.take(thinned(reference, ~own_aside, MOST_REFERENCE_ROWS))
    if estimator.limits == "percentile" and len(own) < rows_needed(estimator.alpha):
        # The final model may have enough rows for its percentile; this part of them has not.
        estimator = clone(estimator).set_params(limits="held-out")
    grid = _grid(estimator, reference.axis, fixed)
    results = sweep(partial(_try, estimator, own, others, keep_all), _sample(grid), "choosing settings")
    candidates = [result for result in results if isinstance(result, Candidate)]
    if not candidates:
        raise UserError(
            f"compliant selection sets {own_aside.sum()} reference spectra aside, and no setting could be "
            f"fitted to the others: {results[0]}"
        )
    return Selection(candidates, len(grid), classes, own_aside, foreign_aside, splitter.cut)


def _grid(estimator: OneClassModel[Any], axis: Axis, fixed: Collection[str]) -> list[dict[str, Any]]:
    steps = SPECTRAL_STEPS if is_spectral(axis) else VARIABLE_STEPS
    own = estimator.steps_for(axis)
    space = {**estimator.search_space, "preprocess": [None, *(step for step in steps if step != own)]}
    untouched = {field.name for field in fields(estimator) if getattr(estimator, field.name) == field.default}
    free = {name: values for name, values in space.items() if name in untouched and name not in fixed}
    return [dict(zip(free, values, strict=True)) for values in itertools.product(*free.values())]


def _sample(grid: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The simplest setting and a seeded draw of the rest; even steps could skip a parameter's values."""
    drawn = 1 + np.random.default_rng(0).permutation(len(grid) - 1)[: MOST_CANDIDATES - 1]
    return [grid[i] for i in [0, *np.sort(drawn)]]


def _try(
    prototype: OneClassModel[Any],
    reference: Dataset,
    foreign: Array,
    keep_all: bool,
    settings: dict[str, Any],
) -> Candidate | str:
    """The candidate's figures, or why the method refuses these settings."""
    estimator = clone(prototype).set_params(**settings)
    try:
        estimator.fit(reference.spectra, groups=reference.groups, axis=reference.axis, keep_all=keep_all)
    except UserError as error:
        return str(error)
    with np.errstate(all="ignore"):
        accepted = estimator.distance(foreign) <= estimator.limit_.accept
    sensitivity = float((~held_out_validation(estimator, reference).rejected).mean())
    return Candidate(settings, sensitivity, float((~accepted).mean()))
