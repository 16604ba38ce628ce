"""A model's successor on another instrument, from a few good spectra that were measured there."""

from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import msgspec
import numpy as np
from scipy.signal import detrend

from spectrawatch.axis import Axis, AxisMismatchError, align
from spectrawatch.base.arrays import Array
from spectrawatch.errors import UserError
from spectrawatch.model.bundle import Bundle
from spectrawatch_trainer.data.classes import as_class, on_axis, usable
from spectrawatch_trainer.data.copies import first_near_copies
from spectrawatch_trainer.data.dataset import Dataset, joined
from spectrawatch_trainer.data.folds import Folds, in_order_of_appearance, units
from spectrawatch_trainer.data.sampling import evenly
from spectrawatch_trainer.data.text import listing
from spectrawatch_trainer.limits.instrument_change import InstrumentChange, OldReference
from spectrawatch_trainer.limits.rates import Rate
from spectrawatch_trainer.limits.tails import rows_needed
from spectrawatch_trainer.methods.base import is_spectral
from spectrawatch_trainer.training.maintenance.change import Change, Shift, rate
from spectrawatch_trainer.training.maintenance.new_spectra import NewSpectra, screened
from spectrawatch_trainer.training.maintenance.parents import Parent, rejected
from spectrawatch_trainer.training.maintenance.succession import completed, lineage_after
from spectrawatch_trainer.training.results import TrainedClass
from spectrawatch_trainer.training.run import train_class
from spectrawatch_trainer.training.validation import Validation

FEWEST_MEASURED, MOST_MEASURED = 6, 250
# Of the old axis, the share that the new instrument must cover.
LEAST_COVERED = 0.5
# Below this correlation of the mean spectra, baselines aside, the new ones are not of this product.
LEAST_ALIKE = 0.5
# Fewer may be rejected by chance, where a class has only a pair or two.
FEWEST_REJECTED_PAIRS = 3
SOURCE = "held-out spectra, simulated for the new instrument"


def shared_axis(old: Axis, new: Axis) -> Axis:
    """The points of the new instrument that the old one covers: the axis of the successor."""
    if old.names or new.names:
        return old
    if old.unit and new.unit and old.unit != new.unit:
        raise UserError(
            f"the model's axis is in {old.unit}, and the new one in {new.unit}; export in {old.unit}"
        )
    low, high = min(old.values), max(old.values)
    values = tuple(value for value in new.values if low <= value <= high)
    if len(values) < 2 or abs(values[-1] - values[0]) < LEAST_COVERED * (high - low):
        raise UserError(
            f"the new instrument covers {new.span()}, less than half of the model's {old.span()}; train "
            "a new model on its spectra"
        )
    return Axis(values, unit=new.unit or old.unit)


@dataclass(frozen=True)
class _Class:
    """One class on the successor's axis. `expected` holds what the old instrument gives for each new row."""

    old: OldReference
    new: NewSpectra
    expected: Array


