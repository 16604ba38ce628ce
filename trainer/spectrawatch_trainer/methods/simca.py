"""Classic SIMCA: Wold's F-test, or the rules on T2 and Q.

Wold, Pattern Recognit. 8 (1976) 127; Jackson & Mudholkar, Technometrics 21 (1979) 341.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Literal

import numpy as np
from scipy import stats

from spectrawatch.base.arrays import Array
from spectrawatch_trainer.data.sampling import chunks, rows_where
from spectrawatch_trainer.learners.pca import Pca, distances_by_components
from spectrawatch_trainer.limits.published import (
    box,
    each_of_two,
    hotelling,
    jackson_mudholkar,
    residual_moments,
)
from spectrawatch_trainer.limits.tails import Tail
from spectrawatch_trainer.methods.diagnostics import Acceptance, Choice, Diagnostics
from spectrawatch_trainer.methods.fence import Fence
from spectrawatch_trainer.methods.pca_model import PcaModel
from spectrawatch_trainer.methods.reference_rows import Reference

# A further component must bring the prediction error below this share of what it was.
WORTH_A_COMPONENT = 0.95
BOX_MARGIN = 0.5


@dataclass(frozen=True)
class BoxedPca(Pca):
    """With the range of the `count` training rows' scores, and their sum of q for 1, 2, ... components."""

    low: Array
    high: Array
    q_sums: Array
    count: int

    @classmethod
    def around(cls, pca: Pca, rows: Array) -> "BoxedPca":
        """The PCA with a box around the scores of these rows."""
        scores = rows @ pca.loadings - pca.mean @ pca.loadings
        margin = BOX_MARGIN * np.sqrt(pca.variances)
        low, high = scores.min(axis=0) - margin, scores.max(axis=0) + margin
        q_sums = distances_by_components([pca], rows)[0][:, :, 1].sum(axis=0)
        return cls(**vars(pca), low=low, high=high, q_sums=q_sums, count=len(rows))

    def first(self, components: int) -> "BoxedPca":
        """The same model with its first `components` only."""
        kept = {name: getattr(self, name)[:components] for name in ("low", "high", "q_sums")}
        return replace(self, **vars(super().first(components)), **kept)

    @property
    def q_weight(self) -> float:
        """What turns q into the ratio of a new row's residual variance to the class's."""
        return float((self.count - len(self) - 1) / self.q_sums[-1])

    def outside(self, scores: Array) -> Array:
        """How far each score lies beyond the box, in its standard deviations. Traceable."""
        beyond: Array = scores - np.minimum(np.maximum(scores, self.low), self.high)
        return beyond / np.sqrt(self.variances)


def _press(pca: Pca, rows: Array) -> Array:
    """With 1, 2, ... components. Each point is predicted from the others, since q alone only ever falls."""
    last, cross, inner = np.zeros(len(pca.mean)), np.zeros(pca.loadings.shape), np.zeros((len(pca),) * 2)
    for scores, residuals in map(pca.project, chunks(rows)):
        last += np.einsum("ij,ij->j", residuals, residuals)
        cross += residuals.T @ scores
        inner += scores.T @ scores
    # With fewer components, a residual is the last one plus the later components' part.
    squares = [
        last + np.vecdot(later := pca.loadings[:, a:], 2 * cross[:, a:] + later @ inner[a:, a:])
        for a in range(1, len(pca) + 1)
    ]
    press: Array = np.vecdot(squares, (1 - (pca.loadings.T**2).cumsum(axis=0)).clip(1e-6) ** -2)
    return press


