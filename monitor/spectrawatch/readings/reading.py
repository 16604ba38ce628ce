"""One spectrum with its labels, whatever the format that it came in."""

from typing import Literal

import msgspec
import numpy as np

from spectrawatch.axis import Axis
from spectrawatch.base.arrays import Array
from spectrawatch.model.verdict import NO_SAMPLE, Verdict

REASONS = (
    "oversize",
    "malformed",
    "no_spectrum",
    "not_numeric",
    "bad_field",
    "wrong_axis",
    "source_error",
    "no_birth",
    NO_SAMPLE,
)
Interruption = Literal["in_lot", "before_lot"]


class Reading(msgspec.Struct, gc=False):
    """One spectrum with its labels; or, when `fault` is set, what could be read of them."""

    spectrum: Array = np.empty(0)
    id: str | None = None
    axis: Axis | None = None
    timestamp: str | None = None
    time: float | None = None
    product: str | None = None
    lot: str | None = None
    sequence: int | None = None
    fault: Verdict | None = None
    elapsed: float | None = None
    """The age of the batch; NaN if the reading gave one that is not a number."""
    odd_timestamp: bool = False
    """Whether it had a timestamp that could not be used."""
    topic: str | None = None
    """Where it arrived, if the line's topic has a wildcard."""
    missing: int = 0
    """How many messages its protocol shows to be lost just before it. A `sequence` is more exact."""
    interrupted: Interruption | None = None
    """Whether its sender has died or been born since the reading before, so that losses cannot be counted."""