def transfer_classes(
    parents: Mapping[str, Parent],
    data: Dataset,
    pairs: Dataset | None,
    prototype: Any,
    keep_all: bool,
    force: bool,
) -> list[Change]:
    """Move every class to the instrument of `data`, which lies on the `shared_axis`.

    `pairs` holds the same samples, under the same ids, as the old instrument measured them.
    """
    references = {name: _on_new_axis(parent.stored.good, data.axis) for name, parent in parents.items()}
    unit = np.ones(len(data.axis))
    if not is_spectral(data.axis):
        spread = np.mean([each.spectra.std(axis=0) for each in references.values()], axis=0)
        unit = np.where(spread > 0, spread, 1)
    classes, doubts = {}, {}
    for name, parent in parents.items():
        given, old = data.take(data.classes == name), OldReference(references[name].spectra, unit)
        with parent.method(prototype, data.axis) as (estimator, _):
            new = screened(NewSpectra.valid(given), references[name], estimator, keep_all)
        new = replace(new, data=new.data.take(evenly(len(new.data), MOST_MEASURED)))
        before = np.zeros_like(new.data.spectra)
        if pairs is not None:
            paired = _paired(new.data, pairs)
            doubts[name] = _rejected_pairs(parent, paired, force)
            gross = _gross_outliers(parent.bundle, paired) & (not keep_all and not doubts[name])
            new = new.without(gross, "the model finds their pairs far beyond its limit")
            before = on_axis(paired.take(~gross), data.axis, "--pairs").spectra - old.mean
        classes[name] = _Class(old, new, old.mean + old.main_part(before))
    changes = []
    for name, own in classes.items():
        # A class with too few spectra of its own learns the change from those of all classes.
        sources = [own] if len(own.new.data) >= FEWEST_MEASURED else list(classes.values())
        measured = joined([source.new.data for source in sources])
        numbers, warnings = _units(measured, [note for source in sources for note in source.new.notes])
        expected = np.vstack([source.expected for source in sources])
        change = InstrumentChange.fit(expected, measured.spectra, numbers, unit, pairs is not None)
        warnings += _resemblance_warnings(change, data.axis, force) + doubts.get(name, [])
        if not len(own.new.data):
            warnings.append("none of the new spectra is of this class, so its limit there is not confirmed.")
        others = data.take(~np.isin(data.classes, list(parents)) & usable(data))
        ids = measured.ids[numbers > 0]
        changes.append(_transferred(parents[name], own, change, ids, others, prototype, warnings))
    return changes


def _transferred(
    parent: Parent,
    own: _Class,
    change: InstrumentChange,
    ids: Array,
    others: Dataset,
    prototype: Any,
    warnings: list[str],
) -> Change:
    axis, name, centre = others.axis, parent.name, change.centre(own.old)

    def carried(spectra: Array) -> Array:
        moved: Array = centre + change.gain * (spectra - own.old.mean)
        return moved

    foreign = _on_new_axis(parent.stored.foreign, axis)
    foreign = joined([replace(foreign, spectra=carried(foreign.spectra)), others])
    before = parent.stored.origin
    mean, spread = align(np.array([before.mean, before.spread]), parent.bundle.file.axis, axis)
    origin = msgspec.structs.replace(
        before, mean=carried(mean).tolist(), spread=abs(change.gain * spread).tolist(), model=None
    )
    lineage = lineage_after(parent, "transfer")
    with parent.method(prototype, axis) as (estimator, recipe):
        least = 2 * rows_needed(estimator.alpha) if estimator.limits == "percentile" else 0
        spectra, source = change.simulate(own.old, least)
        labels = [f"simulated from {each}" for each in ids[source]]
        groups = [f"transfer {lineage.steps}, {number}" for number in change.units[source]]
        reference = as_class(Dataset.of(spectra, axis, ids=labels, groups=groups), name)
        wider = replace(reference, spectra=change.widened(spectra, own.old, is_spectral(axis)))
        trained = train_class(joined([wider, foreign]), name, estimator, recipe)
        note = "The reference and the foreign classes are simulated for the new instrument."
        trained = replace(
            trained,
            validation=_one_row_each(trained),
            suspect_rows=np.zeros(0, int),
            notes=[note, *trained.notes],
            warnings=warnings + trained.warnings,
        )
        successor = completed(trained, parent, lineage, origin, reference, foreign)
    return Change(
        parent,
        successor,
        lineage,
        origin,
        old_rejects=(parent.false_rejects, _rejects(successor.bundle, parent.stored.good)),
        new_rejects=(_rejects(parent.bundle, own.new.data), successor.false_rejects),
        from_parent=Shift(centre - own.old.mean, own.old.spectra.std(axis=0), axis),
        from_first=Shift(centre - np.array(origin.mean), np.array(origin.spread), axis),
        added=len(own.new.data),
        dropped=0,
        left_out=own.new.left_out,
        notes=[*own.new.notes],
    )


def _on_new_axis(data: Dataset, axis: Axis) -> Dataset:
    return on_axis(data, axis, "the model's reference")