@dataclass(kw_only=True, eq=False, repr=False)
class Simca(PcaModel):
    """`rule` is "f-test" (residual variance, plus the way to the box of scores), "rectangle" (T2 and Q
    each within its limit) or "combined" (their root sum of squares). The last two take Q's limit from
    `q_limit`. Fitted: `by_components_` is the cross-validated prediction error, PRESS.

    >>> from chemotools.datasets import load_coffee
    >>> spectra = load_coffee()[0].to_numpy()
    >>> Simca(rule="f-test").fit(spectra[:20]).predict(spectra[20:23])
    array([-1, -1, -1])
    """

    name: ClassVar[str] = "simca"
    search_space: ClassVar = {
        "components": PcaModel.search_space["components"],
        "rule": ("combined", "f-test", "rectangle"),
    }

    rule: Literal["f-test", "rectangle", "combined"] = "combined"
    q_limit: Literal["box", "jackson-mudholkar"] = "box"

    def _complete(self, pca: Pca, rows: Array, fitted: Array | slice) -> Pca:
        return BoxedPca.around(pca, rows[fitted]) if self.rule == "f-test" else pca

    def _measure(self, fit: Pca, rows: Array) -> Array:
        if not isinstance(fit, BoxedPca):
            return fit.distances(rows)
        scores, residuals = fit.project(rows)
        outside, q = fit.outside(scores), np.vecdot(residuals, residuals)
        h = (scores * scores / fit.variances).sum(axis=1)
        return np.stack([h, q, fit.q_weight * q + np.vecdot(outside, outside)], axis=1)

    def _assess(self, pcas: Sequence[Pca], rows: Array, masks: Sequence[Array]) -> list[Array]:
        return [_press(pca, rows_where(rows, held)) for pca, held in zip(pcas, masks, strict=True)]

    def _pick(self, figures: Array, rows: int) -> int:
        self.by_components_ = figures
        chosen = int(np.argmax(np.r_[figures[1:] > WORTH_A_COMPONENT * figures[:-1], True])) + 1
        self.notes_.append(f"Components: {chosen}, by cross-validated prediction error (PRESS).")
        return chosen

    def _fit_and_hold_out(self, reference: Reference) -> tuple[Pca, Array]:
        pca, held_out = super()._fit_and_hold_out(reference)
        if self.rule != "f-test" and self.q_limit == "jackson-mudholkar":
            self.residual_moments_ = residual_moments(pca.project(reference.prepared)[1])
        return pca, held_out

    def _scale(self, statistics: Array) -> None:
        if self.rule != "f-test":
            self.part_limits_ = self._part_limits(statistics, np.array([self.alpha]))[0]
            self.fence_ = Fence.around(self._by_rule(statistics), statistics[:, 1], self.alpha)

    def _part_limits(self, statistics: Array, p: Array) -> Array:
        """The limits of T2 and Q, as [len(p), 2]."""
        n, q = len(statistics), statistics[:, 1]
        level = each_of_two(p) if self.rule == "rectangle" else p
        q_tail = box(q) if self.q_limit == "box" else jackson_mudholkar(q, *self.residual_moments_)
        return np.column_stack([hotelling(n, len(self.fit_))(level), q_tail(level)])

    def _combine(self, statistics: Array) -> Array:
        if self.rule == "f-test":
            return statistics[:, 2]
        distance = self._by_rule(statistics)
        # T2 varies far more than Q does, so the rule alone makes little of a Q that is plainly too high.
        return distance if self.limits == "training" else self.fence_(distance, statistics[:, 1])

    def _by_rule(self, statistics: Array) -> Array:
        reduced = statistics / self.part_limits_
        distance: Array = (
            reduced.max(axis=1) if self.rule == "rectangle" else np.sqrt(np.vecdot(reduced, reduced))
        )
        return distance

    def _published_tail(self) -> Tail:
        if self.rule != "f-test":
            return lambda p: self._combine(self._part_limits(self.training_statistics_, p))
        n, (points, components) = len(self.training_), self.fit_.loadings.shape
        # Wold's own count, points - components, is far too strict where there are more points than rows.
        free = min(points, n - 1) - components
        return lambda p: np.asarray(stats.f.isf(p, free, free * (n - components - 1)))

    def diagnostics(self) -> Diagnostics:
        """Those of a PCA model, whose components are chosen by PRESS."""
        choice = None if self.components else Choice("press", self.by_components_)
        return replace(super().diagnostics(), choice=choice)

    def _acceptance(self) -> Acceptance:
        plane, fit = super()._acceptance(), self.fit_
        if not isinstance(fit, BoxedPca):
            return plane
        return replace(plane, distance=lambda statistics: fit.q_weight * statistics[:, 1], score_box=True)

    def _deviations(self, rows: Array) -> list[Array]:
        if not isinstance(self.fit_, BoxedPca):
            return self.fit_.deviations(rows, *(1 / self.part_limits_))
        scores, residuals = self.fit_.project(rows)
        return [self.fit_.outside(scores) @ self.fit_.loadings.T, residuals * np.sqrt(self.fit_.q_weight)]
