"""Leaving out of a reference what is not this product, before any method sees it."""

from dataclasses import dataclass
from itertools import takewhile
from typing import Any

import numpy as np

from spectrawatch.base.arrays import Array
from spectrawatch.errors import UserError
from spectrawatch.model import signal_faults
from spectrawatch_trainer.data.copies import first_near_copies
from spectrawatch_trainer.data.dataset import Dataset
from spectrawatch_trainer.data.sampling import FEWEST_POINTS
from spectrawatch_trainer.data.text import listing
from spectrawatch_trainer.limits.strays import (
    Strays,
    clipped_spectra,
    noisy_spectra,
    spiked_spectra,
    unlike_spectra,
    unlike_variables,
)
from spectrawatch_trainer.methods.base import OneClassModel, is_spectral
from spectrawatch_trainer.preprocessing.chain import Chain
from spectrawatch_trainer.preprocessing.steps import Autoscale, make_steps


@dataclass(frozen=True)
class LeftOut:
    """Spectra that no model learns from: the numbers of their `rows` in the class, and the reason."""

    rows: Array
    data: Dataset
    reason: str


@dataclass(frozen=True)
class Screening:
    """`kept` is the mask of the rows to learn from."""

    kept: Array
    left_out: list[LeftOut]

    @property
    def notes(self) -> list[str]:
        """A sentence for each reason, which names the rows."""
        return [
            f"Left out {len(part.rows)} of {len(self.kept)}, since {part.reason}: {listing(part.data.ids)}."
            for part in self.left_out
        ]


def screen(data: Dataset, estimator: OneClassModel[Any], keep_all: bool = False) -> Screening:
    """Judge valid rows against each other, after those of the user's steps that learn nothing.

    With `keep_all` only copies are left out. Raises `UserError`, naming the rows, where the data
    cannot tell which of them are the product.
    """
    kept, left_out = np.ones(len(data), bool), []

    def leave_out(*found: Strays) -> None:
        numbers = np.flatnonzero(kept)
        for strays in found:
            if len(own := numbers[strays.rows]):
                kept[own] = False
                left_out.append(LeftOut(own, data.take(own), strays.reason))

    rows, spectral = as_seen(data, estimator)
    if spectral and not keep_all:
        spiked = spiked_spectra(rows)
        _require_majority([spiked], data.ids, "remove the spikes with --preprocess despike")
        leave_out(spiked)
    if not keep_all:
        found = unlike_spectra(rows[kept]) if spectral else unlike_variables(rows[kept])
        _require_majority(found, data.ids[kept], "model each product by itself (--each-class)")
        leave_out(*found)
    if spectral and not keep_all and rows.shape[1] >= signal_faults.FEWEST_POINTS:
        leave_out(clipped_spectra(rows[kept]))
        leave_out(noisy_spectra(rows[kept]))
    # The published methods count every row.
    if estimator.limits != "training":
        leave_out(Strays(first_near_copies(rows[kept]) != np.arange(kept.sum()), "they repeat another row"))
    return Screening(kept, left_out)


def as_seen(data: Dataset, estimator: OneClassModel[Any]) -> tuple[Array, bool]:
    """The rows without what the user has cut or corrected away, and whether they are spectra."""
    steps = make_steps(estimator.preprocess or "none", data.axis)
    fixed = list(takewhile(lambda step: not Chain([step]).learns, steps))
    rows = Chain.fit(fixed, data.spectra)[1]
    variables = bool(steps) and isinstance(steps[0], Autoscale)
    return rows, is_spectral(data.axis) and rows.shape[1] >= FEWEST_POINTS and not variables


def _require_majority(found: list[Strays], ids: Array, mend: str) -> None:
    half = 2 * sum(strays.rows.sum() for strays in found) >= len(ids)
    for strays in found:
        if strays.rows.any() and (half or strays.doubtful):
            raise UserError(
                f"cannot tell whether {strays.rows.sum()} of the {len(ids)} spectra are good product: "
                f"{strays.reason} ({listing(ids[strays.rows], 30)}). Remove what is not good product, or "
                f"{mend}; if all are good, --keep-all trains on them as they are"
            )
