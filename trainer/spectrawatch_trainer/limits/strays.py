"""Rows that are not the product which most rows are: an empty belt, a spike, a stopped plant.

Every test uses medians, so it works while such rows are fewer than half.
"""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import binary_dilation
from scipy.spatial.distance import cdist

from spectrawatch.base.arrays import Array
from spectrawatch.model.signal_faults import level_tops, plateau
from spectrawatch_trainer.data.sampling import binned, sample_rows
from spectrawatch_trainer.limits.causes import clipped_from, noise_factors
from spectrawatch_trainer.limits.outliers import most_outliers

MOST_SAMPLED, SHAPE_POINTS, ROWS_IN_CACHE = 500, 64, 16
# Distances between shapes of length 1. The first is a correlation of 0.9, the second one of 0.7.
# Kinds of one good tablet were found 0.33 apart.
OTHER_KIND, OTHER_MATERIAL = 0.45, 0.77
INTENSITY_FACTOR = 4
# A stray row is also this many times as far out as the median of the majority.
APART = 9
# In multiples of what three quarters of the rows stay under at that point.
SPIKE_HEIGHT = 15
# A band, however narrow, has flanks that rise by more than this share of its height.
FLANK = 0.04
# In multiples of the majority's noise, and how many such spectra each is compared with.
NOISE_FACTOR, MOST_COMPARED = 5, 50
# For variables: in robust standard deviations, and in multiples of the range of the middle 80%.
FAR_VALUE, WILD_VALUE = 10, 30


@dataclass(frozen=True)
class Strays:
    """`rows` is a mask. If they are `doubtful`, the data cannot tell whether to keep them."""

    rows: Array
    reason: str
    doubtful: bool = False


def unlike_spectra(spectra: Array) -> list[Strays]:
    """The spectra whose shape or intensity is far from that of the majority, baselines aside."""
    rows = binned(spectra, SHAPE_POINTS)
    baseline = np.linalg.qr(np.vander(np.linspace(-1, 1, rows.shape[1]), 2))[0]
    bands = rows - rows @ baseline @ baseline.T
    size = np.maximum(np.linalg.norm(bands, axis=1), 1e-12 * abs(rows).max() + 1e-300)
    shapes = bands / size[:, None]
    core = _majority(np.column_stack([shapes, np.log(size) / 4]))
    unlike = np.linalg.norm(shapes - np.median(shapes[core], axis=0), axis=1)
    intensity = np.log(size / np.median(size[core]))
    usual = APART * np.median(unlike[core])
    other = unlike > max(OTHER_MATERIAL, usual)
    off_scale = abs(intensity) > max(np.log(INTENSITY_FACTOR), APART * np.median(abs(intensity[core])))
    weak, strong = off_scale & (intensity < 0), off_scale & (intensity > 0)
    other &= ~off_scale
    between = (unlike > max(OTHER_KIND, usual)) & ~other & ~off_scale
    few = most_outliers(len(rows))
    found = [
        Strays(weak, f"their bands are under 1/{INTENSITY_FACTOR} as strong, as from an empty belt"),
        # Many strong spectra may be the product, and the majority an empty belt.
        Strays(strong, f"their bands are over {INTENSITY_FACTOR} times as strong", strong.sum() > few),
        Strays(other, "their shape is that of another material"),
    ]
    # A separate group of this sort may be good product. Beside gaps in the stream, they are its edges.
    if between.sum() > few and np.median(unlike[between]) > 1.5 * np.max(unlike[unlike <= usual]):
        found.append(Strays(between, "they form a group of a clearly different shape", doubtful=True))
    elif between.any() and (weak | other).any():
        found.append(
            Strays(between, "their shape lies between the product's and that of the others left out")
        )
    return found


def spiked_spectra(spectra: Array) -> Strays:
    """The spectra in which one or two points leave their neighbours by far more than is usual there."""
    sample = spectra[sample_rows(len(spectra), MOST_SAMPLED)]
    median = np.median(sample, axis=0)
    usual = np.quantile(_bends(sample - median)[0], 0.75, axis=0)
    usual = np.maximum(usual, max(np.median(usual), 1e-4 * np.ptp(spectra[0])))
    # No spike is higher than its bend, which spares nearly all rows the full test.
    parts = (spectra[start : start + ROWS_IN_CACHE] for start in range(0, len(spectra), ROWS_IN_CACHE))
    found = np.concatenate([(_bends(part - median)[0] > SPIKE_HEIGHT * usual).any(axis=1) for part in parts])
    spikes = _spikes(spectra[found] - median, usual)
    # What many spectra show at one point is a narrow band of the product.
    spikes[:, spikes.sum(axis=0) > max(most_outliers(len(spectra)), 3)] = False
    found[found] = spikes.any(axis=1)
    return Strays(found, "they have a spike")


