"""Faults of the detector that show in one raw spectrum: a spike, clipping and noise."""

from collections.abc import Callable
from typing import Annotated

import msgspec
import numpy as np

from spectrawatch.axis import Axis
from spectrawatch.base.arrays import Array, quantile
from spectrawatch.model.verdict import Verdict, invalid

# A spike bends the spectrum this many times more sharply than the reference does at that point.
SPIKE_FACTOR = 4.0
# Without its one or two points, no more than this share of the bend is left within `REACH` points.
# A real band, however sharp, is wider, and noise is not confined to two points.
SPIKE_REMAINDER, REACH = 0.25, 8
# Removing a spike must leave at most this share of the distance. Otherwise the product is at fault.
DISTANCE_REMAINDER = 0.8
# Interpolation overshoots a clipped top, and leaves rounding errors in it. Both are shares of the range.
NEAR_TOP, EQUAL = 0.05, 1e-9
# A smooth top that rounding has levelled is this many times as wide within a few steps of the last digit.
ROUNDED_WIDENING, ROUNDED_STEPS = 1.5, 4.5
SEGMENTS = 8
SPIKE_SHAPES = ((0,), (-1, 0), (0, 1))
# Fewer points are separate bands, whose neighbours say nothing of each other.
FEWEST_POINTS = 32
SPIKE, CLIPPED = "spike", "clipped"

Positive = Annotated[float, msgspec.Meta(gt=0)]


class Signal(msgspec.Struct, frozen=True):
    """What the reference's raw spectra are like, at the points that the model uses."""

    ranges: list[tuple[int, int]]
    """The points that the model uses, each range as a start and a stop."""
    bends: list[Positive]
    """A bound on the second difference at each inner point; empty if the model removes spikes itself."""
    plateau: int
    """A level top of this many points is clipped."""
    noise: list[Positive]
    """The usual noise in each segment of the axis."""
    most_noise: Positive
    """How many times the usual noise a good spectrum may have."""

    def fits(self, points: int) -> bool:
        """Whether its parts agree with each other, and with an axis of this length."""
        used = sum(stop - start for start, stop in self.ranges)
        inside = all(0 <= start < stop <= points for start, stop in self.ranges)
        sizes = len(self.noise) == SEGMENTS and len(self.bends) in (0, used - 2)
        return inside and sizes and used >= FEWEST_POINTS


