"""Detection limits: the smallest size of a made-up fault at which a model rejects good spectra."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from scipy.fft import dct, idct

from spectrawatch.axis import Axis
from spectrawatch.base.arrays import Array
from spectrawatch.model.limit_file import Detection
from spectrawatch_trainer.data.sampling import evenly
from spectrawatch_trainer.data.values import rounded
from spectrawatch_trainer.learners.pca import MOST_AUTOMATIC, fit_pca

Distance: TypeAlias = Callable[[Array], Array]
"""A model's distance [n] for spectra [n, points]."""

CAUGHT = 0.95
PROBES = 100
# In multiples of the signal: a fault that passes at this size is reported as not detected.
LARGEST_FAULT = 20
# The search covers this ratio of sizes, and ends when the limit is known within the second.
SEARCHED, PRECISION = 1e9, 1.05
# A made-up band is a Gaussian whose standard deviation is this share of the axis, and at least half a point.
BAND_WIDTH, NARROWEST = 0.02, 0.5
BAND_PLACES, MOST_VARIABLES = 12, 50
# Held-out distances come from fits to fewer rows, so the full noise would understate the limits.
NOISE_SHARE = 0.8


@dataclass(frozen=True)
class Fault:
    """`spectra(size)` gives `count` good spectra with the fault, at sizes up to `largest`."""

    spectra: Callable[[float], Array]
    count: int
    largest: float

    @classmethod
    def added(cls, good: Array, shape: Array | float, largest: float) -> "Fault":
        """`shape` times the size, added to the `good` spectra [n, points]."""
        return cls(lambda size: good + size * shape, len(good), largest)


def signal(spectra: Array, axis: Axis) -> float:
    """The size of the spectra's features: the spread of their mean along the axis. Variables have none."""
    return 1.0 if axis.names else float(spectra.mean(axis=0).std() or spectra.std())


def band_points(axis: Axis) -> list[int]:
    """Where made-up bands are put: evenly along a spectrum, or on each named variable."""
    if axis.names or len(axis) <= BAND_PLACES:
        return [int(point) for point in evenly(len(axis), MOST_VARIABLES)]
    return [int((i + 0.5) * len(axis) / BAND_PLACES) for i in range(BAND_PLACES)]


def band(good: Array, axis: Axis, point: int) -> Fault:
    """A new band at this point, whose size is its height. For a named variable, a step up."""
    offsets = np.arange(len(axis)) - point
    if axis.names:
        # Each variable has its own unit, so its own values set the largest step.
        shape, scale = 1.0 * (offsets == 0), float(np.abs(good[:, point]).max()) or 1.0
    else:
        shape = np.exp(-0.5 * (offsets / max(BAND_WIDTH * len(axis), NARROWEST)) ** 2)
        scale = signal(good, axis)
    return Fault.added(good, shape, LARGEST_FAULT * scale)


def smallest_size(detected: Callable[[float, Array], Array], cases: int, largest: float) -> float | None:
    """The least size at which `CAUGHT` of such cases are detected, or None if `largest` is not enough.

    `detected(size, numbers)` judges the cases with those numbers.
    """
    # The rank at which a further case, and not only these, is detected with that chance.
    allowed = max(math.floor((1 - CAUGHT) * (cases + 1) + 1e-9) - 1, 0)
    low, high, found, undecided = largest / SEARCHED, largest * PRECISION**2, None, np.arange(cases)
    while high > low * PRECISION and low < largest:
        size = min(math.sqrt(low * high), largest)
        missed = undecided[~detected(size, undecided)]
        if len(missed) <= allowed:
            high = found = size
        else:
            # Once most cases are detected, the fault and not chance is the cause, and a larger one is too.
            low, undecided = size, missed if 2 * len(missed) < cases else undecided
    return found


def detection_limit(distance: Distance, accept: float, fault: Fault) -> float | None:
    """The smallest size of `fault` that puts `CAUGHT` of its spectra beyond the limit `accept`."""

    def rejected(size: float, rows: Array) -> Array:
        with np.errstate(all="ignore"):
            return ~(distance(fault.spectra(size)[rows]) <= accept)

    return smallest_size(rejected, fault.count, fault.largest)


def band_detection(distance: Distance, accept: float, good: Array, axis: Axis) -> Detection:
    """The detection limit of a new band along the axis: the one measure of how blunt a model is."""
    points = band_points(axis)
    bands = [band(good, axis, point) for point in points]
    limits = [detection_limit(distance, accept, fault) for fault in bands]
    return Detection(
        signal=rounded(signal(good, axis), 4),
        points=points,
        limits=[limit and rounded(limit, 4) for limit in limits],
        largest=[rounded(fault.largest, 4) for fault in bands],
    )


def probes(fitted: Array, distance: Distance, held_out: Array) -> Array:
    """Spectra that lie as far from a model as new good ones do, made from those that it was `fitted` on.

    A model fits the noise of its own spectra too. So these get fresh noise, of the size and smoothness of
    their residuals, until their median distance nears that of the `held_out` distances.
    """
    rows = fitted[evenly(len(fitted), PROBES)]
    pca = fit_pca(rows, min(MOST_AUTOMATIC, len(rows) // 4, rows.shape[1] // 2))
    spectra = rows[np.arange(PROBES) % len(rows)]
    noise = fresh_noise(pca.project(spectra)[1], np.random.default_rng(0))
    low, high = 0.0, 4.0
    for _ in range(6):
        middle = (low + high) / 2
        with np.errstate(all="ignore"):
            near = np.median(distance(spectra + middle * noise)) < np.median(held_out)
        low, high = (middle, high) if near else (low, middle)
    result: Array = spectra + NOISE_SHARE * low * noise
    return result


def fresh_noise(residuals: Array, rng: np.random.Generator) -> Array:
    """New rows with the size at each point, and the power at each frequency, that `residuals` have."""
    size = np.sqrt((residuals**2).mean(axis=0))
    cosines = dct(residuals / np.where(size > 0, size, 1)) * rng.choice([-1, 1], residuals.shape)
    noise: Array = idct(cosines) * size
    return noise
