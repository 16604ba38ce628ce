"""The half of some rows that lies closest together, from which the others can be judged."""

import numpy as np
from scipy.spatial.distance import cdist

from spectrawatch.base.arrays import Array
from spectrawatch_trainer.data.sampling import sample_rows

MOST_SAMPLED, MOST_STEPS = 500, 20


def majority(rows: Array) -> Array:
    """The numbers of the half of the rows that lie closest together."""
    sample = rows[sample_rows(len(rows), MOST_SAMPLED)]
    centre = sample[np.sort(cdist(sample, sample))[:, (len(sample) - 1) // 2].argmin()]
    return nearer_half(np.linalg.norm(rows - centre, axis=1))


def nearer_half(distances: Array) -> Array:
    """The rising numbers of the half of the rows with the smaller distances."""
    return np.sort(np.argsort(distances)[: (len(distances) + 1) // 2])


def concentrated(scores: Array, half: Array) -> Array:
    """Each row's squared Mahalanobis distance from the tightest half that can be reached from this `half`.

    The concentration steps of Rousseeuw & Van Driessen, Technometrics 41 (1999) 212. Unlike a plain
    distance, they find rows that are out in a direction in which the others hardly vary.
    """
    scores = scores / scores.std(axis=0)
    for _ in range(MOST_STEPS):
        offsets = scores - scores[half].mean(axis=0)
        covariance = offsets[half].T @ offsets[half] / len(half) + 1e-9 * np.eye(scores.shape[1])
        distances: Array = np.vecdot(offsets @ np.linalg.inv(covariance), offsets)
        if np.array_equal(half, half := nearer_half(distances)):
            break
    return distances
