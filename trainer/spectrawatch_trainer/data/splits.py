"""Setting a share of every class aside, so that a model can be judged on rows that it never met."""

import numpy as np

from spectrawatch.base.arrays import Array
from spectrawatch_trainer.data.copies import first_copies, first_near_copies
from spectrawatch_trainer.data.dataset import Dataset
from spectrawatch_trainer.data.folds import in_order_of_appearance, units
from spectrawatch_trainer.data.sampling import FEWEST_ROWS, evenly

HELD_SHARE = 0.3
BLOCKS = 10


class Splitter:
    """Random splits of each class. Groups, and copies of a row, stay on one side even across classes.

    `cut` names the classes whose groups allow no split; those are split into blocks of neighbouring rows.
    """

    def __init__(self, data: Dataset, reference: str) -> None:
        # The reference goes first, so that groups shared with other classes follow its needs.
        names = dict.fromkeys([reference, *data.classes])
        self._rows = [np.flatnonzero(data.classes == name) for name in names]
        self._keep = [min(FEWEST_ROWS, len(self._rows[0]) - 1)] + [1] * (len(names) - 1)
        copies, unit = first_copies(data.spectra), units(data.groups)
        own = self._rows[0]
        copies[own] = copies[own[first_near_copies(data.spectra[own])]]
        self.cut: list[str] = []
        for name, rows, keep in zip(names, self._rows, self._keep, strict=True):
            smallest = np.unique(unit[rows], return_counts=True)[1].min()
            if len(rows) - smallest < keep < len(rows):
                unit[rows] = unit.max() + 1 + np.arange(len(rows)) * BLOCKS // len(rows)
                self.cut.append(name)
        self._unit = in_order_of_appearance(unit[copies])

    def held(self, seed: int) -> Array:
        """The mask of the rows that this split sets aside."""
        rng = np.random.default_rng(seed)
        aside, decided = (np.zeros(self._unit.max() + 1, bool) for _ in range(2))
        for rows, keep in zip(self._rows, self._keep, strict=True):
            own, sizes = np.unique(self._unit[rows], return_counts=True)
            count, wanted = int(sizes[aside[own]].sum()), HELD_SHARE * len(rows)
            for i in rng.permutation(np.flatnonzero(~decided[own])):
                nearer = count + sizes[i] / 2 <= wanted
                if (nearer or not count) and (count + sizes[i] <= len(rows) - keep or len(rows) == 1):
                    aside[own[i]] = True
                    count += int(sizes[i])
            decided[own] = True
        held: Array = aside[self._unit]
        return held


def thinned(data: Dataset, rows: Array, most: int) -> Array:
    """The numbers of the rows in the mask `rows`: at most `most` of a class, evenly spread."""
    by_class = (np.flatnonzero(rows & (data.classes == name)) for name in set(data.classes))
    return np.sort(np.concatenate([own[evenly(len(own), most)] for own in by_class]))
