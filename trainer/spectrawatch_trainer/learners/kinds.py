"""Separate kinds of one product, such as two suppliers' material."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from spectrawatch.base.arrays import Array
from spectrawatch_trainer.data.sampling import sample_rows
from spectrawatch_trainer.learners.majority import concentrated, majority
from spectrawatch_trainer.learners.pca import fit_pca

MOST_KINDS, COMPONENTS, MOST_SAMPLED = 4, 6, 1000
# Two kinds lie this many standard deviations apart. The halves of one normal group lie 2.7 apart.
SEPARATION = 7
# A batch is a kind of its own if it lies this many times as far from the others as they do from each other.
# Good batches of tablets reached 5.
BATCH_SEPARATION = 10


@dataclass(frozen=True)
class Kinds:
    """A linear discriminant: a row is of the kind with the least `(row - mean) @ weights + offsets`."""

    mean: Array
    weights: Array
    offsets: Array

    def __len__(self) -> int:
        return len(self.offsets)

    def __call__(self, rows: Array) -> Array:
        """The number of each row's kind. Traceable."""
        kinds: Array = ((rows - self.mean) @ self.weights + self.offsets).argmin(axis=1)
        return kinds


def find_kinds(rows: Array, fewest: int) -> Kinds | None:
    """Split the rows at clear gaps, into kinds of `fewest` rows or more. None if there is no such gap."""
    sample = rows[sample_rows(len(rows), MOST_SAMPLED)]
    fewest = -(-fewest * len(sample) // len(rows))
    if len(sample) < 2 * fewest:
        return None
    pca = fit_pca(sample, min(COMPONENTS, len(sample) // 8))
    rotation = pca.loadings / np.sqrt(pca.variances)
    scores = (sample - pca.mean) @ rotation
    kinds, waiting = np.zeros(len(scores), int), [0]
    while waiting and kinds.max() + 1 < MOST_KINDS:
        own = np.flatnonzero(kinds == (kind := waiting.pop(0)))
        if (side := _split(scores[own], fewest)) is not None:
            kinds[own[side]] = kinds.max() + 1
            waiting += [kind, kinds.max()]
    if not kinds.any():
        return None
    centres = np.array([scores[kinds == kind].mean(axis=0) for kind in range(kinds.max() + 1)])
    within = scores - centres[kinds]
    weights = np.linalg.solve(within.T @ within / len(within) + 1e-4 * np.eye(len(pca)), centres.T)
    return Kinds(pca.mean, -2 * rotation @ weights, np.vecdot(centres, weights.T))


def beyond_batches(rows: Array, batch: Array, own: Array) -> bool:
    """Whether the rows in the mask `own` lie far beyond the differences between the other batches."""
    others = np.unique(batch[~own], return_inverse=True)[1]
    if others.max() < 1:
        return False
    pca = fit_pca(rows[sample_rows(len(rows), MOST_SAMPLED)], min(COMPONENTS, len(rows) // 8))
    scores = (rows - pca.mean) @ pca.loadings / np.sqrt(pca.variances)
    centres = np.array([scores[~own][others == each].mean(axis=0) for each in range(others.max() + 1)])
    within = scores[~own] - centres[others]
    weights = np.linalg.inv(within.T @ within / len(within) + 1e-6 * np.eye(len(pca)))
    apart = cdist(np.vstack([scores[own].mean(axis=0), centres]), centres, "mahalanobis", VI=weights)
    np.fill_diagonal(apart[1:], np.inf)
    nearest = apart.min(axis=1)
    return bool(nearest[0] > BATCH_SEPARATION * nearest[1:].max())


def _split(scores: Array, fewest: int) -> Array | None:
    """One side of the clearest gap. Each component starts a search by least squares, as does outlyingness."""
    if len(scores) < 2 * fewest or not scores.size:
        return None
    centred = scores - scores.mean(axis=0)
    basis, best, found = np.linalg.qr(centred)[0], float(SEPARATION), None
    outlying = np.sqrt(concentrated(basis, majority(basis)))
    for values in (*centred.T, outlying):
        side = _threshold(values, fewest)
        for _ in range(4):
            fitted = basis @ (basis.T @ side)
            side = _threshold(fitted, fewest)
        high, low = fitted[side], fitted[~side]
        separation = (high.mean() - low.mean()) / max(high.std(), low.std(), 1e-12)
        if separation > best:
            best, found = separation, side
    return found


def _threshold(values: Array, fewest: int) -> Array:
    """The mask of the upper part, by the cut that leaves the least variance within the two parts."""
    order, n = np.argsort(values), len(values)
    below = np.arange(fewest, n - fewest + 1)
    sums = (values[order] - values.mean()).cumsum()[below - 1]
    side = np.ones(n, bool)
    side[order[: below[(sums**2 / (below * (n - below))).argmax()]]] = False
    return side
