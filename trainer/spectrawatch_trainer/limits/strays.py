"""Rows that are not the product which most rows are: an empty belt, a spike, a stopped plant.

Every test uses medians, so it works while such rows are fewer than half.
"""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import binary_dilation
from scipy.spatial.distance import cdist

from spectrawatch.base.arrays import Array
from spectrawatch.model.signal_faults import level_tops, plateau
from spectrawatch_trainer.data.sampling import sample_rows
from spectrawatch_trainer.learners.majority import majority
from spectrawatch_trainer.limits.causes import clipped_from, noise_factors
from spectrawatch_trainer.limits.outliers import most_outliers

MOST_SAMPLED, ROWS_IN_CACHE = 500, 16
# A dim, noisy or irregular spectrum lies this many standard deviations from the majority.
BEYOND_SCATTER = 3.5
# In multiples of what three quarters of the rows stay under at that point.
SPIKE_HEIGHT = 15
# A band, however narrow, has flanks that rise by more than this share of its height.
FLANK = 0.04
# In multiples of the majority's noise, and how many such spectra each is compared with.
NOISE_FACTOR, MOST_COMPARED = 5, 50
# Real product has a few rows with this much noise, but many of them are a fault.
SHARED_NOISE_FACTOR = 2
# For variables: in robust standard deviations, and in multiples of the range of the middle 80%.
FAR_VALUE, WILD_VALUE = 10, 30


@dataclass(frozen=True)
class Strays:
    """`rows` is a mask. If they are `doubtful`, the data cannot tell whether to keep them."""

    rows: Array
    reason: str
    doubtful: bool = False


def far_above(logs: Array, factor: float) -> Array:
    """The mask of the values that are over `factor` times the majority's, and beyond its own scatter.

    A fault only raises them, so the low ones give a first measure of that scatter. It is often wider on
    the high side, so the rows that pass then measure it again, until no more pass.
    """
    centre = np.median(logs[majority(logs[:, None])])
    far, offsets = np.ones(len(logs), bool), centre - logs[logs <= centre]
    while True:
        still: Array = far & (
            logs - centre > max(np.log(factor), BEYOND_SCATTER * 1.4826 * np.median(offsets))
        )
        if still.sum() == far.sum():
            return still
        far, centre = still, np.median(logs[~still])
        offsets = abs(logs[~far] - centre)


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
    padded = np.hstack([rows[:, 2:4], rows, rows[:, -4:-2]])
    left, right = padded[:, :-4], padded[:, 4:]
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
    many = far_above(noise, SHARED_NOISE_FACTOR).sum() > max(most_outliers(len(noise)), 3)
    noisy = far_above(noise, factor := SHARED_NOISE_FACTOR if many else NOISE_FACTOR)
    # Fine structure that rows share, such as a second kind's narrow bands, is no noise.
    if len(fine := np.diff(spectra[noisy], 4)) > 1:
        nearest = np.sort(cdist(fine, fine[sample_rows(len(fine), MOST_COMPARED)]))[:, 1]
        noisy[noisy] = nearest > np.linalg.norm(fine, axis=1) / 2
    return Strays(noisy, f"they have over {factor} times the noise of the rest")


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
