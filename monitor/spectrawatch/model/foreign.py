"""Recognising a foreign class that the trainer was shown, by the direction in which it leaves the class."""

from collections.abc import Sequence

import msgspec
import numpy as np

from spectrawatch.base.arrays import Array

SIGNATURE_POINTS = 128
# No cosine below this is a match, however varied the class or weak the fault.
LEAST_LIKENESS = 0.85


class ForeignClass(msgspec.Struct, frozen=True):
    """A few `signatures` as int8 values end to end, and the least cosine with one that is a match.

    `size` is the usual sum of the class's contributions.
    """

    name: str
    least_likeness: float
    size: float
    signatures: bytes


def looks_like(classes: Sequence[ForeignClass], contributions: Array) -> str | None:
    """The class nearest to one spectrum's `contributions` [1, points], if it is near enough."""
    (own,) = signatures(contributions)
    size, matches = float(np.abs(contributions).sum()), []
    for known in classes:
        examples = np.frombuffer(known.signatures, np.int8).reshape(-1, len(own))
        likeness = float((_unit_rows(examples.astype(float)) @ own).max())
        # In a weaker fault than the examples, good product's own variation has a larger share.
        least = 1 - (1 - known.least_likeness) * max(known.size / max(size, 1e-300), 1)
        matches.append((likeness, likeness >= max(least, LEAST_LIKENESS), known.name))
    _, enough, name = max(matches)
    return name if enough else None


def signatures(contributions: Array) -> Array:
    """The direction in which each spectrum leaves the class, whatever the distance: [n, few] of length 1."""
    deviations = np.nan_to_num(np.sign(contributions) * np.sqrt(np.abs(contributions), dtype=float))
    starts = np.linspace(0, deviations.shape[1], min(deviations.shape[1], SIGNATURE_POINTS), endpoint=False)
    return _unit_rows(np.add.reduceat(deviations, starts.astype(int), axis=1))


def _unit_rows(rows: Array) -> Array:
    scaled: Array = rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-300)
    return scaled
