"""Judged readings in the form in which the history stores them."""

import numpy as np

from spectrawatch.base.arrays import Array
from spectrawatch.journal import blocks
from spectrawatch.line.outcome import Judged
from spectrawatch.lots.rows import OWN_TIME, Row
from spectrawatch.model.trajectory import PROGRESS


def float32_spectra(judged: list[Judged]) -> Array | None:
    """The spectra of those that have one, as they are stored."""
    if not (spectra := [one.spectrum for one in judged if one.spectrum]):
        return None
    with np.errstate(all="ignore"):
        return np.frombuffer(b"".join(spectra)).astype(blocks.FLOAT32).reshape(len(spectra), -1)


def rows_of(judged: list[Judged], spectra: Array | None) -> list[Row]:
    """A row for each reading. `spectra` are their `float32_spectra`."""
    checksums = iter(() if spectra is None else blocks.checksums(spectra))
    rows = []
    for one in judged:
        verdict, reading, shadow = one.verdict, one.reading, one.shadow
        rows.append(
            Row(
                reading.id or "",
                one.time,
                one.arrived,
                verdict.verdict,
                verdict.ratio,
                one.flags if reading.time is None else one.flags | OWN_TIME,
                verdict.lot,
                one.product or reading.product,
                verdict.reason,
                reading.sequence,
                reading.elapsed,
                shadow.verdict if shadow else None,
                shadow.ratio if shadow else None,
                next(checksums) if one.spectrum else None,
                verdict.outputs.get(PROGRESS) if verdict.outputs else None,
                one.blamed,
            )
        )
    return rows