class SignalCheck:
    """Applies one bundle's `Signal`."""

    def __init__(self, signal: Signal, axis: Axis) -> None:
        self._signal, self._axis, self._bends = signal, axis, np.array(signal.bends)
        self._points = np.concatenate([np.arange(start, stop) for start, stop in signal.ranges])

    def fault(self, spectrum: Array, ratio: float, ratios: Callable[[Array], Array]) -> Verdict | None:
        """The `invalid` verdict of a finite spectrum that is clipped or is rejected for a spike.

        `ratio` is its distance over the limit, and `ratios` gives the same for changed copies [n, points].
        """
        used = spectrum if len(spectrum) == len(self._points) else spectrum[self._points]
        if (points := plateau(used)) >= self._signal.plateau and not _is_rounded_top(used):
            return invalid(CLIPPED, f"{points} points lie level at the top, {used.max():.4g}: saturated")
        if ratio <= 1 or not len(self._bends) or (place := find_spike(used, self._bends)) is None:
            return None
        # The spike's second point, if it has one, lies to either side.
        repaired = np.array([_bridged(spectrum, self._points[place] + np.array(at)) for at in SPIKE_SHAPES])
        if ratios(repaired).min() > max(DISTANCE_REMAINDER * ratio, 1):
            return None
        point = int(self._points[place])
        return invalid(SPIKE, f"a spike of one or two points at {self._axis.span(point, point)}")

    def excess_noise(self, spectrum: Array) -> tuple[float, Array] | None:
        """If it is noisier than good spectra are: by what factor, and the added noise at each point."""
        levels = noise_levels(spectrum[None, self._points])
        (factor,) = noisiness(levels, np.array(self._signal.noise))
        if not factor > self._signal.most_noise:
            return None
        extra = np.sqrt(np.maximum(levels[0] ** 2 - np.square(self._signal.noise), 0))
        middles = [part[len(part) // 2] for part in np.array_split(self._points, SEGMENTS)]
        return factor, np.interp(np.arange(len(spectrum)), middles, extra)


def bends(spectra: Array) -> Array:
    """The size of the second differences along the last axis."""
    size: Array = np.abs(spectra[..., 2:] + spectra[..., :-2] - 2 * spectra[..., 1:-1])
    return size


def find_spike(spectrum: Array, usual: Array) -> int | None:
    """The point of the worst spike, if there is one. `usual` bounds the reference's `bends`."""
    sizes = bends(spectrum)
    excess = sizes / usual
    worst = int(excess.argmax())
    if excess[worst] < SPIKE_FACTOR:
        return None
    start = max(worst - REACH, 0)
    near, bound = spectrum[start : worst + REACH + 3], usual[start : worst + REACH + 1]
    # The bound may be lower beside the spike than at it.
    centre = max(worst - start - 1, 0)
    centre += int(bends(near)[centre : worst - start + 2].argmax()) + 1
    allowed = np.maximum(bound, SPIKE_REMAINDER * bends(near)[centre - 1])
    confined = any((bends(_bridged(near, centre + np.array(at))) <= allowed).all() for at in SPIKE_SHAPES)
    return start + centre if confined else None


def _bridged(spectrum: Array, gap: Array) -> Array:
    """With a straight line in the place of the points in `gap`."""
    others = np.delete(np.arange(len(spectrum)), gap)
    bridged: Array = np.interp(np.arange(len(spectrum)), others, spectrum[others])
    return bridged


def plateau(spectrum: Array) -> int:
    """How many points share the maximum, or follow each other at one level just below it."""
    high = spectrum.max()
    span = high - spectrum.min()
    top = np.flatnonzero(spectrum >= high - NEAR_TOP * span)
    values = spectrum[top]
    level = np.abs(values[1:] - values[:-1]) <= EQUAL * span
    if not level.any():
        return int(np.count_nonzero(values == high))
    ends = np.flatnonzero(np.r_[True, ~level | (np.diff(top) > 1), True])
    return int(max(np.count_nonzero(values == high), np.diff(ends).max()))


def _is_rounded_top(spectrum: Array) -> bool:
    """Whether few digits explain its level top, as on a band that is broader than any of the reference."""
    values, counts = np.unique(spectrum, return_counts=True)
    span, steps = values[-1] - values[0], np.diff(values)
    level = values[np.where(values >= values[-1] - NEAR_TOP * span, counts, 0).argmax()]
    digit, distances = steps[steps > EQUAL * span].min(initial=span), np.abs(spectrum - level)
    near, equal = (np.count_nonzero(distances <= most) for most in (ROUNDED_STEPS * digit, EQUAL * span))
    return bool(near >= ROUNDED_WIDENING * equal)


def level_tops(spectra: Array) -> list[int]:
    """The rows whose maximum is followed by an equal value: a quick first test for clipping."""
    last, value = spectra.shape[1] - 1, spectra.item
    tops = enumerate(spectra.argmax(axis=1).tolist())
    return [row for row, top in tops if top < last and value(row, top) == value(row, top + 1)]


def noise_levels(spectra: Array) -> Array:
    """The standard deviation of white noise [n, SEGMENTS] that would explain each segment's roughness."""
    # Fourth differences leave little of the bands, and multiply white noise by the root of 70.
    parts = np.array_split(np.abs(np.diff(spectra, 4, axis=1)), SEGMENTS, axis=1)
    levels: Array = np.stack([part.mean(axis=1) for part in parts], axis=1) * np.sqrt(np.pi / 2 / 70)
    return levels


def noisiness(levels: Array, usual: Array) -> Array:
    """How many times the `usual` noise most of the axis has, for each row of `noise_levels`."""
    factor: Array = quantile(levels / usual, 0.3, axis=1)
    return factor
