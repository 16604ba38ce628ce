"""Why spectra were rejected: a known foreign class, a shifted axis, noise, or else the product.

An instrument fault is named only if it accounts for the distance, as the bundle's own graph measures it.
"""

from collections.abc import Callable
from typing import Final, NamedTuple

import numpy as np

from spectrawatch.base.arrays import Array
from spectrawatch.base.spline import KNOTS, Spline
from spectrawatch.model.bundle import Bundle
from spectrawatch.model.foreign import looks_like

AXIS_SHIFT: Final = "axis_shift"
NOISE: Final = "noise"
PRODUCT: Final = "product"

# Shifts are tried up to this many points, or this share of the axis if that is more.
MOST_SHIFT, MOST_SHIFT_SHARE = 5, 0.01
# Undoing a shift must leave a ratio below `NEAR_LIMIT`, and at most this share of the one before.
NEAR_LIMIT, SHIFT_REMAINDER = 2.0, 0.5
# Noise accounts for a ratio of up to this many times what the same noise gives on a good spectrum.
NOISE_MARGIN, NOISE_TRIALS = 3.0, 8

Ratios = Callable[[Array], Array]


class Cause(NamedTuple):
    """`name` is `axis_shift`, `noise`, `product` or a foreign class; `words` says it to a person."""

    name: str
    words: str = ""


def find_cause(bundle: Bundle, spectra: Array) -> Cause:
    """The cause that more than half of these rejected spectra [n, points] share, or else `product`."""
    causes = [_cause(bundle, spectrum) for spectrum in spectra]
    names = [cause.name for cause in causes]
    return next((cause for cause in causes[::-1] if 2 * names.count(cause.name) > len(names)), Cause(PRODUCT))


def _cause(bundle: Bundle, spectrum: Array) -> Cause:
    def ratios(rows: Array) -> Array:
        found: Array = np.nan_to_num(bundle.distances(rows) / bundle.file.limits.accept, nan=np.inf)
        return found

    if bundle.file.foreign and (
        name := looks_like(bundle.file.foreign, bundle.contributions(spectrum[None]))
    ):
        return Cause(name, f"looks like: {name}")
    axis, typical = bundle.file.axis, np.array(bundle.file.self_test.spectrum)
    if not bundle.signal:
        return Cause(PRODUCT)
    if (noise := bundle.signal.excess_noise(spectrum)) and _noise_explains(
        ratios, spectrum, typical, noise[1]
    ):
        return Cause(NOISE, f"the noise is about {_rounded(noise[0])} times that of the reference")
    if shift := _shift(ratios, spectrum, typical):
        size = _rounded(abs(shift * np.median(np.diff(axis.values))))
        return Cause(AXIS_SHIFT, f"the wavelength axis has shifted by about {size} {axis.unit}".rstrip())
    return Cause(PRODUCT)


def _rounded(value: float) -> str:
    return np.format_float_positional(value, 2, fractional=False, trim="-")


def _noise_explains(ratios: Ratios, spectrum: Array, typical: Array, size: Array) -> bool:
    noisy = typical + size * np.random.default_rng(0).normal(size=(NOISE_TRIALS, len(spectrum)))
    return bool(ratios(spectrum[None])[0] <= NOISE_MARGIN * ratios(noisy).max())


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
