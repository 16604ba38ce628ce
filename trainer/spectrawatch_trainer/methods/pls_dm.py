"""PLS density modelling: PLS towards each row's local density, then potential functions and Q.

Oliveri et al., Anal. Chim. Acta 851 (2014) 30; Forina et al., J. Chemom. 5 (1991) 435.
"""

from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np
from scipy.special import chdtri, logsumexp

from spectrawatch.base.arrays import Array
from spectrawatch.errors import UserError
from spectrawatch_trainer.learners.pls import Pls, fit_pls
from spectrawatch_trainer.learners.points import Points
from spectrawatch_trainer.limits.published import box, each_of_two
from spectrawatch_trainer.limits.tails import Tail
from spectrawatch_trainer.methods.base import Count, Positive
from spectrawatch_trainer.methods.diagnostics import Acceptance, Choice, Diagnostics, Projection
from spectrawatch_trainer.methods.fence import Fence
from spectrawatch_trainer.methods.pca_model import most_components, too_many_components, with_dominant
from spectrawatch_trainer.methods.reference_rows import Reference, in_row_order, splits
from spectrawatch_trainer.methods.sampled import SampledModel
from spectrawatch_trainer.tracing.operations import log_sum_exp


@dataclass(frozen=True)
class Potential:
    """A PLS model, and the training rows in its standardised scores."""

    pls: Pls
    members: Points


