"""Leaving out of a reference what is not this product, before any method sees it."""

from dataclasses import dataclass
from itertools import takewhile
from typing import Any

import numpy as np
from chemotools.scale import NormScaler
from chemotools.scatter import StandardNormalVariate

from spectrawatch.base.arrays import Array
from spectrawatch.errors import UserError
from spectrawatch.model import signal_faults
from spectrawatch_trainer.data.copies import first_near_copies
from spectrawatch_trainer.data.dataset import Dataset
from spectrawatch_trainer.data.sampling import FEWEST_POINTS, binned, rows_where, sample_rows
from spectrawatch_trainer.data.text import listing
from spectrawatch_trainer.limits.shapes import (
    SHAPE_POINTS,
    banded_spectra,
    irregular_spectra,
    is_centred,
    unlike_spectra,
)
from spectrawatch_trainer.limits.strays import (
    MOST_SAMPLED,
    Strays,
    clipped_spectra,
    noisy_spectra,
    spiked_spectra,
    unlike_variables,
)
from spectrawatch_trainer.methods.base import OneClassModel, is_spectral
from spectrawatch_trainer.preprocessing.chain import Chain
from spectrawatch_trainer.preprocessing.steps import Autoscale, Step, make_steps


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


def screen(
    data: Dataset, estimator: OneClassModel[Any], keep_all: bool = False, drop_doubtful: bool = False
) -> Screening:
    """Judge valid rows against each other, after those of the user's steps that learn nothing.

    With `keep_all` only copies are left out. Raises `UserError`, naming the rows, where the data cannot
    tell which of them are the product; with `drop_doubtful` the majority is the product.
    """
    kept, left_out = np.ones(len(data), bool), []

    def leave_out(*found: Strays) -> None:
        numbers = np.flatnonzero(kept)
        for strays in found:
            if len(own := numbers[strays.rows]):
                kept[own] = False
                left_out.append(LeftOut(own, data.take(own), strays.reason))

    def decide(found: list[Strays], mend: str = "model each product by itself (--each-class)") -> None:
        _require_majority(found, data.ids[kept], mend, drop_doubtful)
        leave_out(*found)

    rows, spectral = as_seen(data, estimator)
    shaped = not is_centred(data.spectra[sample_rows(len(data), MOST_SAMPLED)])
    if spectral and not keep_all:
        decide([spiked_spectra(rows)], "remove the spikes with --preprocess despike")
        broad, unscaled = binned(rows, SHAPE_POINTS), _unscaled(data, estimator)
        unscaled = broad if unscaled is None else binned(unscaled, SHAPE_POINTS)
        if shaped:
            decide(unlike_spectra(broad[kept], unscaled[kept]))
        if rows.shape[1] >= signal_faults.FEWEST_POINTS:
            leave_out(clipped_spectra(rows_where(rows, kept)))
            leave_out(noisy_spectra(rows_where(rows, kept)))
    elif not keep_all:
        decide(unlike_variables(rows))
    # The published methods count every row.
    if estimator.limits != "training":
        repeats = first_near_copies(rows_where(rows, kept)) != np.arange(kept.sum())
        leave_out(Strays(repeats, "they repeat another row"))
    # Copies would pass for a majority that hardly varies.
    if spectral and not keep_all:
        decide([irregular_spectra(broad[kept])])
        if shaped:
            decide([banded_spectra(broad[kept])])
    return Screening(kept, left_out)


def as_seen(data: Dataset, estimator: OneClassModel[Any]) -> tuple[Array, bool]:
    """The rows without what the user has cut or corrected away, and whether they are spectra."""
    steps = make_steps(estimator.preprocess or "none", data.axis)
    rows = Chain.fit(_fixed(steps), data.spectra)[1]
    variables = bool(steps) and isinstance(steps[0], Autoscale)
    return rows, is_spectral(data.axis) and rows.shape[1] >= FEWEST_POINTS and not variables


def _unscaled(data: Dataset, estimator: OneClassModel[Any]) -> Array | None:
    """The rows as seen, but for the steps that scale each by itself; None if there is no such step."""
    fixed = _fixed(make_steps(estimator.preprocess or "none", data.axis))
    others = [step for step in fixed if not isinstance(step, StandardNormalVariate | NormScaler)]
    return Chain.fit(others, data.spectra)[1] if len(others) < len(fixed) else None


def _fixed(steps: list[Step]) -> list[Step]:
    return list(takewhile(lambda step: not Chain([step]).learns, steps))


def _require_majority(found: list[Strays], ids: Array, mend: str, drop_doubtful: bool) -> None:
    half = 2 * sum(strays.rows.sum() for strays in found) >= len(ids)
    for strays in found:
        if strays.rows.any() and (half or (strays.doubtful and not drop_doubtful)):
            raise UserError(
                f"cannot tell whether {strays.rows.sum()} of the {len(ids)} spectra are good product: "
                f"{strays.reason} ({listing(ids[strays.rows], 30)}). Remove what is not good product"
                f"{'' if half else ' (`train --drop-outliers` leaves these out)'}, or "
                f"{mend}; if all are good, --keep-all trains on them as they are"
            )
