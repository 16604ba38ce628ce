"""The built-in frozen convolution that turns a spectrum into a few features."""

from dataclasses import dataclass

import numpy as np

from spectrawatch.base.arrays import Array

FILTERS, WIDTH, STRIDE, SEGMENTS = 4, 9, 2, 32
# Points between the starts of two windows. A window is two blocks, and holds BLOCK / STRIDE places.
BLOCK = 8


def pool(maps: Array) -> Array:
    """[n, places, channels] to [n, features]: the mean in each segment, since where a band lies matters."""
    _, places, channels = maps.shape
    segments = min(SEGMENTS, places)
    members = np.arange(places) * segments // places == np.arange(segments)[:, None]
    pooled: Array = (members / members.sum(axis=1, keepdims=True)) @ maps
    return pooled.reshape(-1, segments * channels)


@dataclass(frozen=True)
class Convolution:
    """`filters` [FILTERS, WIDTH] slide over the spectrum minus `mean`; then ReLU and `pool`."""

    mean: Array
    filters: Array

    @classmethod
    def fit(cls, rows: Array, rng: np.random.Generator) -> "Convolution":
        """Random filters; only the mean is learnt from `rows`."""
        return cls(rows.mean(axis=0), rng.normal(0, WIDTH**-0.5, (FILTERS, WIDTH)))

    def __call__(self, rows: Array) -> Array:
        """As a product with a banded block, since onnxruntime has no float64 convolution. Traceable."""
        points = rows.shape[1]
        count = -(-points // BLOCK)
        band = np.zeros((2 * BLOCK, BLOCK // STRIDE, FILTERS))
        for place, start in enumerate(range(0, BLOCK, STRIDE)):
            band[start : start + WIDTH, place] = self.filters.T
        padded = np.pad(rows - self.mean, [(0, 0), (WIDTH // 2, (count + 1) * BLOCK - points - WIDTH // 2)])
        blocks = padded.reshape(-1, count + 1, BLOCK)
        windows = np.concatenate([blocks[:, :-1], blocks[:, 1:]], axis=2).reshape(-1, 2 * BLOCK)
        maps = np.maximum(windows @ band.reshape(2 * BLOCK, -1), 0)
        return pool(maps.reshape(-1, count * BLOCK // STRIDE, FILTERS))
