"""Rows that repeat another row, exactly or but for rounding."""

import hashlib

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from spectrawatch.base.arrays import Array
from spectrawatch_trainer.data.sampling import FEWEST_POINTS, FEWEST_ROWS, sample_rows

# A near copy lies within this share of the usual distance between rows, and all other rows lie
# `GAP` times as far from it. Repeated measurements differ by their noise, so they seldom come this close.
NEAR, GAP = 0.18, 2.5
SKETCH_SIZE, MOST_SAMPLED = 48, 400


def first_copies(spectra: Array) -> Array:
    """For each row, the number of the first row that is identical to it."""
    first: dict[bytes, int] = {}
    digests = (hashlib.sha1(row.tobytes(), usedforsecurity=False).digest() for row in spectra)
    return np.array([first.setdefault(digest, i) for i, digest in enumerate(digests)], int)


def first_near_copies(spectra: Array) -> Array:
    """For each row of one product, the number of the first row that equals it but for rounding."""
    first = first_copies(spectra)
    distinct = np.flatnonzero((first == np.arange(len(first))) & np.isfinite(spectra).all(axis=1))
    if len(distinct) <= FEWEST_ROWS:
        return first
    sketch = _sketch(spectra[distinct])
    sample = sketch[sample_rows(len(sketch), MOST_SAMPLED)]
    # No row of a usable reference has more copies than this rank.
    rank = len(sample) // FEWEST_ROWS
    # With few variables, rows come close by chance.
    near = NEAR ** max(1, FEWEST_ROWS / spectra.shape[1])
    reach = near * np.median(np.sort(cdist(sample, sample))[:, rank])
    tree, leader = KDTree(sketch), np.arange(len(spectra))
    unassigned = np.isfinite(tree.query(sketch, [2], distance_upper_bound=reach)[0][:, 0])
    for row in np.flatnonzero(unassigned):
        if unassigned[row]:
            around = np.array(tree.query_ball_point(sketch[row], GAP * reach))
            copies = around[_before_gap(np.linalg.norm(sketch[around] - sketch[row], axis=1), reach)]
            copies = copies[unassigned[copies]]
            leader[distinct[copies]] = distinct[copies.min(initial=row)]
            unassigned[copies] = False
    found: Array = leader[first]
    return found


def _sketch(rows: Array) -> Array:
    """Short rows with about the same distances, in which a spectrum's noise outweighs its bands."""
    points = rows.shape[1]
    directions = np.eye(points, SKETCH_SIZE)
    if points >= FEWEST_POINTS:
        random = np.random.default_rng(0).normal(size=(points - 2, SKETCH_SIZE))
        directions = np.diff(np.pad(random, [(2, 2), (0, 0)]), 2, axis=0)
    spread = rows.std(axis=0)
    sketch: Array = (rows - rows[0]) @ (directions / np.where(np.ptp(rows, axis=0), spread, 1)[:, None])
    return sketch


def _before_gap(distances: Array, reach: float) -> Array:
    """The mask of the distances up to the last one within `reach` that a gap follows."""
    ordered = np.sort(distances)
    before = (ordered <= reach) & (np.r_[ordered[1:], np.inf] >= GAP * ordered)
    mask: Array = distances <= ordered[before].max()
    return mask
