"""Which reference rows are held out together."""

from dataclasses import dataclass, replace

import numpy as np

from spectrawatch.base.arrays import Array
from spectrawatch_trainer.data.copies import first_near_copies
from spectrawatch_trainer.data.neighbours import blocks_of_like_rows

FOLDS = 10
LEAVE_ONE_OUT_UP_TO = 50
FEWEST_TO_FIT = 5


@dataclass(frozen=True)
class Folds:
    """`number` is each row's fold, and `unit` its group of rows that are no independent evidence."""

    number: Array
    unit: Array
    description: str

    def __len__(self) -> int:
        return int(self.number.max()) + 1

    def masks(self) -> list[Array]:
        """For each fold, the rows that it holds out."""
        return [self.number == fold for fold in range(len(self))]

    def take(self, rows: Array) -> "Folds":
        """The folds of the rows in this mask."""
        return replace(self, number=in_order_of_appearance(self.number[rows]), unit=self.unit[rows])

    @property
    def smallest_fit(self) -> int:
        """The fewest rows that any fold leaves to fit on."""
        return int(len(self.number) - np.bincount(self.number).max())


def in_order_of_appearance(labels: Array) -> Array:
    """Number the distinct labels from 0."""
    numbers: dict[object, int] = {}
    return np.array([numbers.setdefault(label, len(numbers)) for label in labels.tolist()], int)


def units(groups: Array) -> Array:
    """Number the groups from 0. A row whose group is "" stands alone."""
    labels = [f"group {group}" if group != "" else f"row {i}" for i, group in enumerate(groups.tolist())]
    return in_order_of_appearance(np.array(labels))


def has_batches(unit: Array) -> bool:
    """Whether the groups are batches, and not single rows or pairs of replicates."""
    return len(unit) >= 3 * len(np.unique(unit))


def make_folds(spectra: Array, groups: Array | None = None) -> Folds:
    """Groups and near copies leave together; so do neighbours, which are often close in time."""
    copies, n = first_near_copies(spectra), len(spectra)
    alone = in_order_of_appearance(copies)
    if groups is None or (groups == "").all():
        if (blocks := blocks_of_like_rows(spectra[np.unique(copies)])) is not None:
            number = blocks[np.unique(copies, return_inverse=True)[1]]
            return Folds(number, alone, f"{blocks.max() + 1} blocks of neighbouring rows, which are alike")
        if n <= LEAVE_ONE_OUT_UP_TO:
            return Folds(alone, alone, "one row at a time")
        return Folds(_blocks(alone), alone, f"{FOLDS} blocks of neighbouring rows")
    unit = in_order_of_appearance(units(groups)[copies])
    count = int(unit.max()) + 1
    whole = n <= LEAVE_ONE_OUT_UP_TO or count <= FOLDS
    how = f"one of {count} groups at a time" if whole else f"{count} groups, kept whole, in {FOLDS} folds"
    # Named single samples are no replicates of their neighbours. Neighbouring batches are still alike.
    spread = _blocks(unit) if has_batches(unit) else unit % FOLDS
    folds = Folds(unit if whole else spread, unit, how)
    if folds.smallest_fit >= FEWEST_TO_FIT:
        return folds
    why = "there is a single group" if count == 1 else "nearly all rows are in one group"
    return Folds(_blocks(alone), alone, f"blocks of neighbouring rows, since {why}")


def stratified(folds: Folds, kind: Array) -> Folds:
    """With a block of each `kind` in every fold, so that no kind is held out all at once."""
    blocks = (np.diff(folds.number[np.argsort(folds.unit)]) >= 0).all()
    if len(folds) > folds.unit.max() or not blocks:
        return folds
    # A group that spans kinds goes with its first row.
    kind = kind[np.unique(folds.unit, return_index=True)[1]][folds.unit]
    number = np.empty(len(kind), int)
    for own in (kind == each for each in np.unique(kind)):
        number[own] = _blocks(in_order_of_appearance(folds.unit[own]))
    return replace(folds, number=number)


def dealt_out(folds: Folds, rows: Array) -> Folds:
    """With the rows in this mask dealt out over the folds of the others, although they are one group."""
    number = np.empty(len(rows), int)
    number[~rows] = in_order_of_appearance(folds.number[~rows])
    number[rows] = np.arange(rows.sum()) * (number[~rows].max() + 1) // rows.sum()
    return Folds(number, folds.unit, f"{folds.description}, and a separate kind in parts")


def _blocks(unit: Array) -> Array:
    count = int(unit.max()) + 1
    blocks: Array = unit * min(FOLDS, count) // count
    return blocks
