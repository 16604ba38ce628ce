"""What `train` tells its user at the end."""

import shlex
from collections.abc import Iterator
from pathlib import Path

from spectrawatch.bundle import REPORT
from spectrawatch_trainer.class_statistics import WELL_SEPARATED, ClassStatistics
from spectrawatch_trainer.classes import class_counts, listing
from spectrawatch_trainer.methods.dd_simca import DDSimca
from spectrawatch_trainer.selection import Selection
from spectrawatch_trainer.training import TrainedClass, Training

MOST_PAIRS = 10
LIMIT_WORDS = {
    "held-out": "fitted to the distances of {}",
    "percentile": "a percentile of the distances of {}",
    "training": "the published one, from the training spectra",
}


def summary(training: Training, out: Path) -> Iterator[str]:
    data = training.data
    named = f": {class_counts(data)}" if (data.classes != "").any() else ""
    yield f"Read {len(data)} spectra of {len(data.axis)} points, {data.axis.span()}{named}."
    yield from data.notes
    if training.recipe.exclude:
        yield f"Excluded as asked: {listing(training.recipe.exclude)}."
    for trained in training.classes:
        yield ""
        yield f"Class {trained.name}: {len(trained.reference)} reference spectra"
        yield from (f"  {line}" for line in _about(trained))
    if len(training.classes) > 1:
        yield ""
        yield from _between_classes(training.class_statistics)
    yield ""
    yield f"Wrote model {training.model.id} to {out}."
    if training.recipe.report:
        yield f"Report: {out / REPORT}"
    yield f"Next: spectrawatch score {shlex.quote(str(out))} NEW_SPECTRA.csv"


def limit_words(trained: TrainedClass) -> str:
    kind = LIMIT_WORDS[trained.estimator.limits].format(trained.validation.source)
    return f"{kind}, for {100 * trained.estimator.alpha:g}% false rejects"


def _about(trained: TrainedClass) -> Iterator[str]:
    estimator = trained.estimator
    chosen = "".join(f", {name} {value}" for name, value in estimator.chosen_.items())
    yield f"Method: {estimator.name}, preprocessing {estimator.preprocess_}{chosen}."
    yield from estimator.notes_
    if trained.selection:
        yield from _chosen(trained.selection)
    yield f"Limit: {limit_words(trained)}."
    yield f"Held out: {trained.validation.folds.description}."
    yield f"Good spectra rejected, held out: {trained.false_rejects}."
    for name, rate in trained.misses.items():
        yield f"{name} missed: {rate}{_type_two_error(trained, name)}."
    if trained.dropped:
        yield f"Dropped as gross outliers: {listing(trained.dropped, 30)}."
    if trained.suspects:
        yield f"Suspect reference spectra: {listing(trained.suspects, 30)}."
        yield "  Check them; --exclude ID,... or --drop-outliers leaves them out."
    yield from (f"Warning: {warning}" for warning in estimator.warnings_)


def _chosen(selection: Selection) -> Iterator[str]:
    yield (
        f"Compliant: the best of {len(selection.candidates)} settings against "
        f"{listing(selection.foreign_classes)}. Pareto front (sensitivity, specificity):"
    )
    for c in selection.front:
        yield f"  {c.sensitivity:6.1%} {c.specificity:6.1%}  {c}{'  (chosen)' * (c is selection.best)}"
    yield (
        f"The rates below are those of {selection.reference_aside.sum()} reference and "
        f"{selection.foreign_aside.sum()} foreign spectra that had no part in the choice."
    )
    if selection.cut:
        yield f"Too few groups to set one aside, so neighbouring rows were used: {listing(selection.cut)}."


def _between_classes(statistics: ClassStatistics) -> Iterator[str]:
    yield f"Modelling power, after preprocessing {statistics.preprocess} (1 is best):"
    for name in statistics.components:
        power = statistics.modelling_power(name)
        yield f"  {name}: mean {power.mean():.2f}, highest {statistics.peak(power)}."
    yield f"Interclass distance, nearest first (near 1: overlap; above {WELL_SEPARATED}: well separated):"
    pairs = statistics.pairs()
    for first, second in pairs[:MOST_PAIRS]:
        yield (
            f"  {first} and {second}: {statistics.distance(first, second):.2f}; "
            f"highest discrimination power {statistics.peak(statistics.discrimination_power(first, second))}."
        )
    if len(pairs) > MOST_PAIRS:
        yield f"  and {len(pairs) - MOST_PAIRS} pairs that lie farther apart."


def _type_two_error(trained: TrainedClass, name: str) -> str:
    foreign = trained.foreign
    rows = foreign.classes == name
    rows[list(foreign.faults)] = False
    if not isinstance(trained.estimator, DDSimca) or rows.sum() < 3:
        return ""
    return f"; fitted type II error {trained.estimator.type_two_error(foreign.spectra[rows]):.1%}"
