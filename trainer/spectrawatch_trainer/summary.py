"""What `train` tells its user at the end."""

import shlex
from collections.abc import Iterator
from pathlib import Path

from spectrawatch_trainer.classes import class_counts, listing
from spectrawatch_trainer.methods.dd_simca import DDSimca
from spectrawatch_trainer.training import TrainedClass, Training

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
    yield ""
    yield f"Wrote model {training.model.id} to {out}."
    yield f"Next: spectrawatch score {shlex.quote(str(out))} NEW_SPECTRA.csv"


def _about(trained: TrainedClass) -> Iterator[str]:
    estimator = trained.estimator
    chosen = "".join(f", {name} {value}" for name, value in estimator.chosen_.items())
    yield f"Method: {estimator.name}, preprocessing {estimator.preprocess_}{chosen}."
    yield from estimator.notes_
    limit = LIMIT_WORDS[estimator.limits].format(trained.validation.source)
    yield f"Limit: {limit}, for {100 * estimator.alpha:g}% false rejects."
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


def _type_two_error(trained: TrainedClass, name: str) -> str:
    foreign = trained.foreign
    rows = foreign.classes == name
    rows[list(foreign.faults)] = False
    if not isinstance(trained.estimator, DDSimca) or rows.sum() < 3:
        return ""
    return f"; fitted type II error {trained.estimator.type_two_error(foreign.spectra[rows]):.1%}"
