"""The self-organising-map quality index, SOMQC.

Kittiwachana et al., Anal. Chem. 82 (2010) 5972.
"""

import math
from dataclasses import dataclass
from typing import Annotated, ClassVar, TypeAlias

import msgspec
import numpy as np
from scipy.spatial.distance import cdist

from spectrawatch.base.arrays import Array
from spectrawatch.errors import UserError
from spectrawatch_trainer.data.sampling import evenly
from spectrawatch_trainer.learners.kohonen import grid_distances, train_map
from spectrawatch_trainer.learners.pca import fit_pca
from spectrawatch_trainer.learners.points import Points
from spectrawatch_trainer.limits.tails import Tail, percentile_tail
from spectrawatch_trainer.methods.base import Seed
from spectrawatch_trainer.methods.diagnostics import Diagnostics, MapFigures
from spectrawatch_trainer.methods.reference_rows import Reference
from spectrawatch_trainer.methods.sampled import SampledModel
from spectrawatch_trainer.tracing.operations import smallest

Rate: TypeAlias = Annotated[float, msgspec.Meta(gt=0, lt=1)]

# The map is trained on principal component scores. Up to one more row than this, they hold everything.
MOST_DIMENSIONS = 32
MOST_PAIRED = 200


@dataclass(frozen=True)
class Map:
    """A trained map's units, and its training curve."""

    units: Points
    curve: Array


@dataclass(kw_only=True, eq=False, repr=False)
class Som(SampledModel[Map]):
    """The distance from a spectrum to the nearest unit of a map, or that `percentile` of those to all.

    The map has `grid` units a side, by default from the number of rows. The learning rate falls in a line
    from `learning_start` to `learning_end`. Fitted: `training_curve_` (the mean nearest distance in each
    epoch), and `hits_` and `u_matrix_` [grid, grid] (rows nearest a unit; its distance to its neighbours).

    >>> from chemotools.datasets import load_coffee
    >>> spectra = load_coffee()[0].to_numpy()
    >>> Som().fit(spectra[:20]).predict(spectra[20:23])
    array([-1, -1, -1])
    """

    name: ClassVar[str] = "som"
    search_space: ClassVar = {"percentile": (0, 10, 25, 50)}

    grid: Annotated[int, msgspec.Meta(ge=2, le=50)] | None = None
    epochs: Annotated[int, msgspec.Meta(ge=1, le=10_000)] = 100
    learning_start: Rate = 0.05
    learning_end: Rate = 0.01
    percentile: Annotated[float, msgspec.Meta(ge=0, le=100)] = 0
    random_state: Seed = 0

    def _choose(self, reference: Reference) -> None:
        possible = math.isqrt(min(len(self._sample(rows[~held])) for held, rows in reference.splits()))
        if self.grid and self.grid > possible:
            raise UserError(
                f"a grid of {self.grid} by {self.grid} has more units than there are spectra to fit; "
                f"at most {possible} by {possible} is possible, held out {reference.folds.description}"
            )
        usual = int(math.sqrt(5 * math.sqrt(min(len(reference), self.most_rows))))
        self.chosen_["grid"] = self.grid or min(usual, possible)

    def _fit(self, rows: Array) -> Map:
        rows = self._sample(rows)
        pca = fit_pca(rows, MOST_DIMENSIONS)
        scores = (rows - pca.mean) @ pca.loadings
        starts = np.random.default_rng(self.random_state).permutation(len(rows))[: self.chosen_["grid"] ** 2]
        rates = np.linspace(self.learning_start, self.learning_end, self.epochs)
        units, curve = train_map(scores, scores[starts], rates)
        return Map(Points(pca.mean, units @ pca.loadings.T), curve)

    def _measure(self, fit: Map, rows: Array) -> Array:
        squares = fit.units.squared_distances(rows)
        if not self.percentile:
            nearest: Array = np.sqrt(squares.min(axis=1, keepdims=True))
            return nearest
        place = self.percentile / 100 * (squares.shape[1] - 1)
        below, above = (
            np.sqrt(smallest(squares, rank + 1).max(axis=1, keepdims=True))
            for rank in (math.floor(place), math.ceil(place))
        )
        index: Array = below + place % 1 * (above - below)
        return index

    def _fit_and_hold_out(self, reference: Reference) -> tuple[Map, Array]:
        fit, held_out = super()._fit_and_hold_out(reference)
        side, units = self.chosen_["grid"], fit.units.offsets
        nearest = fit.units.squared_distances(reference.prepared).argmin(axis=1)
        self.training_curve_ = fit.curve
        self.hits_ = np.bincount(nearest, minlength=side * side).reshape(side, side)
        self.u_matrix_ = (cdist(units, units) * (grid_distances(side) == 1)).sum(axis=1).reshape(side, side)
        return fit, held_out

    def _published_tail(self) -> Tail:
        """Hodges-Lehmann: the means of all pairs of held-out indices."""
        indices = np.sort(self.held_out_)[evenly(len(self.held_out_), MOST_PAIRED)]
        means = np.add.outer(indices, indices)[np.triu_indices(len(indices))] / 2
        return percentile_tail(means, np.arange(len(means)))

    def diagnostics(self) -> Diagnostics:
        """The map."""
        return Diagnostics(map=MapFigures(self.training_curve_, self.hits_, self.u_matrix_))

    def _deviations(self, rows: Array) -> list[Array]:
        return [self.fit_.units.residuals(rows) / self.limit_.accept]
