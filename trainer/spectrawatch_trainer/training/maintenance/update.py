"""A model's successor, from its stored reference and new spectra that are known to be good."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import msgspec
import numpy as np

from spectrawatch.base.arrays import Array
from spectrawatch.errors import UserError
from spectrawatch.model.bundle import REFERENCE, Bundle
from spectrawatch_trainer.data.classes import as_class, usable
from spectrawatch_trainer.data.copies import first_near_copies
from spectrawatch_trainer.data.dataset import Dataset, joined
from spectrawatch_trainer.data.folds import FOLDS, units
from spectrawatch_trainer.data.sampling import FEWEST_ROWS, evenly
from spectrawatch_trainer.data.text import listing
from spectrawatch_trainer.limits.rates import Rate
from spectrawatch_trainer.limits.tails import rows_needed
from spectrawatch_trainer.methods.base import OneClassModel
from spectrawatch_trainer.training.maintenance.change import Change, Shift, rate
from spectrawatch_trainer.training.maintenance.new_spectra import NewSpectra, other_product, screened
from spectrawatch_trainer.training.maintenance.parents import Parent, rejected
from spectrawatch_trainer.training.maintenance.succession import completed, lineage_after
from spectrawatch_trainer.training.results import TrainedClass
from spectrawatch_trainer.training.run import train_class
from spectrawatch_trainer.training.thinning import foreign_sample, most_stored, varied

# The most old spectra in the fit, and the most new. Among more, a kind of 20 would pass for outliers.
MOST_FITTED = 150
# Few new spectra meet fewer old ones: this many for each, but at least the second number.
OLD_FOR_EACH_NEW, FEWEST_OLD = 5, 80
# New spectra are unlike the old if the old model rejects this share of them, beyond its alpha.
UNLIKE = 0.2
# With fewer groups, holding one out would hold out most of what is new.
FEWEST_GROUPS = 3


def update_class(
    name: str, parents: Mapping[str, Parent], data: Dataset, prototype: Any, keep_all: bool, force: bool
) -> Change:
    """Refit class `name` with its rows of `data`, which lies on the model's axis. Other rows are foreign."""
    parent = parents[name]
    old, given = as_class(parent.stored.good, name), data.take(data.classes == name)
    others = data.take((data.classes != name) & usable(data))
    with parent.method(prototype, old.axis) as (estimator, recipe):
        checked = _screened(given, old, parent, estimator, keep_all)
        new, warnings = checked.data, []
        if difference := _other_class(new, name, parents) or other_product(new, old, estimator):
            if not force:
                raise UserError(
                    f"the new spectra look like another product: {difference}. Train a model of its own for "
                    "it, or use `spectrawatch transfer` if the instrument changed; --force takes them in"
                )
            warnings.append(f"spectra that look like another product were taken in: {difference}.")
        new = new.take(evenly(len(new), most_stored(estimator)))
        if (groups := units(new.groups).max() + 1) < FEWEST_GROUPS:
            new = replace(new, groups=np.full(len(new), "", object))
            warnings.append(
                f"the new spectra are of only {groups} of the {FEWEST_GROUPS} lots or groups that would show "
                "how new lots differ, so the next may be rejected more often than stated."
            )
        most = max(min(OLD_FOR_EACH_NEW * len(new), MOST_FITTED), FEWEST_OLD, rows_needed(estimator.alpha))
        old_rows, new_rows = varied(old.spectra, old.axis, most), varied(new.spectra, new.axis, most)
        foreign = foreign_sample(joined([parent.stored.foreign, others]))
        refused = parent.rejected(new.spectra)
        unlike = refused.mean() > parent.bundle.file.limits.alpha + UNLIKE
        reference = _merged(old.take(old_rows), new.take(new_rows), unlike)
        trained = train_class(joined([reference, foreign]), name, estimator, recipe)
        first = parent.stored.origin.model or {n: file for n, file in parent.files.items() if n != REFERENCE}
        origin = msgspec.structs.replace(parent.stored.origin, model=first)
        lineage = lineage_after(parent, "update")
        trained = replace(trained, warnings=warnings + trained.warnings)
        kept = old.take(varied(old.spectra, old.axis, max(most_stored(estimator) - len(new), len(new))))
        successor = completed(trained, parent, lineage, origin, _merged(kept, new, unlike), foreign)
    mean, notes = new.spectra.mean(axis=0), [*checked.notes]
    if 2 * estimator.alpha < refused.mean() <= 0.5:
        notes += [f"Added, although the old model rejects them: {listing(new.ids[refused], 30)}."]
    if parent.stored.origin.model:
        notes += [_judged_by_first(Bundle(first), new.spectra)]
    return Change(
        parent,
        successor,
        lineage,
        origin,
        old_rejects=(parent.false_rejects, _rejects(successor, old.spectra)),
        new_rejects=(rate(refused), _rejects(successor, new.spectra)),
        from_parent=Shift(mean - old.spectra.mean(axis=0), old.spectra.std(axis=0), old.axis),
        from_first=Shift(mean - np.array(origin.mean), np.array(origin.spread), old.axis),
        added=len(new),
        dropped=max(len(old) + len(new) - most_stored(estimator), 0),
        left_out=checked.left_out,
        notes=notes,
    )