def _bends(rows: Array) -> tuple[Array, Array, Array]:
    """How far each point lies from the mean of two neighbours, and those neighbours."""
    left, right = (rows.take(_beside(rows.shape[1], step), axis=1) for step in (-2, 2))
    return abs(rows - (left + right) / 2), left, right


def _spikes(rows: Array, usual: Array) -> Array:
    """The mask of the points that are spikes, given the `usual` bend at each."""
    bend, left, right = _bends(rows)
    noise = np.maximum(np.quantile(bend / usual, 0.75, axis=1), 1)
    height = abs(rows - np.clip(rows, np.minimum(left, right), np.maximum(left, right)))
    spikes: Array = height > SPIKE_HEIGHT * usual * noise[:, None]
    row, point = np.nonzero(spikes)
    outer = sum(rows[row, _beside(rows.shape[1], step)[point]] for step in (-4, 4))
    flanks = abs(left[row, point] + right[row, point] - outer) / 2
    spikes[row, point] = flanks < FLANK * height[row, point] + 3 * usual[point] * noise[row]
    # Among narrow bands that differ as much from the usual ones, one more is no spike.
    spikes &= height > 2 * np.where(binary_dilation(spikes, np.ones((1, 5))), 0, height).max(axis=1)[:, None]
    return spikes


def clipped_spectra(spectra: Array) -> Strays:
    """The spectra that the monitor would call clipped."""
    clipped = np.zeros(len(spectra), bool)
    if level := level_tops(spectra):
        fewest = clipped_from(spectra[sample_rows(len(spectra), MOST_SAMPLED)])
        clipped[level] = [plateau(spectra[row]) >= fewest for row in level]
    return Strays(clipped, "their top is level, as from a saturated detector")


def noisy_spectra(spectra: Array) -> Strays:
    """The spectra with far more noise than the majority, as from a failing lamp."""
    noise = np.log(np.maximum(noise_factors(spectra)[1], 1e-9))
    core = noise[_majority(noise[:, None])]
    usual = np.median(core)
    noisy = noise > max(usual, 0) + np.log(NOISE_FACTOR)
    noisy &= noise > usual + APART * np.median(abs(core - usual))
    # Fine structure that rows share, such as a second kind's narrow bands, is no noise.
    if len(fine := np.diff(spectra[noisy], 4)) > 1:
        nearest = np.sort(cdist(fine, fine[sample_rows(len(fine), MOST_COMPARED)]))[:, 1]
        noisy[noisy] = nearest > np.linalg.norm(fine, axis=1) / 2
    return Strays(noisy, f"they have over {NOISE_FACTOR} times the noise of the rest")


def unlike_variables(rows: Array) -> list[Strays]:
    """For columns that are no spectrum. Each is judged in its own unit."""
    core = rows[sample_rows(len(rows), MOST_SAMPLED)]
    offsets = abs(rows - np.median(core, axis=0))
    spread = 1.4826 * np.median(offsets, axis=0)
    moving = spread > 0
    far = (offsets[:, moving] > FAR_VALUE * spread[moving]).sum(axis=1) > max(moving.sum() / 2, 1)
    width = np.ptp(np.quantile(rows[~far], [0.1, 0.9], axis=0), axis=0)
    wild = (offsets[:, moving] > WILD_VALUE * width[moving]).any(axis=1) & ~far
    return [
        Strays(far, "most of their variables are far from the rest, as from a stopped plant"),
        Strays(wild, "one of their values is far beyond that variable's range"),
    ]


def _beside(points: int, step: int) -> Array:
    """For each point, the one `step` away; on the other side where the axis ends."""
    beside = np.arange(points) + step
    return np.where((beside >= 0) & (beside < points), beside, beside - 2 * step)


def _majority(rows: Array) -> Array:
    """The numbers of the half of the rows that lie closest together."""
    sample = rows[sample_rows(len(rows), MOST_SAMPLED)]
    centre = sample[np.sort(cdist(sample, sample))[:, (len(sample) - 1) // 2].argmin()]
    return np.argsort(np.linalg.norm(rows - centre, axis=1))[: (len(rows) + 1) // 2]
