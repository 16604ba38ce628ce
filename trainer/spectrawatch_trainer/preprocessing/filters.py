"""Moving filters as products with small banded blocks.

That is faster than a convolution in numpy, and onnxruntime has no float64 convolution. The blocks are read
off the step's response to single spikes, so its coefficients and its edge mode need no code here.
"""

from functools import lru_cache

import numpy as np
from chemotools.derivative import SavitzkyGolay
from chemotools.smooth import SavitzkyGolayFilter

from spectrawatch.base.arrays import Array
from spectrawatch_trainer.preprocessing.steps import Step

FILTERS = (SavitzkyGolay, SavitzkyGolayFilter)
SMALLEST_BLOCK = 16


def moving_filter(step: Step, x: Array) -> Array:
    """What the fitted `step` makes of `x`. Traceable."""
    points, window = x.shape[1], step.window_length_
    half, block = window // 2, max(window - 1, SMALLEST_BLOCK)
    if points < 4 * block + 2:
        dense: Array = x @ _response(step, points, 0)
        return dense
    inner = _response(step, 2 * block, half)[:, 2 * half : 2 * half + block]
    count = -(-(points - 2 * half) // block)
    padded = np.pad(x, [(0, 0), (0, (count + 1) * block - points)])
    ahead = padded[:, :-block].reshape(-1, block) @ inner[:block]
    behind = padded[:, block:].reshape(-1, block) @ inner[block:]
    middle = (ahead + behind).reshape(-1, count * block)[:, : points - 2 * half]
    # Only the first and last window of points can reach an edge, by any mode.
    edges = np.concatenate([_response(step, window, 0), _response(step, window, points - window)])
    ends = np.concatenate([x[:, :window], x[:, -window:]], axis=1)
    return np.concatenate([ends @ edges[:, :half], middle, ends @ edges[:, -half:]], axis=1)


@lru_cache(maxsize=12)
def _response(step: Step, spikes: int, first: int) -> Array:
    response: Array = step.transform(np.eye(spikes, step.n_features_in_, first))
    return response