def _judged_by_first(first: Bundle, spectra: Array) -> str:
    """A drift in a narrow band is small beside the product's usual variation, but the first model sees it."""
    ratios = first.distances(spectra) / first.file.limits.accept
    return (
        f"Model {first.id}, the first on this instrument, rejects {(ratios > 1).sum()} of the {len(ratios)} "
        f"new spectra; their median distance is {np.median(ratios):.2f} times its limit."
    )


def _merged(old: Dataset, new: Dataset, unlike: bool) -> Dataset:
    """In time order, which shows a slow drift; but rows `unlike` the old get a run in every fold's block.

    Held out all at once, now or in a later update, they would count as false rejects.
    """
    blocks = np.concatenate([np.arange(len(part)) * FOLDS // len(part) for part in (old, new)])
    return joined([old, new]).take(np.argsort(blocks, kind="stable")) if unlike else joined([old, new])


def _rejects(successor: TrainedClass, spectra: Array) -> Rate | None:
    """Spectra that the successor was fitted on count as they were judged when held out."""
    validation = successor.validation
    held_out = dict(zip(map(np.ndarray.tobytes, validation.spectra), validation.rejected, strict=True))
    direct = rejected(successor.bundle, spectra)
    return rate(
        np.array([held_out.get(row.tobytes(), wrong) for row, wrong in zip(spectra, direct, strict=True)])
    )


def _screened(
    given: Dataset, old: Dataset, parent: Parent, estimator: OneClassModel[Any], keep_all: bool
) -> NewSpectra:
    """Without the spectra that are invalid, faulty, or in the reference already."""
    new = NewSpectra.valid(given)
    copies = first_near_copies(np.vstack([old.spectra, new.data.spectra]))
    repeats = (copies != np.arange(len(copies)))[len(old) :]
    new = new.without(repeats, "they repeat a stored or another new spectrum")
    with np.errstate(all="ignore"):
        new = screened(new, old, estimator, keep_all, parent)
    if len(new.data) < FEWEST_ROWS:
        raise UserError(
            " ".join([f"an update needs {FEWEST_ROWS} new spectra, and has {len(new.data)}.", *new.notes])
        )
    return new


def _other_class(new: Dataset, name: str, parents: Mapping[str, Parent]) -> str | None:
    if parents[name].rejected(new.spectra).mean() > 0.5:
        for other, parent in parents.items():
            if parent.rejected(new.spectra).mean() < 0.5:
                return f"most are accepted as class {other}, and not as {name}"
    return None
