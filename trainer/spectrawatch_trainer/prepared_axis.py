"""What the points of a preprocessed spectrum stand for."""

import itertools

from sklearn.feature_selection import SelectorMixin

from spectrawatch.axis import Axis
from spectrawatch_trainer.preprocessing.chain import Chain


def prepared_axis(axis: Axis, chain: Chain, points: int) -> Axis:
    """The part of `axis` that the steps keep; plain numbers if they give `points` of another kind."""
    for step in chain.steps:
        if isinstance(step, SelectorMixin):
            kept = step.get_support()
            values, names = (tuple(itertools.compress(each, kept)) for each in (axis.values, axis.names))
            axis = Axis(values, names, axis.unit)
    return axis if len(axis) == points else Axis(tuple(range(1, points + 1)))
