"""The base of methods that are fitted on a bounded sample of the reference."""

from dataclasses import dataclass
from typing import Annotated

import msgspec
import numpy as np

from spectrawatch.base.arrays import Array
from spectrawatch_trainer.data.copies import first_near_copies
from spectrawatch_trainer.data.sampling import FEWEST_ROWS, evenly
from spectrawatch_trainer.methods.base import Fit, OneClassModel


@dataclass(kw_only=True, eq=False, repr=False)
class SampledModel(OneClassModel[Fit]):
    """A method whose cost, or whose graph, would grow faster than the number of reference rows.

    It is fitted on at most `most_rows` of them, evenly spread; all rows are held out to set the limit.
    """

    most_rows: Annotated[int, msgspec.Meta(ge=FEWEST_ROWS, le=10_000)] = 1000

    def _sample(self, rows: Array) -> Array:
        """Without copies, whose distance of zero upsets every estimate of density."""
        distinct = np.unique(first_near_copies(rows))
        sample: Array = rows[distinct[evenly(len(distinct), self.most_rows)]]
        return sample
