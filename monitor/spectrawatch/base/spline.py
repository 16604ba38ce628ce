"""Cubic spline interpolation as a few fixed weights for each point, so that applying it is cheap."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from spectrawatch.base.arrays import Array

# A knot's influence on a spline falls nearly fourfold with each step, so the nearest few are enough.
KNOTS = 8
# Beside a gap or two nearly equal knots, a spline overshoots. There the interpolation is linear.
MOST_GAIN, MOST_UNEVEN = 2.5, 1000
# Values handled at once, which bounds the temporary arrays.
BLOCK = 8192


class Spline(NamedTuple):
    """Each result is the product of one row of `weights` and the values from `starts` on."""

    starts: Array
    weights: Array

    @classmethod
    def between(cls, knots: Array, points: Array) -> "Spline":
        """From values at two or more rising `knots` to values at `points`."""
        left = np.clip(np.searchsorted(knots, points) - 1, 0, len(knots) - 2)
        # Values beyond the range that is asked for may be missing or wild, so they are not used.
        first, stop = left.min(), left.max() + 2
        width = min(KNOTS, stop - first)
        starts = np.clip(left + 1 - width // 2, first, stop - width)
        blocks = (slice(i, i + BLOCK) for i in range(0, len(points), BLOCK))
        windows = sliding_window_view(knots, width)
        weights = [_weights(windows[starts[b]], points[b], left[b] - starts[b]) for b in blocks]
        return cls(starts, np.concatenate(weights))

    def __call__(self, values: Array) -> Array:
        """Interpolate each row of `values` [n, knots]."""
        windows = sliding_window_view(values, self.weights.shape[1], axis=1)
        result, rows = np.empty((len(values), len(self.starts))), BLOCK // len(self.starts) + 1
        for row in range(0, len(values), rows):
            near = windows[row : row + rows, self.starts]
            result[row : row + rows] = np.einsum("npk,pk->np", near, self.weights)
        return result


def _weights(knots: Array, points: Array, left: Array) -> Array:
    """For each point, of the not-a-knot spline through its own row of `knots`; it follows knot `left`."""
    rows, steps = np.arange(len(points)), np.diff(knots)
    share = (points - knots[rows, left]) / steps[rows, left]
    weights = np.zeros(knots.shape)
    weights[rows, left], weights[rows, left + 1] = 1 - share, share
    even = rows[steps.max(axis=1) < MOST_UNEVEN * steps.min(axis=1)]
    scaled = (knots[even] - points[even, None]) / steps[even].mean(axis=1, keepdims=True)
    cubic = np.linalg.solve(_basis(scaled, scaled), _basis(np.zeros((len(even), 1)), scaled))[:, :, 0]
    steady = np.abs(cubic).sum(axis=1) <= MOST_GAIN
    weights[even[steady]] = cubic[steady]
    return weights


def _basis(x: Array, knots: Array) -> Array:
    """The truncated power basis [rows, functions, len(x)] of the splines on each row of `knots`."""
    powers = np.stack([np.ones_like(x), x, x * x, x * x * x][: knots.shape[1]], axis=1)
    beyond = np.maximum(x[:, None, :] - knots[:, 2:-2, None], 0)
    return np.concatenate([powers, beyond * beyond * beyond], axis=1)
