"""Rows that resemble their neighbours in the file, as replicates, a batch or a slow line do."""

import numpy as np
from scipy.spatial.distance import cdist

from spectrawatch.base.arrays import Array

BLOCKS, COMPONENTS, MOST_POINTS = 5, 12, 256
# Fewer rows leave too little to fit on. With more, ten even blocks already keep most neighbours together.
FEWEST, MOST = 20, 150
# Rows are neighbours within this share of the file.
REACH = 1 / 12
# In standard deviations: by how much more often than by chance a row's most similar row is a neighbour.
BEYOND_CHANCE = 3


def blocks_of_like_rows(spectra: Array) -> Array | None:
    """Each row's block, cut where the fewest like rows are parted. None if the order tells nothing."""
    n = len(spectra)
    if not FEWEST <= n <= MOST:
        return None
    rows, reach, likest = np.arange(n), int(REACH * n), _two_likest(spectra)
    share, chance = (abs(likest[:, 0] - rows) <= reach).mean(), 2 * reach / n
    # Most such pairs are mutual, and so count twice.
    if share < chance + BEYOND_CHANCE * np.sqrt(2 * chance * (1 - chance) / n):
        return None
    # Each pair spreads a weight of 1 over the places that part it.
    first, last = np.minimum(likest.T, rows).ravel(), np.maximum(likest.T, rows).ravel()
    parted = (np.bincount(first, 1 / (last - first), n) - np.bincount(last, 1 / (last - first), n)).cumsum()
    shortest, ends = int(np.ceil(n / BLOCKS / 1.5)), list[int]()
    parted[: shortest - 1] = parted[n - shortest :] = np.inf
    while len(ends) < BLOCKS - 1 and np.isfinite(parted.min()):
        ends.append(end := int(parted.argmin()))
        parted[max(end - shortest + 1, 0) : end + shortest] = np.inf
    return np.searchsorted(sorted(ends), rows)


def _two_likest(spectra: Array) -> Array:
    """For each row, the two most similar others."""
    sample = spectra[:, :: -(-spectra.shape[1] // MOST_POINTS)]
    sample = (sample - sample.mean(axis=0)) / np.where(np.ptp(sample, axis=0), sample.std(axis=0), 1)
    scores, sizes, _ = np.linalg.svd(sample, full_matrices=False)
    # Replicates differ in scatter, the largest component, and share the smaller ones, so these gain weight.
    scores = (scores * np.sqrt(sizes))[:, : min(COMPONENTS, len(sample) // 3)]
    distances = cdist(scores, scores)
    np.fill_diagonal(distances, np.inf)
    likest: Array = distances.argsort(axis=1)[:, :2]
    return likest
