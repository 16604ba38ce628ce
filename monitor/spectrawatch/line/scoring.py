"""From decoded readings to their verdicts, with as few calls of the model as their order allows."""

from itertools import groupby
from operator import attrgetter

import numpy as np

from spectrawatch.axis import AxisMismatchError, align
from spectrawatch.base.arrays import Array
from spectrawatch.line.settings import LineSettings
from spectrawatch.model import Model, scorer
from spectrawatch.model.signal_faults import CLIPPED, SPIKE
from spectrawatch.model.trajectory import TOO_OLD, UNKNOWN_AGE
from spectrawatch.model.verdict import NO_SAMPLE, Verdict, invalid
from spectrawatch.readings.reading import REASONS as DECODING_REASONS
from spectrawatch.readings.reading import Reading

REASONS = (*DECODING_REASONS, *scorer.REASONS, "no_model", "internal_error")

Scored = tuple[Verdict, bytes | None, str | None]
"""A verdict; the spectrum as float64 on the model's axis, if it got there; the class that had to accept."""

# With no sample in the way, the light may saturate the detector, and there is no batch to have an age.
_MAY_BE_ABSENT = (None, SPIKE, CLIPPED, UNKNOWN_AGE, TOO_OLD)
_labels = attrgetter("axis", "product", "spectrum.size")


def score(
    readings: list[Reading], model: Model | None, settings: LineSettings, product: str | None
) -> list[Scored]:
    """`product` is the line's, for readings that name none."""
    sound = [reading for reading in readings if reading.fault is None]
    scored: list[Scored] = []
    for _, alike in groupby(sound, _labels):
        scored += _score_alike(list(alike), model, settings, product)
    if len(sound) == len(readings):
        return scored
    rest = iter(scored)
    return [(reading.fault, None, None) if reading.fault else next(rest) for reading in readings]


def _score_alike(
    readings: list[Reading], model: Model | None, settings: LineSettings, product: str | None
) -> list[Scored]:
    if model is None:
        return _refuse(readings, "no_model", "the line's model could not be loaded")
    product = (readings[0].product or product) if model.several else None
    if settings.identify and product not in model.bundles:
        product = None
    elif model.several and product is None:
        return _refuse(readings, "unknown_product", "neither the reading nor the line names a product")
    raw = spectra = np.array([reading.spectrum for reading in readings], float)
    try:
        if axis := readings[0].axis:
            with np.errstate(all="ignore"):
                spectra = align(raw, axis, model.axis)
    except AxisMismatchError as error:
        return _refuse(readings, "wrong_axis", str(error))
    verdicts = model.score(spectra, product, [r.elapsed for r in readings] if model.by_age else None)
    if spectra.shape[1] != model.points:
        return [(verdict, None, None) for verdict in verdicts]
    if settings.presence:
        _mark_absent(verdicts, raw, settings)
    # By index, since iterating over an array ends with an exception.
    return [(verdict, spectra[row].tobytes(), product) for row, verdict in enumerate(verdicts)]


def _refuse(readings: list[Reading], reason: str, detail: str) -> list[Scored]:
    return [(invalid(reason, detail), None, None) for _ in readings]


@np.errstate(all="ignore")
def _mark_absent(verdicts: list[Verdict], spectra: Array, settings: LineSettings) -> None:
    """Only a sound spectrum can show an empty belt: a dead lamp must stay a fault."""
    for row, mean in enumerate(spectra.mean(axis=1).tolist()):
        if (
            settings.presence
            and verdicts[row].reason in _MAY_BE_ABSENT
            and not settings.presence.allows(mean)
        ):
            verdicts[row] = invalid(NO_SAMPLE, f"the mean of {mean:.4g} is outside the presence band")
