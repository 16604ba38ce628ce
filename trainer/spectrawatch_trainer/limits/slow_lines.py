"""Lines that wander slowly: how long their memory is, and how far they will go that a short run did not."""

from dataclasses import dataclass

import numpy as np
from scipy.signal import lfilter

from spectrawatch.base.arrays import Array
from spectrawatch_trainer.data.folds import has_batches
from spectrawatch_trainer.learners.pca import fit_pca

SOURCES, MOST_ROWS, MOST_POINTS = 6, 5000, 256
# A short run understates a source's memory. It is raised by this much, over the number of rows,
# but not above that of the slowest source, which is raised by the second figure.
MEMORY_MARGIN, SLOWEST_MARGIN = 18.0, 10.0
# The most that any source's variance is raised by, and the least that is worth raising it by.
MOST_WIDENING, LEAST_WIDENING = 8.0, 1.1


@dataclass(frozen=True)
class SlowSources:
    """The main sources of variation within batches whose lag-1 `correlations` chance cannot explain.

    `shapes` [sources, points] holds the change that one standard deviation of each makes.
    """

    correlations: Array
    shapes: Array

    @classmethod
    def of(cls, spectra: Array, batch: Array) -> "SlowSources":
        """From rows in their order. The spectra show memory far more clearly than their distances do."""
        rows = within(spectra[:MOST_ROWS], batch[:MOST_ROWS])
        sample = rows[:, :: -(-rows.shape[1] // MOST_POINTS)]
        sample = sample[:, np.ptp(sample, axis=0) > 0]
        if not sample.size:
            return cls(np.zeros(0), rows[:0])
        sample = sample / sample.std(axis=0)
        scores = fit_pca(sample, SOURCES).project(sample)[0]
        correlations = np.array([lag_one(values) for values in scores.T])
        slow = correlations > 3 / np.sqrt(len(rows))
        return cls(correlations[slow], (scores / scores.std(axis=0))[:, slow].T @ rows / len(rows))


def widened(spectra: Array, batch: Array) -> Array | None:
    """The rows with seeded further variation along their slow sources, up to what the line will show.

    Each source is taken as a first-order autoregression. Its steps are known well even from a short run, and
    with its memory they give its variance. Other directions stay as they are, so a new band is seen as well
    as before. None if the run is long enough as it is.
    """
    n, sources = len(spectra), SlowSources.of(spectra, batch)
    if not len(sources.correlations):
        return None
    seen = np.minimum(sources.correlations, 1 - 4 / n)
    margin = seen.max() ** 3 / n
    memory = np.minimum(seen + MEMORY_MARGIN * margin, min(seen.max() + SLOWEST_MARGIN * margin, 1 - 2 / n))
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
    scores = centred @ (sources.shapes / np.where(centred.any(axis=0), centred.var(axis=0), 1)).T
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


def batches(units: Array) -> Array:
    """Number the batches from 0. Single rows and pairs of replicates are no batches: then all are one."""
    return np.unique(units, return_inverse=True)[1] if has_batches(units) else np.zeros(len(units), int)


def within(values: Array, batch: Array) -> Array:
    """Each batch's rows in their order, less the batch's mean: a file sorted by batch has no memory."""
    order = np.argsort(batch, kind="stable")
    parts = np.split(values[order], np.flatnonzero(np.diff(batch[order])) + 1)
    return np.concatenate([part - part.mean(axis=0) for part in parts])


def lag_one(centred: Array) -> float:
    """The correlation of each value with the next."""
    return float(centred[1:] @ centred[:-1] / (centred @ centred or 1))
