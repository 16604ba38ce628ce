"""What `train` tells its user at the end."""

import shlex
from collections.abc import Iterator
from pathlib import Path

from spectrawatch.model.bundle import REPORT
from spectrawatch_trainer.data.classes import class_counts
from spectrawatch_trainer.data.text import counted, listing, printable
from spectrawatch_trainer.training.class_statistics import WELL_SEPARATED, ClassStatistics
from spectrawatch_trainer.training.conclusion import conclude
from spectrawatch_trainer.training.results import TrainedClass, TrainedModel
from spectrawatch_trainer.training.selection import Selection
from spectrawatch_trainer.training.wording import (
    limit_words,
    preprocessing_words,
    settings_words,
    steps_words,
)

MOST_LINES = 10


def summary(training: TrainedModel, out: Path) -> list[str]:
    """The lines to print for a model that was saved to `out`."""
    return [printable(line) for line in _lines(training, out)]


def _lines(training: TrainedModel, out: Path) -> Iterator[str]:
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
        statistics = training.class_statistics
        yield f"Between the classes, by one PCA a class (preprocessing: {steps_words(statistics.preprocess)})"
        yield from (f"  {line}" for line in _between_classes(statistics))
    yield ""
    yield f"Wrote model {training.model.id} to {out}."
    if training.recipe.report:
        yield f"Report: {out / REPORT}"
    yield f"Next: spectrawatch score {shlex.quote(str(out))} NEW_SPECTRA.csv"


def _about(trained: TrainedClass) -> Iterator[str]:
    estimator, conclusion = trained.estimator, conclude(trained)
    chosen = settings_words(estimator.chosen_)
    yield f"Method: {estimator.name}{chosen and f', with {chosen}'}."
    yield from (f"  {note}" for note in trained.notes)
    yield f"Preprocessing: {preprocessing_words(estimator)}."
    if trained.selection:
        yield from _chosen(trained.selection)
    yield f"Limit: {limit_words(estimator, trained.validation.source)}."
    yield f"Tested by holding out {trained.validation.folds.description}."
    yield f"  Good spectra rejected: {trained.false_rejects}."
    misses = sorted(trained.misses.items(), key=lambda item: -item[1].value)
    for name, rate in misses[:MOST_LINES]:
        yield f"  {name} missed: {rate}{_type_two_error(trained, name)}."
    if len(misses) > MOST_LINES:
        yield f"  Other classes, none of them missed more often: {len(misses) - MOST_LINES}."
    if trained.dropped:
        yield f"Dropped as gross outliers: {listing(trained.dropped, 30)}."
    if trained.suspects:
        yield f"Suspect reference spectra: {listing(trained.suspects, 30)}."
        yield "  If they are good, --keep-all says so; if not, use --exclude ID,... or --drop-outliers."
    yield from (f"Warning: {warning}" for warning in trained.warnings)
    yield f"Conclusion: {conclusion.grade.headline.lower()}."
    yield from (f"  {finding}" for _, finding in conclusion.on_rates)
    if conclusion.on_reference and not conclusion.on_rates:
        yield "  The rates are in order; the doubts are those above, about the reference spectra."


def _chosen(selection: Selection) -> Iterator[str]:
    yield (
        f"Compliant selection tried {counted(len(selection.candidates), 'setting')} against "
        f"{listing(selection.foreign_classes)}. The Pareto front:"
    )
    yield "  Sensitivity  Specificity"
    for c in selection.front:
        yield f"  {c.sensitivity:11.1%}  {c.specificity:11.1%}  {c}{'  (chosen)' * (c is selection.best)}"
    yield "  The rates below count only spectra that had no part in the choice."
    if selection.cut:
        yield f"  Too few groups to set one aside, so neighbouring rows were used: {listing(selection.cut)}."


def _between_classes(statistics: ClassStatistics) -> Iterator[str]:
    yield "Modelling power (1 is best):"
    for name in statistics.components:
        power = statistics.modelling_power(name)
        yield f"  {name}: mean {power.mean():.2f}, highest {statistics.peak(power)}."
    yield f"Interclass distance, nearest first (near 1: overlap; above {WELL_SEPARATED}: well separated):"
    pairs = statistics.pairs()
    for first, second in pairs[:MOST_LINES]:
        yield (
            f"  {first} and {second}: {statistics.distance(first, second):.2f}; "
            f"highest discrimination power {statistics.peak(statistics.discrimination_power(first, second))}."
        )
    if len(pairs) > MOST_LINES:
        yield f"  and {len(pairs) - MOST_LINES} pairs that lie farther apart."


def _type_two_error(trained: TrainedClass, name: str) -> str:
    foreign = trained.foreign
    rows = foreign.classes == name
    error = trained.estimator.diagnostics().type_two_error
    if error is None or rows.sum() < 3:
        return ""
    return f"; fitted type II error {error(foreign.spectra[rows]):.1%}"