def _paired(new: Dataset, pairs: Dataset) -> Dataset:
    """For each new spectrum, the one of the same id in `pairs`."""
    counts, valid = Counter(pairs.ids), set(pairs.ids[usable(pairs)])
    for wrong, words in (
        ([name for name in new.ids if counts[name] > 1], "several spectra"),
        ([name for name in new.ids if name not in valid], "no valid spectrum"),
    ):
        if wrong:
            raise UserError(f"--pairs has {words} for {listing(wrong)}; it needs each sample once, by its id")
    row = {name: number for number, name in enumerate(pairs.ids)}
    return pairs.take(np.array([row[name] for name in new.ids], int))


def _rejected_pairs(parent: Parent, pairs: Dataset, force: bool) -> list[str]:
    """What sets such samples apart would pass for the instruments' difference, and become good product."""
    found = _rejects(parent.bundle, pairs)
    if not found or found.value <= 0.5 or found.count < FEWEST_REJECTED_PAIRS:
        return []
    doubt = f"the model rejects {found.count} of the {found.total} spectra of {parent.name} in --pairs"
    return _refuse_or_warn(
        doubt, "Measure samples that it accepts, or `update` it first if they are good", force
    )


def _gross_outliers(bundle: Bundle, pairs: Dataset) -> Array:
    """The mask of the pairs beyond the bundle's gross-outlier limit, if it can judge them."""
    if len(pairs):
        with suppress(AxisMismatchError):
            spectra = align(pairs.spectra, pairs.axis, bundle.file.axis)
            return bundle.distances(spectra) > bundle.file.limits.outlier
    return np.zeros(len(pairs), bool)


def _units(measured: Dataset, notes: list[str]) -> tuple[Array, list[str]]:
    """The numbers of the independent samples, and a warning if groups had to be split to get enough."""
    copies = first_near_copies(measured.spectra) if len(measured) else np.zeros(0, int)
    if (different := len(set(copies))) < FEWEST_MEASURED:
        raise UserError(
            f"a transfer needs at least {FEWEST_MEASURED} different spectra from the new instrument, and "
            f"has {different}; ten or more samples are better. {' '.join(notes)}".rstrip()
        )
    numbers = in_order_of_appearance(units(measured.groups)[copies])
    if numbers.max() + 1 >= FEWEST_MEASURED:
        return numbers, []
    return in_order_of_appearance(copies), [
        f"the new spectra are of only {numbers.max() + 1} of the {FEWEST_MEASURED} lots or groups that would "
        "show how lots differ there, so the next may be rejected more often than stated."
    ]


def _resemblance_warnings(change: InstrumentChange, axis: Axis, force: bool) -> list[str]:
    """Refuse new spectra that have little in common with the old ones, or with `force` warn of them."""
    alike = np.corrcoef(detrend(change.expected), detrend(change.measured))[0, 1] if is_spectral(axis) else 1
    if alike >= LEAST_ALIKE:
        return []
    doubt = f"the new spectra hardly resemble the reference (correlation {alike:.2f})"
    mend = "Check that they are the same product and the same quantity, such as absorbance"
    return _refuse_or_warn(doubt, mend, force)


def _refuse_or_warn(doubt: str, mend: str, force: bool) -> list[str]:
    if not force:
        raise UserError(f"{doubt}. {mend}; --force transfers all the same")
    return [f"{doubt}."]


def _one_row_each(trained: TrainedClass) -> Validation:
    """One simulated row for each new spectrum: the others that share its residual are no further evidence.

    The rows are taken at evenly spread ranks of distance, so that they stand for all and not for chance.
    """
    whole = trained.validation
    source = in_order_of_appearance(whole.ids + trained.reference.groups)
    sizes = np.bincount(source)
    ranks = (sizes * (np.arange(len(sizes)) + 0.5) / len(sizes)).astype(int)
    rows = np.lexsort((whole.distances, source))[sizes.cumsum() - sizes + ranks]
    folds = Folds(whole.folds.number[rows], whole.folds.unit[rows], "what each new spectrum adds, in turn")
    return Validation(
        whole.ids[rows], whole.spectra[rows], whole.distances[rows], folds, whole.limits[rows], SOURCE
    )


def _rejects(bundle: Bundle, data: Dataset) -> Rate | None:
    with suppress(AxisMismatchError):
        return rate(rejected(bundle, align(data.spectra, data.axis, bundle.file.axis)))
    return None
