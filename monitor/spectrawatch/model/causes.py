"""Why spectra were rejected: a known foreign class, a shifted axis, noise, or else the product.

An instrument fault is named only if it accounts for the distance, as the bundle's own graph measures it.
"""

from collections.abc import Callable
from typing import Final, NamedTuple

import numpy as np

from spectrawatch.base.arrays import Array, median
from spectrawatch.base.spline import KNOTS, Spline
from spectrawatch.model.bundle import Bundle
from spectrawatch.model.foreign import looks_like

AXIS_SHIFT: Final = "axis_shift"
NOISE: Final = "noise"
PRODUCT: Final = "product"
BEHIND: Final = "behind"
AHEAD: Final = "ahead"

# Shifts are tried up to this many points, or this share of the axis if that is more.
MOST_SHIFT, MOST_SHIFT_SHARE = 5, 0.01
# Undoing a shift of axis or age must leave a ratio below `NEAR_LIMIT`, and at most this share of itself.
NEAR_LIMIT, SHIFT_REMAINDER = 2.0, 0.5
# Noise accounts for a ratio of up to this many times what the same noise gives on a good spectrum.
NOISE_MARGIN, NOISE_TRIALS = 2.0, 8
AGES_TRIED = 120

Ratios = Callable[[Array], Array]


class Cause(NamedTuple):
    """`name` is `axis_shift`, `noise`, `product`, `behind`, `ahead` or a foreign class."""

    name: str
    words: str = ""
    """The same for a person, with its size."""


def find_cause(bundle: Bundle, spectra: Array, ages: Array) -> Cause:
    """The cause that more than half of these rejected spectra [n, points] share, or else `product`."""
    causes = [_cause(bundle, spectrum, age) for spectrum, age in zip(spectra, ages.tolist(), strict=True)]
    names = [cause.name for cause in causes]
    shared = (
        cause for cause in causes[::-1] if cause.name != PRODUCT and 2 * names.count(cause.name) > len(names)
    )
    return next(shared, Cause(PRODUCT, "is off the path of good batches" if bundle.file.trajectory else ""))


def _cause(bundle: Bundle, spectrum: Array, age: float) -> Cause:
    def ratios(rows: Array) -> Array:
        return _ratios(bundle, rows, age)

    file = bundle.file
    if file.foreign and (name := looks_like(file.foreign, bundle.contributions(spectrum[None], age))):
        return Cause(name, f"looks like: {name}")
    if (
        file.trajectory
        and (fitting := _fitting_age(bundle, spectrum, age, file.trajectory.latest)) is not None
    ):
        name, side = (BEHIND, "behind") if fitting < age else (AHEAD, "ahead of")
        return Cause(
            name, f"is {side} good batches: at age {age:g} it is as they are at about {_rounded(fitting)}"
        )
    if not bundle.signal:
        return Cause(PRODUCT)
    typical, noise = np.array(file.self_test.spectrum), bundle.signal.excess_noise(spectrum)
    if noise and ratios(spectrum[None])[0] <= NOISE_MARGIN * _ratio_with_noise(bundle, typical, noise[1]):
        return Cause(NOISE, f"the noise is about {_rounded(noise[0])} times that of the reference")
    if shift := _shift(ratios, spectrum, typical):
        size = f"{_rounded(abs(shift * float(median(np.diff(file.axis.values)))))} {file.axis.unit}".rstrip()
        return Cause(AXIS_SHIFT, f"the wavelength axis has shifted by about {size}")
    return Cause(PRODUCT)


def _ratios(bundle: Bundle, rows: Array, ages: Array | float | None = None) -> Array:
    found: Array = np.nan_to_num(bundle.distances(rows, ages) / bundle.file.limits.accept, nan=np.inf)
    return found


def _fitting_age(bundle: Bundle, spectrum: Array, age: float, latest: float) -> float | None:
    """The middle of the ages that would bring the spectrum back to the class, if there are any."""
    ages = np.r_[age, np.linspace(0, latest, AGES_TRIED)]
    ratios = _ratios(bundle, np.tile(spectrum, (len(ages), 1)), ages)
    fitting = ages[ratios <= min(max(1, 1.5 * ratios.min()), NEAR_LIMIT, SHIFT_REMAINDER * ratios[0])]
    return float(median(fitting)) if len(fitting) else None


def _rounded(value: float) -> str:
    return np.format_float_positional(value, 2, fractional=False, trim="-")


def _ratio_with_noise(bundle: Bundle, typical: Array, size: Array) -> float:
    noisy = typical + size * np.random.default_rng(0).normal(size=(NOISE_TRIALS, len(typical)))
    return float(_ratios(bundle, noisy).max())


def _shift(ratios: Ratios, spectrum: Array, typical: Array) -> float | None:
    """The shift, in points, whose undoing brings the spectrum back to the class."""
    sizes = np.geomspace(0.05, max(MOST_SHIFT, MOST_SHIFT_SHARE * len(spectrum)), 12)
    shifts = np.r_[-sizes[::-1], 0, sizes]
    for _ in range(4):
        best = int(ratios(_shifted(spectrum, shifts, typical)).argmin())
        shift = float(shifts[best])
        shifts = np.linspace(shifts[max(best - 1, 0)], shifts[min(best + 1, len(shifts) - 1)], 9)
    before, after, opposite = ratios(_shifted(spectrum, np.array([0, shift, -shift]), typical))
    # Interpolation also smooths, which helps a noisy spectrum alike in both directions.
    return shift if after < min(NEAR_LIMIT, SHIFT_REMAINDER * before, SHIFT_REMAINDER**2 * opposite) else None


def _shifted(spectrum: Array, shifts: Array, typical: Array) -> Array:
    """The spectrum read `shifts` points further on. Beyond its ends, it goes on as `typical` does."""
    whole, half, points = np.floor(shifts).astype(int), KNOTS // 2 - 1, np.arange(len(spectrum))
    weights = Spline.between(np.arange(KNOTS), np.r_[0, KNOTS - 1, half + shifts - whole]).weights[2:]
    margin = int(np.abs(whole).max()) + KNOTS
    padded = np.pad(spectrum, margin, "reflect", reflect_type="odd")
    rows = np.empty((len(whole), len(spectrum)))
    for row, shift, start, taps in zip(rows, shifts, margin + whole - half, weights, strict=True):
        row[:] = np.correlate(padded[start : start + len(spectrum) + KNOTS - 1], taps)
        known = (points + shift >= 0) & (points + shift <= points[-1])
        row[~known] = typical[~known] + np.interp(points[~known], points[known], (row - typical)[known])
    return rows