@dataclass(kw_only=True, eq=False, repr=False)
class PlsDm(SampledModel[Potential]):
    """A spectrum must lie where the class is dense in the PLS scores, and have a small residual q.

    The response is the summed distance to the nearest `neighbours`. `smoothing` is the width of each row's
    potential, in standard deviations. `critical` sets the least potential by the equivalent determinant or
    by a percentile. The output `sparsity` is -2 ln of the potential, as a share of the highest possible.
    Fitted: `by_components_`, the validation sensitivity for 1, 2, ... components, unless they were given.

    >>> from chemotools.datasets import load_coffee
    >>> spectra = load_coffee()[0].to_numpy()
    >>> PlsDm().fit(spectra[:20]).predict(spectra[20:23])
    array([-1, -1, -1])
    """

    name: ClassVar[str] = "pls-dm"
    outputs: ClassVar[tuple[str, ...]] = ("sparsity", "q")
    search_space: ClassVar = {
        "components": (1, 2, 3, 4, 6, 8, 10),
        "smoothing": (0.8, 0.6, 0.4),
        "neighbours": (5, 3, 1),
    }

    components: Count | None = None
    neighbours: Count = 3
    smoothing: Positive = 0.6
    critical: Literal["determinant", "percentile"] = "determinant"

    def _fit(self, rows: Array) -> Potential:
        rows = self._sample(rows)
        return _potential(self._pls(rows, self.chosen_["components"]), rows)

    def _pls(self, rows: Array, components: int) -> Pls:
        squares = Points.of(rows).squared_distances(rows)
        np.fill_diagonal(squares, np.inf)
        count = min(self.neighbours, len(rows) - 1)
        return fit_pls(rows, np.sqrt(np.partition(squares, count - 1)[:, :count]).sum(axis=1), components)

    def _measure(self, fit: Potential, rows: Array) -> Array:
        scores, residuals = fit.pls.project(rows)
        exponents = fit.members.squared_distances(scores) * (-0.5 / self.smoothing**2)
        sparsity = 2 * (np.log(len(fit.members.offsets)) - log_sum_exp(exponents))
        return np.stack([sparsity, np.vecdot(residuals, residuals)], axis=1)

    def _fit_and_hold_out(self, reference: Reference) -> tuple[Potential, Array]:
        """Components are nested, so one PLS a fold gives the held-out statistics for each number of them."""
        asked = self.components or most_components(reference)
        folds = []
        for held, rows in splits(reference):
            fitted = self._sample(rows[~held])
            pls = self._pls(fitted, asked)
            numbers = [len(pls)] if self.components else range(1, len(pls) + 1)
            if len(pls) < (self.components or 1):
                raise self._too_many(len(pls), reference)
            folds.append([self._measure_all(_potential(pls.first(a), fitted), rows[held]) for a in numbers])
        candidates = [in_row_order(reference, parts) for parts in zip(*folds, strict=False)]
        chosen = self.chosen_["components"] = self.components or self._pick(candidates)
        return self._fit(reference.prepared), candidates[0 if self.components else chosen - 1]

    def _too_many(self, possible: int, reference: Reference) -> UserError:
        if possible and self.components:
            return too_many_components(self.components, possible, reference)
        return UserError(
            "pls-dm finds no direction in which these reference spectra grow denser and that leaves a "
            "residual; use measured spectra, with their noise, from several samples, or another method"
        )

    def _pick(self, candidates: list[Array]) -> int:
        """The validation sensitivity nearest 1 - alpha; of equals, the fewest components."""
        alpha = np.array([self.alpha])
        self.by_components_ = np.array(
            [(s <= self._part_limits(s, a, alpha)).all(axis=1).mean() for a, s in enumerate(candidates, 1)]
        )
        chosen = int(np.abs(self.by_components_ - (1 - self.alpha)).argmin()) + 1
        self.notes_.append(f"Components: {chosen}, where validation comes nearest the promised alpha.")
        if self.limits == "training":
            return chosen
        return with_dominant(chosen, np.array([s[:, 1].sum() for s in candidates]), self.notes_)

    def _part_limits(self, statistics: Array, components: int, p: Array) -> Array:
        """The limits of the sparsity and of q, as [len(p), 2]."""
        sparsity, level = statistics[:, 0], each_of_two(p)
        if self.critical == "percentile":
            limit = np.quantile(sparsity, 1 - level)
        else:
            mean_potential = logsumexp(-sparsity / 2) - np.log(len(sparsity))
            limit = chdtri(components, level) - components * np.log(2) - 2 * mean_potential
        return np.column_stack([limit, box(statistics[:, 1])(level)])

    def _scale(self, statistics: Array) -> None:
        self.part_limits_ = self._part_limits(statistics, len(self.fit_.pls), np.array([self.alpha]))[0]
        self.fence_ = Fence.around((statistics / self.part_limits_).sum(axis=1), statistics[:, 1], self.alpha)

    def _combine(self, statistics: Array) -> Array:
        """As published, each part must pass. Their sum is smoother, and so takes a fitted limit better.

        The sparsity varies far more than q does, so a fence sees to a q that is plainly too high.
        """
        reduced = statistics / self.part_limits_
        if self.limits == "training":
            distance: Array = reduced.max(axis=1)
            return distance
        return self.fence_(reduced.sum(axis=1), statistics[:, 1])

    def _published_tail(self) -> Tail:
        return lambda p: self._combine(self._part_limits(self.training_statistics_, len(self.fit_.pls), p))

    def diagnostics(self) -> Diagnostics:
        """The choice of components, the PLS model and the plane of sparsity and q."""
        pls = self.fit_.pls
        return Diagnostics(
            choice=None if self.components else Choice("sensitivity", self.by_components_),
            projection=Projection("LV", pls.mean, pls.rotation, pls.loadings),
            acceptance=Acceptance(self.held_out_statistics_[self.kept_].mean(axis=0), self._distance),
        )

    def _deviations(self, rows: Array) -> list[Array]:
        pls, (sparsity_limit, q_limit) = self.fit_.pls, self.part_limits_
        scores, residuals = pls.project(rows)
        directions = pls.loadings / np.linalg.norm(pls.loadings, axis=0)
        inside = self.fit_.members.residuals(scores) @ (directions.T / self.smoothing)
        return [inside / np.sqrt(sparsity_limit), residuals / np.sqrt(q_limit)]


def _potential(pls: Pls, rows: Array) -> Potential:
    return Potential(pls, Points.of(rows @ pls.rotation - pls.mean @ pls.rotation))
