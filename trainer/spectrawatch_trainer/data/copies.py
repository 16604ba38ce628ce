"""Rows that repeat another row, exactly or but for rounding."""

import hashlib
from functools import lru_cache
from itertools import combinations_with_replacement

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from spectrawatch.base.arrays import Array
from spectrawatch.errors import UserError
from spectrawatch_trainer.data.sampling import (
    FEWEST_POINTS,
    FEWEST_ROWS,
    by_chunks,
    chunks,
    evenly,
    finite_rows,
    rows_where,
    sample_rows,
)

# A near copy lies within this share of the usual distance between rows, and all other rows lie
# `GAP` times as far from it. Repeated measurements differ by their noise, so they seldom come this close.
NEAR, GAP = 0.18, 2.5
SKETCH_SIZE, MOST_SAMPLED, TILE = 48, 400, 256
# Among this many rows of a large reference, there are nearly always enough different ones.
ENOUGH_TO_COUNT = 400
# Repeats are no sign of a copy if this share of the rows repeat with each column shuffled by itself.
BY_CHANCE = 0.01


def first_copies(spectra: Array) -> Array:
    """For each row, the number of the first row that is identical to it."""
    first, seen = np.arange(len(spectra)), dict[bytes, int]()
    # Only rows with the same sum can be identical, and a sum is far cheaper than a digest.
    with np.errstate(all="ignore"):
        _, same_sum, counts = np.unique(spectra.sum(axis=1), return_inverse=True, return_counts=True)
    for row in np.flatnonzero(counts[same_sum] > 1).tolist():
        digest = hashlib.sha1(spectra[row].tobytes(), usedforsecurity=False).digest()
        first[row] = seen.setdefault(digest, row)
    return first


def first_near_copies(spectra: Array) -> Array:
    """For each row of one product, the number of the first row that equals it but for rounding."""
    first = first_copies(spectra)
    is_distinct = (first == np.arange(len(first))) & finite_rows(spectra)
    distinct = np.flatnonzero(is_distinct)
    if len(distinct) <= FEWEST_ROWS:
        return first
    rows = rows_where(spectra, is_distinct)
    if rows.shape[1] < FEWEST_POINTS and _repeat_by_chance(rows):
        return np.arange(len(spectra))
    sketch = _sketch(rows)
    sample = sketch[sample_rows(len(sketch), MOST_SAMPLED)]
    # No row of a usable reference has more copies than this rank.
    rank = len(sample) // FEWEST_ROWS
    # With few variables, rows come close by chance.
    near = NEAR ** max(1, FEWEST_ROWS / spectra.shape[1])
    reach = near * np.median(np.sort(cdist(sample, sample))[:, rank])
    leader, unassigned = np.arange(len(spectra)), _has_neighbour(sketch, reach)
    tree = KDTree(sketch)
    for row in np.flatnonzero(unassigned):
        if unassigned[row]:
            around = np.array(tree.query_ball_point(sketch[row], GAP * reach))
            copies = around[_before_gap(np.linalg.norm(sketch[around] - sketch[row], axis=1), reach)]
            copies = copies[unassigned[copies]]
            leader[distinct[copies]] = distinct[copies.min(initial=row)]
            unassigned[copies] = False
    found: Array = leader[first]
    return found


def require_rows(X: Array) -> None:
    """Raise UserError if too few of the spectra differ."""
    for rows in (X[evenly(len(X), ENOUGH_TO_COUNT)], X):
        if (different := len(set(first_near_copies(rows).tolist()))) >= FEWEST_ROWS:
            return
    raise UserError(
        f"a model needs at least {FEWEST_ROWS} different reference spectra, and there are {different}; "
        "30 or more, from several batches, give a limit to rely on"
    )


def _repeat_by_chance(distinct: Array) -> bool:
    """Whether the variables have so few digits that separate measurements are often equal in all of them."""
    shuffled = np.random.default_rng(0).permuted(distinct, axis=0)
    return len(distinct) - len(np.unique(shuffled, axis=0)) > max(BY_CHANCE * len(distinct), 1)


def _sketch(rows: Array) -> Array:
    """Short rows with about the same distances, in which a spectrum's noise outweighs its bands."""
    points = rows.shape[1]
    sums, squares = np.zeros((2, points))
    for offsets in (chunk - rows[0] for chunk in chunks(rows)):
        sums += offsets.sum(axis=0)
        squares += np.einsum("ij,ij->j", offsets, offsets)
    spread = np.sqrt((squares - sums**2 / len(rows)) / len(rows))
    directions = _directions(points) / np.where(spread > 0, spread, 1)[:, None]
    return by_chunks(lambda chunk: (chunk - rows[0]) @ directions, rows)


@lru_cache(maxsize=2)
def _directions(points: int) -> Array:
    if points < FEWEST_POINTS:
        return np.eye(points, SKETCH_SIZE)
    random = np.random.default_rng(0).normal(size=(points - 2, SKETCH_SIZE))
    return np.diff(np.pad(random, [(2, 2), (0, 0)]), 2, axis=0)


def _has_neighbour(sketch: Array, reach: float) -> Array:
    """The mask of the rows that may have another within `reach`. In 48 dimensions, a tree is far slower."""
    # The product of a row of `left` and one of `right` is half of reach² - distance², plus room for rounding.
    ones, half = np.ones(len(sketch)), reach**2 / 4 - (1 - 1e-12) * np.vecdot(sketch, sketch) / 2
    left, right = np.column_stack([sketch, half, ones]), np.column_stack([sketch, ones, half])
    found = np.zeros(len(sketch), bool)
    for a, b in combinations_with_replacement(range(0, len(sketch), TILE), 2):
        close = left[a : a + TILE] @ right[b : b + TILE].T >= 0
        if a == b:
            np.fill_diagonal(close, False)
        if close.any():
            found[a : a + TILE] |= close.any(axis=1)
            found[b : b + TILE] |= close.any(axis=0)
    return found


def _before_gap(distances: Array, reach: float) -> Array:
    """The mask of the distances up to the last one within `reach` that a gap follows."""
    ordered = np.sort(distances)
    before = (ordered <= reach) & (np.r_[ordered[1:], np.inf] >= GAP * ordered)
    mask: Array = distances <= ordered[before].max()
    return mask
