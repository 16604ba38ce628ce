"""The reference rows as a method sees them: preprocessed, and split into folds."""

from collections.abc import Iterator, Sequence

from spectrawatch.base.arrays import Array
from spectrawatch_trainer.data.folds import Folds
from spectrawatch_trainer.preprocessing.chain import Chain
from spectrawatch_trainer.preprocessing.steps import Step


class Reference:
    """`prepared` is `raw` after `chain`, which was fitted on all rows."""

    def __init__(self, raw: Array, folds: Folds, steps: Sequence[Step]) -> None:
        self.raw, self.folds = raw, folds
        self.chain, self.prepared = Chain.fit(steps, raw)

    def __len__(self) -> int:
        return len(self.raw)

    def splits(self) -> Iterator[tuple[Array, Array]]:
        """For each fold: the mask of its held-out rows, and all rows as preprocessed without seeing those."""
        for held in self.folds.masks():
            if self.chain.learns:
                yield held, Chain.fit(self.chain.steps, self.raw[~held])[0](self.raw)
            else:
                yield held, self.prepared
