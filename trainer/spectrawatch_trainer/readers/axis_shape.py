"""Evidence from shape: how much a run of numbers looks like the axis of a spectrum."""

import numpy as np

from spectrawatch.base.arrays import Array

# A run of numbers this long does not rise steadily by chance.
LONG = 12


def counts(values: Array) -> bool:
    """Whether these are 0, 1, 2, ... or 1, 2, 3, ..."""
    return len(values) > 0 and values[0] in (0, 1) and bool((np.diff(values) == 1).all())


def monotonic(values: Array) -> bool:
    """Whether these only rise or only fall."""
    return bool(((steps := np.diff(values)) > 0).all() or (steps < 0).all())


def varies(values: Array) -> bool:
    """Whether two of the finite values differ."""
    return bool(np.fmin.reduce(values, initial=np.inf) < np.fmax.reduce(values, initial=-np.inf))


def steady(values: Array, factor: float = 3.4) -> bool:
    """Whether these go one way, each step within `factor` of the last, bar a few joins of detectors."""
    steps = np.diff(values[np.isfinite(values)])
    if len(steps) < 2 or max((steps > 0).sum(), (steps < 0).sum()) < 0.95 * len(steps):
        return False
    with np.errstate(all="ignore"):
        change = steps[1:] / steps[:-1]
    even = (change > 1 / factor) & (change < factor)
    return bool(even.mean() >= 0.8 and abs(steps[0]) / 10 <= max(abs(steps[1]), np.median(abs(steps[1:]))))


def regular(values: Array) -> bool:
    """Whether these are too steady for chance: many of them, or a few with nearly equal steps."""
    return steady(values) if len(values) >= LONG else steady(values, 1.15)


def starts_like_clock(values: Array) -> bool:
    """Whether these start at zero, or soon after it."""
    return bool(0 <= values[0] <= 3 * abs(values[1] - values[0]))


def axis_weight(values: Array) -> int:
    """From 0, for a counter or no order at all, to 5 for what can hardly be anything but an axis."""
    if counts(values) or not steady(values):
        return 0
    if len(values) < LONG or starts_like_clock(values):
        return 2
    # Wavelengths and wavenumbers lie in a known range, but so do sample numbers, which rise in ones.
    if not (values.mean() >= 150 and values.max() < 1e5 and steady(values, 1.6)):
        return 3
    return 4 if (abs(np.diff(values)) == 1).all() else 5


def strays(values: Array) -> Array:
    """A few numbers at either end of an axis that do not continue it, such as a year or a count of points."""
    found = np.zeros(len(values), dtype=bool)
    steps = np.diff(values)
    # A matrix with numbers along both edges often has a zero in its corner.
    if len(steps) > 2 and values[0] == 0:
        found[0] = abs(steps[0]) > 1.5 * abs(steps[1]) and steady(values[1:], 1.5)
    if len(steps) < LONG or not (usual := np.median(steps)):
        return found
    breaks = np.flatnonzero((steps / usual <= 0) | (steps / usual > 10)) + 1
    few = min(len(values) // 8, 5)
    first = breaks[breaks <= few].max(initial=0)
    stop = breaks[breaks >= len(values) - few].min(initial=len(values))
    if len(breaks) and steady(run := values[first:stop]):
        reach = 3 * np.abs(np.diff(run[[0, 1, -2, -1]]))[::2].max()
        for end in (slice(first), slice(stop, None)):
            beyond = np.maximum(run.min() - values[end], values[end] - run.max())
            found[end] |= not 0 < beyond.min(initial=np.inf) <= reach
    return found


def sweeps(values: Array) -> list[Array]:
    """The places of the finite values, cut wherever the axis starts again, as in a long table."""
    places = np.flatnonzero(np.isfinite(values))
    x = values[places]
    if len(x) < 6:
        return [places]
    restarts = (np.abs(np.diff(x)) > 0.8 * np.ptp(x)) & (np.abs(x[1:] - x[0]) < 0.1 * np.ptp(x))
    parts = np.split(places, np.flatnonzero(restarts) + 1)
    return parts if len(parts) > 1 and all(steady(values[part]) for part in parts[:2]) else [places]
