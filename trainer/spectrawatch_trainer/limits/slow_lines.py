"""Lines that wander slowly: how long their memory is, and how far they will go that a short run did not."""

from dataclasses import dataclass

import numpy as np
from scipy.signal import lfilter

from spectrawatch.base.arrays import Array
from spectrawatch_trainer.data.folds import has_batches
from spectrawatch_trainer.learners.kinds import find_kinds
from spectrawatch_trainer.learners.pca import fit_pca

SOURCES, MOST_ROWS, MOST_POINTS = 6, 5000, 256
# Over the root of the number of rows: the correlation that chance gives the slowest mix of the sources.
BY_CHANCE = 4.0
# A short run understates a source's memory. It is raised by this figure over the number of rows.
MEMORY_MARGIN = 18.0
# A run is taken to span its slowest source's memory at least this many times.
FEWEST_SPANS = 2.5
# The most that any source's variance is raised by, and the least that is worth raising it by.
MOST_WIDENING, LEAST_WIDENING = 8.0, 1.1
# In median absolute deviations of a source: about 5 standard deviations.
FAULTY = 7.5
# A squared step between lots under this many times that within them is no change of batch.
LOT_STEP = 2.5
# The fewest rows that are told apart as a stretch of something else.
SHORTEST_STRETCH = 5


