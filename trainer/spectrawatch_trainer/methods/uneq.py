"""UNEQ: Hotelling's T2 on principal component scores.

Derde & Massart, Anal. Chim. Acta 184 (1986) 33; Tracy, Young & Mason, J. Qual. Technol. 24 (1992) 88.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.stats import beta

from spectrawatch.base.arrays import Array
from spectrawatch_trainer.limits.published import hotelling
from spectrawatch_trainer.limits.tails import Tail
from spectrawatch_trainer.methods.fence import Fence
from spectrawatch_trainer.methods.pca_model import PcaModel


@dataclass(kw_only=True, eq=False, repr=False)
class Uneq(PcaModel):
    """The distance is T2 (the output h), which cannot see a band that lies outside the components.

    So a fence on q takes over for a spectrum far from them. With `limits="training"` there is no fence.

    >>> from chemotools.datasets import load_coffee
    >>> spectra = load_coffee()[0].to_numpy()
    >>> Uneq().fit(spectra[:20]).predict(spectra[20:23])
    array([-1, -1, -1])
    """

    name: ClassVar[str] = "uneq"

    def training_row_limit(self) -> float:
        """The published limit of T2 for the rows that the model was fitted on."""
        n, components = len(self.training_), len(self.fit_)
        return float((n - 1) ** 2 / n * beta.isf(self.alpha, components / 2, (n - components - 1) / 2))

    def _accepts(self, training: Array, new: Array, components: int) -> int:
        return int((new[:, 0] <= hotelling(len(training), components)(np.array(self.alpha))).sum())

    def _scale(self, statistics: Array) -> None:
        self.fence_ = Fence.around(statistics[:, 0], statistics[:, 1], self.alpha)

    def _combine(self, statistics: Array) -> Array:
        h = statistics[:, 0]
        return h if self.limits == "training" else self.fence_(h, statistics[:, 1])

    def _published_tail(self) -> Tail:
        return hotelling(len(self.training_), len(self.fit_))

    def _deviations(self, rows: Array) -> list[Array]:
        q_weight = 0 if self.limits == "training" else self.fence_.distance / self.fence_.size
        return self.fit_.deviations(rows, 1, q_weight)
