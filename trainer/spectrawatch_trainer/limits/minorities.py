"""A few faulty rows among new ones, all of which may differ from the old reference in the same way."""

import numpy as np
from scipy.spatial.distance import cdist

from spectrawatch.base.arrays import Array
from spectrawatch_trainer.data.sampling import FEWEST_ROWS, binned, sample_rows
from spectrawatch_trainer.learners.pca import MOST_AUTOMATIC, fit_pca
from spectrawatch_trainer.limits.steady import apart

# Similar rows are a kind of the product if they are more than this share of the new ones.
# Fewer than a model needs must be more than the second share.
FAULTY_SHARE, FEW_FAULTY_SHARE = 0.15, 1 / 3
# An isolated row's squared distance from the others is at least this many times the usual one.
LEAST_ISOLATION = 2
MOST_COMPARED = 300
# Spectra are compared by their slopes between this many bins, less this many of the old ones' components.
BINS, OLD_COMPONENTS = 32, 15
# What is left is kept in this many components. The minority is sought at both ends of the first few.
COMPONENTS, SEARCHED = 32, 6
# As a share of a row's mean squared length.
RIDGE = 0.1
# In multiples of the new rows' median distance. About 1 in 100 real good spectra lies beyond it.
UNEXPLAINED = 15


def faulty_minority(old: Array, new: Array, spectral: bool) -> Array:
    """The mask of the `new` rows that lie far from most of the others, also if they resemble each other."""
    sample = sample_rows(len(new), MOST_COMPARED)
    most = int(max(FAULTY_SHARE * len(sample), min(FEW_FAULTY_SHARE * len(sample), FEWEST_ROWS - 1)))
    before, after = (np.diff(binned(rows, BINS)) if spectral else rows for rows in (old, new))
    faulty: Array = _isolated(old, new, sample, most) | _unexplained(before, after, sample, most)
    return faulty


def _isolated(old: Array, new: Array, sample: Array, most: int) -> Array:
    """The rows with fewer than `most` near neighbours in the `sample`, in units of the old variation."""
    pca = fit_pca(old, max(min(MOST_AUTOMATIC, len(old) // 4, old.shape[1] // 2), 1))
    noise = max(float(pca.project(old)[1].var()), 1e-9 * pca.variances[0])
    scores, residuals = pca.project(new)
    rows = np.hstack([scores / np.sqrt(pca.variances), residuals / np.sqrt(noise)])
    squares = np.partition(cdist(rows, rows[sample], "sqeuclidean"), most, axis=1)[:, most] + 1e-12
    isolated: Array = apart(np.log(squares)) & (squares > LEAST_ISOLATION * np.median(squares))
    return isolated


def _unexplained(old: Array, new: Array, sample: Array, most: int) -> Array:
    """The rows that vary in a way in which neither the old rows nor some majority of the new ones do.

    Another instrument adds variation of its own, beside which a new band is small. So each majority, the
    `sample` less the `most` rows at one end of a component, gets a Mahalanobis distance of its own.
    """
    residuals = fit_pca(old, max(min(OLD_COMPONENTS, len(old) // 3, old.shape[1] // 2), 1)).project(new)[1]
    scores = fit_pca(residuals[sample], COMPONENTS).project(residuals)[0]
    farthest, count = np.zeros(len(new)), len(sample) - most
    for values in (sign * column for column in scores[sample, :SEARCHED].T for sign in (1, -1)):
        majority = sample[np.argsort(values)[:count]]
        offsets = scores - scores[majority].mean(axis=0)
        scatter = offsets[majority].T @ offsets[majority]
        scatter += (RIDGE * scatter.trace() / count or 1) * np.eye(len(scatter))
        distances = np.vecdot(offsets, np.linalg.solve(scatter, offsets.T).T)
        # What each member's distance would be without it, from its leverage.
        leverages = distances[majority] * count / (count - 1)
        distances[majority] = leverages * count / (count - 1) / (1 - leverages)
        farthest = np.maximum(farthest, distances)
    # Replicates explain each other, so each row counts with the majority that is least like it.
    found: Array = farthest > UNEXPLAINED * np.median(farthest)
    return found