@dataclass(frozen=True)
class SlowSources:
    """The main sources of variation within batches whose lag-1 `correlations` chance cannot explain.

    They are maximum autocorrelation factors (Switzer & Green, Stanford technical report 6, 1984).
    `shapes` [sources, points] holds the change that one standard deviation of each makes.
    """

    correlations: Array
    shapes: Array
    rows: int

    @classmethod
    def of(cls, spectra: Array, batch: Array) -> "SlowSources":
        """From rows in their order. The spectra show memory far more clearly than their distances do."""
        sample, batch = spectra[:MOST_ROWS, :: -(-spectra.shape[1] // MOST_POINTS)], batch[:MOST_ROWS]
        # A faulty stretch correlates from row to row too, and must not pass for drift.
        if (scores := _scores(sample)).size and (kinds := find_kinds(scores, SHORTEST_STRETCH)):
            batch = batch * len(kinds) + kinds(scores)
        rows = np.argsort(batch, kind="stable")
        scores, correlations = _factors(within(sample[rows], batch[rows]))
        offsets = abs(scores - np.median(scores, axis=0))
        usual = (offsets <= FAULTY * np.median(offsets, axis=0)).all(axis=1)
        if len(rows) / 2 < usual.sum() < len(rows):
            rows = rows[usual]
            scores, correlations = _factors(within(sample[rows], batch[rows]))
        slow, n = correlations > BY_CHANCE / np.sqrt(len(rows)), len(rows)
        # The scores of each batch add up to zero, so the batches' means leave no trace in the shapes.
        weights = np.zeros((slow.sum(), len(sample)))
        weights[:, rows] = scores[:, slow].T / n
        shapes = weights @ spectra[: len(sample)]
        return cls(np.minimum(correlations[slow], 1 - 4 / n), shapes, n)

    def memories(self, caution: float = 1) -> Array:
        """The correlations that a long run would show. `caution` multiplies the margin for a short one."""
        seen, slowest = self.correlations, self.correlations.max(initial=0)
        margin = caution * MEMORY_MARGIN * slowest**3 / self.rows
        # The slowest of several like sources is understated far less than a lone one, and bounds the others.
        alike = max(((1 - slowest) / (1 - seen)).sum(), 1)
        raised: Array = np.minimum(
            seen + margin, min(slowest + margin / alike**2, 1 - FEWEST_SPANS / self.rows)
        )
        return raised


def _factors(sample: Array) -> tuple[Array, Array]:
    """Uncorrelated mixes of the first principal components, from fastest to slowest, and their correlations.

    A principal component itself joins slow sources with fast ones, which hide their memory.
    """
    scores = _scores(sample)
    scores = scores / scores.std(axis=0)
    lagged = scores[1:].T @ scores[:-1] / len(scores)
    correlations, mixes = np.linalg.eigh((lagged + lagged.T) / 2)
    return scores @ mixes, correlations


def _scores(sample: Array) -> Array:
    """Of the first principal components, from the points that vary, each scaled alike."""
    sample = sample[:, np.ptp(sample, axis=0) > 0]
    if not sample.size:
        return sample
    sample = sample / sample.std(axis=0)
    return fit_pca(sample, SOURCES).project(sample)[0]


def widened(spectra: Array, batch: Array) -> Array | None:
    """The rows with seeded further variation along their slow sources, up to what the line will show.

    Each source is taken as a first-order autoregression. Its steps are known well even from a short run, and
    with its memory they give its variance. Other directions hardly change, so a new band is still
    seen. None if the run is long enough as it is.
    """
    n, sources = len(spectra), SlowSources.of(spectra, batch)
    if not len(sources.correlations):
        return None
    seen, memory = sources.correlations, sources.memories()
    unknown_mean = 1 + (1 + memory) / (1 - memory) / n
    factors = np.minimum((1 - seen**2) / (1 - memory**2) * unknown_mean, MOST_WIDENING)
    # Every further batch is another look at the line's range.
    extra = (factors - 1) / (batch.max() + 1) ** 0.5
    if extra.max() < LEAST_WIDENING - 1:
        return None
    shocks = np.random.default_rng(0).normal(size=(len(memory), n))
    paths = np.column_stack([lfilter([1], [1, -r], s) for r, s in zip(seen, shocks, strict=True)])
    # Uncorrelated with each other and with the sources, so that the variances add up exactly.
    centred = spectra - spectra.mean(axis=0)
    scores = centred @ (sources.shapes / np.where(np.ptp(centred, axis=0), centred.var(axis=0), 1)).T
    known, paths = np.hsplit(np.linalg.qr(np.column_stack([np.ones(n), scores, paths]))[0], [1 + len(extra)])
    # The sources' shapes are estimates, so the farther the line goes, the more it leaves in the residual.
    residuals = centred - known @ (known.T @ centred)
    wider = (
        spectra + paths * np.sqrt(n * extra) @ sources.shapes + residuals * (np.sqrt(1 + extra.sum() / n) - 1)
    )
    # Reflectance must stay positive, or it has no absorbance.
    lowest = spectra.min(axis=0)
    result: Array = np.maximum(wider, lowest / 2) if lowest.min() > 0 else wider
    return result


def batches(spectra: Array, units: Array) -> Array:
    """Number the batches from 0. Single rows, pairs of replicates, and the lots of one slow run are one.

    In such a run, the step from one lot to the next is no larger than the steps within a lot.
    """
    one, batch = np.zeros(len(units), int), np.unique(units, return_inverse=True)[1]
    change = np.diff(batch[:MOST_ROWS]) != 0
    if not has_batches(units) or not change.any():
        return batch if has_batches(units) else one
    steps = np.diff(_scores(spectra[:MOST_ROWS]), axis=0)
    if change.all() or not steps.size:
        return batch
    sizes = (steps**2 / np.maximum((steps[~change] ** 2).mean(axis=0), 1e-300)).mean(axis=1)
    slow = steps[:, 0].var() < 0.5 * np.r_[0, steps[:, 0].cumsum()].var()
    return one if slow and np.median(sizes[change]) < LOT_STEP else batch


def within(values: Array, batch: Array) -> Array:
    """Each batch's rows in their order, less the batch's mean: a file sorted by batch has no memory."""
    order = np.argsort(batch, kind="stable")
    parts = np.split(values[order], np.flatnonzero(np.diff(batch[order])) + 1)
    return np.concatenate([part - part.mean(axis=0) for part in parts])


def lag_one(centred: Array) -> float:
    """The correlation of each value with the next."""
    return float(centred[1:] @ centred[:-1] / (centred @ centred or 1))
