"""The samples of good and foreign spectra that a bundle stores."""

from typing import Any

import numpy as np

from spectrawatch.axis import Axis
from spectrawatch.base.arrays import Array
from spectrawatch_trainer.data.dataset import Dataset
from spectrawatch_trainer.data.sampling import evenly
from spectrawatch_trainer.data.splits import thinned
from spectrawatch_trainer.learners.pca import MOST_AUTOMATIC, fit_pca
from spectrawatch_trainer.limits.tails import rows_needed
from spectrawatch_trainer.methods.base import OneClassModel

MOST_GOOD, MOST_FOREIGN = 500, 200
ROWS_A_CELL = 20
MOST_DECOMPOSED, MOST_POINTS = 300, 256


def most_stored(estimator: OneClassModel[Any]) -> int:
    """The most good spectra that a bundle stores. A percentile limit at a small alpha needs more."""
    return max(MOST_GOOD, 2 * rows_needed(estimator.alpha) * (estimator.limits == "percentile"))


def foreign_sample(foreign: Dataset) -> Dataset:
    """An even sample of each foreign class, of about `MOST_FOREIGN` spectra in all."""
    each = max(MOST_FOREIGN // max(len(set(foreign.classes)), 1), 1)
    return foreign.take(thinned(foreign, np.ones(len(foreign), bool), each)) if len(foreign) else foreign


def varied(spectra: Array, axis: Axis, most: int) -> Array:
    """The numbers of at most `most` rows, in order. Common kinds of spectrum are thinned before rare ones."""
    if len(spectra) <= most:
        return np.arange(len(spectra))
    cell = _cells(_scores(spectra, axis), max(most // ROWS_A_CELL, 1))
    # Each cell's rows get ranks in a random order; the lowest ranks of all cells are kept.
    order = np.random.default_rng(0).permutation(len(spectra))
    rank = np.empty(len(spectra), int)
    for number in np.unique(cell):
        members = order[cell[order] == number]
        rank[members] = np.arange(len(members))
    return np.sort(np.argsort(rank, kind="stable")[:most])


def _scores(spectra: Array, axis: Axis) -> Array:
    """Principal component scores, scaled part of the way to equal variance so that a faint kind shows."""
    rows = spectra[:, :: -(-spectra.shape[1] // MOST_POINTS)]
    if axis.names:
        rows = rows / np.where(rows.std(axis=0) > 0, rows.std(axis=0), 1)
    pca = fit_pca(rows[evenly(len(rows), MOST_DECOMPOSED)], MOST_AUTOMATIC)
    scores: Array = (rows - pca.mean) @ pca.loadings / pca.variances**0.25
    return scores


def _cells(scores: Array, count: int) -> Array:
    """Each row's nearest of `count` centres, each of which is the row farthest from those before it."""
    nearest, cell = (scores**2).sum(axis=1), np.zeros(len(scores), int)
    for number in range(1, count):
        squares = ((scores - scores[nearest.argmax()]) ** 2).sum(axis=1)
        cell[squares < nearest] = number
        nearest = np.minimum(nearest, squares)
    return cell
