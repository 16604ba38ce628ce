"""The spectra given to `update` or `transfer`: which class each belongs to, and which are faulty."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from spectrawatch.base.arrays import Array
from spectrawatch.errors import UserError
from spectrawatch_trainer.data.classes import as_class, class_counts, usable
from spectrawatch_trainer.data.dataset import Dataset, joined
from spectrawatch_trainer.data.sampling import FEWEST_ROWS, sample_rows
from spectrawatch_trainer.data.text import listing
from spectrawatch_trainer.learners.pca import MOST_AUTOMATIC
from spectrawatch_trainer.limits.minorities import faulty_minority
from spectrawatch_trainer.limits.shapes import OTHER_BANDS, new_bands
from spectrawatch_trainer.methods.base import OneClassModel
from spectrawatch_trainer.training.maintenance.parents import Parent
from spectrawatch_trainer.training.screening import as_seen, screen

FEWEST_COMPARED, MOST_COMPARED = 6, 300
# A change of shape, as a share of the signal.
# Three months of a sugar plant, new harvests and a new supplier reached 0.11.
OTHER_SHAPE = 0.2
# That, or new bands, must be this many times what a reference spectrum shows; for variables, twice as many.
UNUSUAL = 5


@dataclass(frozen=True)
class NewSpectra:
    """The new spectra of one class to learn from, and `notes` that name those left out."""

    data: Dataset
    left_out: int = 0
    notes: tuple[str, ...] = ()

    @classmethod
    def valid(cls, given: Dataset) -> "NewSpectra":
        """Those that the monitor would judge."""
        return cls(given).without(~usable(given), "they are invalid")

    def without(self, rows: Array, reason: str) -> "NewSpectra":
        """With the rows in this mask left out too."""
        if not rows.any():
            return self
        given, names = len(self.data) + self.left_out, listing(self.data.ids[rows], 30)
        note = f"Left out {rows.sum()} of {given}, since {reason}: {names}."
        return NewSpectra(self.data.take(~rows), self.left_out + int(rows.sum()), (*self.notes, note))


def by_class(data: Dataset, parents: Mapping[str, Parent], several: bool) -> Dataset:
    """`data` with the model's class names. Beside a model's only class, other classes are foreign."""
    present = set(data.classes)
    if several and (unknown := present - set(parents)) and (len(parents) > 1 or present != {""}):
        raise UserError(
            f"each new spectrum needs one of the model's classes ({listing(parents)}) in a class or product "
            f"column, and some have {listing(sorted(name or 'none' for name in unknown))}"
        )
    if len(parents) > 1:
        return data
    ((name, parent),) = parents.items()
    if name in present:
        return replace(data, classes=np.where(data.classes == "", name, data.classes))
    if len(present) > 1 or present & set(parent.stored.foreign.classes):
        raise UserError(f"the new spectra are not of the model's class {name}: {class_counts(data)}")
    return as_class(data, name)


def screened(
    new: NewSpectra, old: Dataset, estimator: OneClassModel[Any], keep_all: bool, parent: Parent | None = None
) -> NewSpectra:
    """Screen the `new` spectra against each other, since they may all differ from the `old` ones.

    What the `parent` model of the same instrument accepts is not taken for a faulty minority.
    """
    if len(new.data) >= FEWEST_ROWS:
        remaining = np.arange(len(new.data))
        for part in screen(new.data, estimator, keep_all).left_out:
            rows = np.isin(remaining, part.rows)
            new, remaining = new.without(rows, part.reason), remaining[~rows]
    if keep_all or len(new.data) < FEWEST_COMPARED:
        return new
    faulty = faulty_minority(*_seen(old, new.data, estimator))
    if parent:
        faulty &= parent.rejected(new.data.spectra)
    return new.without(faulty, "they lie far from the other new spectra")


def other_product(new: Dataset, old: Dataset, estimator: OneClassModel[Any]) -> str | None:
    """How the `new` spectra differ from the `old`, if by more than the same product does."""
    before, after, spectral = _seen(old, new, estimator)
    mean = before.mean(axis=0)
    shift = np.median(after, axis=0) - mean
    if not spectral:
        size = float(np.sqrt(np.median(shift**2)))
        return f"most variables have moved by {size:.0f} standard deviations" if size > 2 * UNUSUAL else None
    for components, most, words in (
        (0, OTHER_SHAPE, "their shape differs from the reference's"),
        (MOST_AUTOMATIC, OTHER_BANDS, "they have bands that the reference lacks,"),
    ):
        shares = new_bands(before, np.vstack([mean + shift, before]), components)
        if shares[0] > max(most, UNUSUAL * np.median(shares[1:])):
            return f"{words} by {shares[0]:.0%} of the signal"
    return None


def _seen(old: Dataset, new: Dataset, estimator: OneClassModel[Any]) -> tuple[Array, Array, bool]:
    """Both after the user's fixed steps, and whether they are spectra. Variables are standardised."""
    old = old.take(sample_rows(len(old), MOST_COMPARED))
    rows, spectral = as_seen(joined([old, new]), estimator)
    if not spectral:
        spread = rows[: len(old)].std(axis=0)
        rows = rows / np.where(spread > 1e-6 * rows.std(axis=0), spread, rows.std(axis=0) + 1e-300)
    return rows[: len(old)], rows[len(old) :], spectral
