"""Setting a share of every class aside, so that a model can be judged on rows that it was not fitted on."""

import numpy as np

from spectrawatch.base.arrays import Array
from spectrawatch_trainer.data.copies import first_copies, first_near_copies
from spectrawatch_trainer.data.dataset import Dataset
from spectrawatch_trainer.data.folds import FOLDS, LEAVE_ONE_OUT_UP_TO, in_order_of_appearance, units
from spectrawatch_trainer.data.sampling import FEWEST_ROWS, evenly

HELD_SHARE = 0.3


class Splitter:
    """Random splits of each class. Groups, and copies of a row, stay on one side even across classes.

    Neighbouring rows are often close in time. So a large class is split in blocks, as `make_folds` does:
    a row drawn singly would have its neighbours on the other side, and drift would not show.
    `cut` names the classes whose groups allow no split; their blocks ignore the groups.
    `description` says what stays together in the reference class.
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
                unit[rows] = unit.max() + 1 + np.arange(len(rows)) * FOLDS // len(rows)
                self.cut.append(name)
        unit = in_order_of_appearance(unit[copies])
        self._unit = self._in_blocks(unit)
        grouped = reference not in self.cut and len(set(units(data.groups[own]))) < len(own)
        blocks = reference in self.cut or len(set(self._unit[own])) < len(set(unit[own]))
        if blocks:
            self.description = f"in blocks of neighbouring {'groups' if grouped else 'rows'}"
        else:
            self.description = "groups kept whole" if grouped else "row by row"

    def masks(self, count: int) -> list[Array]:
        """For each of `count` splits, the rows that it sets aside. All rows get about as many turns."""
        rng, turns = np.random.default_rng(0), np.zeros(self._unit.max() + 1, int)
        masks = []
        for _ in range(count):
            aside = self._aside(turns + rng.random(len(turns)))
            turns += aside
            masks.append(aside[self._unit])
        return masks

    def _in_blocks(self, unit: Array) -> Array:
        block, placed = np.arange(unit.max() + 1), np.zeros(unit.max() + 1, bool)
        for rows in self._rows:
            own = np.unique(unit[rows])
            own = own[~placed[own]]
            if len(rows) > LEAVE_ONE_OUT_UP_TO and len(own) > FOLDS:
                block[own] = block.max() + 1 + np.arange(len(own)) * FOLDS // len(own)
            placed[own] = True
        return in_order_of_appearance(block[unit])

    def _aside(self, rank: Array) -> Array:
        """The mask of the units to set aside, taking those of lowest `rank` first."""
        aside, decided = (np.zeros(len(rank), bool) for _ in range(2))
        for rows, keep in zip(self._rows, self._keep, strict=True):
            own, sizes = np.unique(self._unit[rows], return_counts=True)
            count, wanted = int(sizes[aside[own]].sum()), HELD_SHARE * len(rows)
            for i in sorted(np.flatnonzero(~decided[own]), key=lambda i: rank[own[i]]):
                nearer = count + sizes[i] / 2 <= wanted
                if (nearer or not count) and (count + sizes[i] <= len(rows) - keep or len(rows) == 1):
                    aside[own[i]] = True
                    count += int(sizes[i])
            decided[own] = True
        return aside


def thinned(data: Dataset, rows: Array, most: int) -> Array:
    """The numbers of the rows in the mask `rows`: at most `most` of a class, evenly spread."""
    by_class = (np.flatnonzero(rows & (data.classes == name)) for name in set(data.classes))
    return np.sort(np.concatenate([own[evenly(len(own), most)] for own in by_class]))
