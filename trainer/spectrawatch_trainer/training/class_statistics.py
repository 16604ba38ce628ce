"""Which points describe each class, which tell two classes apart, and how far apart they lie.

Wold, Pattern Recognit. 8 (1976) 127.
"""

import itertools
from collections.abc import Mapping, Sequence

import numpy as np

from spectrawatch.axis import Axis
from spectrawatch.base.arrays import Array
from spectrawatch.errors import UserError
from spectrawatch_trainer.data.sampling import evenly
from spectrawatch_trainer.learners.pca import MOST_AUTOMATIC, Pca, fit_pca
from spectrawatch_trainer.preprocessing.chain import Chain
from spectrawatch_trainer.preprocessing.prepared_axis import prepared_axis
from spectrawatch_trainer.preprocessing.steps import Step, describe, make_steps

MOST_ROWS = 500
EXPLAINED = 0.95
WELL_SEPARATED = 3


class ClassStatistics:
    """From one PCA a class, after steps that are fitted to all classes together, so that units agree.

    `spectra` holds each class's raw rows. A class with no entry in `components` gets the fewest that
    explain 95% of its variance. The powers have one value for each point of `axis`.
    """

    def __init__(
        self,
        spectra: Mapping[str, Array],
        axis: Axis,
        steps: str | Sequence[str | Step] = "none",
        components: Mapping[str, int | None] | None = None,
    ) -> None:
        raw = [rows[evenly(len(rows), MOST_ROWS)] for rows in spectra.values()]
        chain, pooled = Chain.fit(make_steps(steps, axis), np.vstack(raw))
        prepared = dict(zip(spectra, np.split(pooled, np.cumsum([len(r) for r in raw[:-1]])), strict=True))
        models = {name: _class_model(rows, (components or {}).get(name)) for name, rows in prepared.items()}
        self.axis, self.preprocess = prepared_axis(axis, chain, pooled.shape[1]), describe(steps)
        self.components = {name: len(pca) for name, pca in models.items()}
        # Keeps a point that never varies from dividing zero by zero.
        self._floor = 1e-20 * float(pooled.var(axis=0).max())
        self._variance = {name: rows.var(axis=0, ddof=1) for name, rows in prepared.items()}
        self._residual = {
            (model, name): (pca.project(rows)[1] ** 2).sum(axis=0)
            / (len(rows) - (len(pca) + 1 if model == name else 0))
            + self._floor
            for model, pca in models.items()
            for name, rows in prepared.items()
        }

    def modelling_power(self, name: str) -> Array:
        """Near 1 where the class's model describes a point well; 0 or less where it is only noise."""
        self._require(name)
        power: Array = 1 - np.sqrt(self._residual[name, name] / (self._variance[name] + self._floor))
        return power

    def discrimination_power(self, first: str, second: str) -> Array:
        """Near 1 where a point does not tell the two classes apart; above 3 where it does so well."""
        across, within = self._across_and_within(first, second)
        power: Array = np.sqrt(across / within)
        return power

    def distance(self, first: str, second: str) -> float:
        """Near 1 for classes that overlap; above 3 for well separated ones."""
        across, within = self._across_and_within(first, second)
        return float(np.sqrt(across.sum() / within.sum()))

    def pairs(self) -> list[tuple[str, str]]:
        """Every two classes, the nearest first."""
        return sorted(itertools.combinations(self.components, 2), key=lambda pair: self.distance(*pair))

    def peak(self, power: Array) -> str:
        """A power's largest value and its place, in words."""
        point = int(power.argmax())
        return f"{power[point]:.2f} at {self.axis.span(point, point)}"

    def _require(self, *names: str) -> None:
        for name in names:
            if name not in self.components:
                raise UserError(f"there is no class {name!r}; there are {', '.join(self.components)}")

    def _across_and_within(self, first: str, second: str) -> tuple[Array, Array]:
        self._require(first, second)
        v = self._residual
        return v[first, second] + v[second, first], v[first, first] + v[second, second]


def _class_model(rows: Array, components: int | None) -> Pca:
    pca = fit_pca(rows, min(components or min(MOST_AUTOMATIC, len(rows) // 4), len(rows) - 2))
    if components:
        return pca
    return pca.first(1 + int((pca.variances.cumsum() < EXPLAINED * rows.var(axis=0, ddof=1).sum()).sum()))
