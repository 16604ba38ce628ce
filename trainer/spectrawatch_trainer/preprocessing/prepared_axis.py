"""What the points of a preprocessed spectrum stand for."""

from itertools import compress

import numpy as np
from sklearn.feature_selection import SelectorMixin

from spectrawatch.axis import Axis
from spectrawatch.base.arrays import Array
from spectrawatch_trainer.preprocessing.chain import Chain


def prepared_axis(axis: Axis, chain: Chain, points: int) -> Axis:
    """The part of `axis` that the steps keep; plain numbers if they give `points` of another kind."""
    for step in chain.steps:
        if isinstance(step, SelectorMixin):
            kept = step.get_support()
            axis = Axis(tuple(compress(axis.values, kept)), tuple(compress(axis.names, kept)), axis.unit)
    return axis if len(axis) == points else Axis(tuple(range(1, points + 1)))


def used_points(chain: Chain, points: int) -> Array:
    """The mask of the raw points that the steps keep."""
    kept = np.arange(points)
    for step in chain.steps:
        if isinstance(step, SelectorMixin) and len(step.get_support()) == len(kept):
            kept = kept[step.get_support()]
    return np.isin(np.arange(points), kept)
