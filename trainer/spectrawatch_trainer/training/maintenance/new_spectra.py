"""The spectra that a person vouches for: which class each belongs to, and which are faulty all the same."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from spectrawatch.base.arrays import Array
from spectrawatch.errors import UserError
from spectrawatch_trainer.data.classes import class_counts, usable
from spectrawatch_trainer.data.dataset import Dataset, joined
from spectrawatch_trainer.data.sampling import FEWEST_ROWS, sample_rows
from spectrawatch_trainer.data.text import listing
from spectrawatch_trainer.learners.pca import MOST_AUTOMATIC, Pca, fit_pca
from spectrawatch_trainer.limits.shapes import OTHER_BANDS, new_bands
from spectrawatch_trainer.limits.steady import apart
from spectrawatch_trainer.methods.base import OneClassModel
from spectrawatch_trainer.training.maintenance.parents import Parent
from spectrawatch_trainer.training.screening import as_seen, screen

# Spectra that resemble each other are a kind of the product if they are more than this share of the new ones.
# Fewer than a model needs must be more than the second share.
FAULTY_SHARE, FEW_FAULTY_SHARE = 0.15, 1 / 3
# A faulty spectrum's squared distance from the others is at least this many times the usual one.
LEAST_FAULT = 2
MOST_COMPARED = 300
# A change of shape, as a share of the signal.
# Three months of a sugar plant, new harvests and a new supplier reached 0.11.
OTHER_SHAPE = 0.2
# That, or new bands, must be this many times what a reference spectrum shows; for variables, twice as many.
UNUSUAL = 5


@dataclass(frozen=True)
class Vouched:
    """The new spectra of one class to learn from, and `notes` that name those left out."""

    data: Dataset
    left_out: int
    notes: list[str]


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
    return replace(data, classes=np.full(len(data), name, object))


def vouched(
    new: Dataset, old: Dataset, estimator: OneClassModel[Any], accepted: Array, keep_all: bool
) -> Vouched:
    """Screen the `new` spectra against each other, since they may all differ from the `old` ones.

    Those in the mask `accepted` are good by the old model, and are not taken for faulty.
    """
    notes, count = [], len(new)

    def leave_out(rows: Array, reason: str | None = None) -> None:
        nonlocal new, accepted
        if rows.any() and reason:
            notes.append(f"Left out {rows.sum()} of {count}, since {reason}: {listing(new.ids[rows], 30)}.")
        new, accepted = new.take(~rows), accepted[~rows]

    leave_out(~usable(new), "they are invalid")
    if len(new) >= FEWEST_ROWS:
        screening = screen(new, estimator, keep_all)
        notes += screening.notes
        leave_out(~screening.kept)
    if len(new) >= FEWEST_ROWS and not keep_all:
        faulty = _isolated(*_seen(old, new, estimator)[:2]) & ~accepted
        leave_out(faulty, "they lie far from the other new spectra")
    return Vouched(new, count - len(new), notes)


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


def _pca(rows: Array) -> Pca:
    return fit_pca(rows, max(min(MOST_AUTOMATIC, len(rows) // 4, rows.shape[1] // 2), 1))


def _isolated(old: Array, new: Array) -> Array:
    """The new rows that have few neighbours among the new, in units of the old ones' variation."""
    pca = _pca(old)
    noise = max(float(pca.project(old)[1].var()), 1e-9 * pca.variances[0])
    scores, residuals = pca.project(new)
    rows = np.hstack([scores / np.sqrt(pca.variances), residuals / np.sqrt(noise)])
    others = rows[sample_rows(len(rows), MOST_COMPARED)]
    rank = int(max(FAULTY_SHARE * len(others), min(FEW_FAULTY_SHARE * len(others), FEWEST_ROWS - 1)))
    squares = np.partition(cdist(rows, others, "sqeuclidean"), rank, axis=1)[:, rank] + 1e-12
    isolated: Array = apart(np.log(squares)) & (squares > LEAST_FAULT * np.median(squares))
    return isolated
