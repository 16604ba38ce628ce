"""Training a self-organising map on a square grid."""

import numpy as np
from scipy.spatial.distance import cdist

from spectrawatch.base.arrays import Array

SMALLEST_RADIUS = 0.5


def grid_distances(side: int) -> Array:
    """Between all units, which are numbered row by row."""
    places = np.indices((side, side)).reshape(2, -1).T
    distances: Array = cdist(places, places)
    return distances


def train_map(rows: Array, units: Array, rates: Array) -> tuple[Array, Array]:
    """The `units` [side * side, k] after an epoch at each of `rates`, and each epoch's mean nearest distance.

    Kohonen's rule moves a unit by rate * neighbourhood towards one row after another. Here the rows' nearest
    units are found once an epoch, and each unit makes the whole epoch's move at once: the same way on
    average, in a few matrix products, and with no dependence on the order of the rows.
    """
    grid = grid_distances(round(np.sqrt(len(units))))
    radii = np.quantile(grid, 2 / 3) * (1 - np.arange(len(rates)) / len(rates))
    # Few distances occur on a grid, so the neighbourhood is worked out for those alone.
    steps, step_of = np.unique(grid, return_inverse=True)
    radii = np.where(radii < 1, SMALLEST_RADIUS, radii)[:, None]
    pulls = rates[:, None] * np.exp(-0.5 * (steps / radii) ** 2)
    # With a column of ones, one product gives the distances, and another the sums and the counts.
    extended, lengths = np.column_stack([rows, np.ones(len(rows))]), np.vecdot(rows, rows)
    numbers, curve = np.arange(len(rows)), np.empty((len(rates), len(rows)))
    units = np.column_stack([units, np.zeros(len(units))])
    for epoch, pull in enumerate(-np.log1p(-pulls)):
        units[:, -1] = -0.5 * np.vecdot(units[:, :-1], units[:, :-1])
        nearness = extended @ units.T
        nearest = nearness.argmax(axis=1)
        curve[epoch] = nearness[numbers, nearest]
        pulled = pull[step_of][nearest].T @ extended
        total = pulled[:, -1:] + 1e-300
        units += -np.expm1(-total) * (pulled / total - units)
    return units[:, :-1], np.sqrt((lengths - 2 * curve).clip(0)).mean(axis=1)
