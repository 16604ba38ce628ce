"""Data-driven SIMCA.

Pomerantsev, J. Chemom. 22 (2008) 601; Pomerantsev & Rodionova, J. Chemom. 28 (2014) 429 and 518.
"""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal

import numpy as np
from scipy.special import chdtri, chndtr

from spectrawatch.base.arrays import Array
from spectrawatch.errors import UserError
from spectrawatch_trainer.learners.pca import Pca, fit_pca
from spectrawatch_trainer.learners.procrustes import procrustes_distances
from spectrawatch_trainer.limits.chi_square import ScaledChiSquare
from spectrawatch_trainer.limits.tails import Limit, Tail
from spectrawatch_trainer.methods.diagnostics import Acceptance, Diagnostics
from spectrawatch_trainer.methods.pca_model import PcaModel
from spectrawatch_trainer.methods.reference_rows import Reference
from spectrawatch_trainer.preprocessing.chain import Chain


@dataclass(frozen=True)
class FullDistance:
    """f = Nh h/h0 + Nq q/q0, a chi-square with Nh + Nq degrees of freedom."""

    h: ScaledChiSquare
    q: ScaledChiSquare

    @classmethod
    def estimate(cls, distances: Array, estimates: str) -> "FullDistance":
        """From h and q [n, 2], by `classic` or `robust` estimates."""
        fit = ScaledChiSquare.robust if estimates == "robust" else ScaledChiSquare.classic
        return cls(fit(distances[:, 0]), fit(distances[:, 1]))

    @property
    def degrees(self) -> int:
        """The degrees of freedom of the full distance."""
        return self.h.degrees + self.q.degrees

    def __call__(self, distances: Array) -> Array:
        """The full distance [n] of h and q [n, 2]."""
        f: Array = distances @ np.array([self.h.weight, self.q.weight])
        return f

    def tail(self, p: Any) -> Any:
        """The full distance that the share `p` of good product exceeds."""
        return chdtri(self.degrees, p)


@dataclass(kw_only=True, eq=False, repr=False)
class DDSimca(PcaModel):
    """The full distance f of a spectrum within (h) and from (q) the space of the principal components.

    `estimates` fits the distributions of h and q by moments ("classic") or by quartiles ("robust").
    `validation` holds rows out by refitting in each fold, or by Procrustes cross-validation.
    With `limits="training"` it is the published method. Fitted: `full_distance_` (h0, Nh, q0 and Nq).

    >>> from chemotools.datasets import load_coffee
    >>> spectra = load_coffee()[0].to_numpy()
    >>> DDSimca(components=2).fit(spectra[:20]).predict(spectra[20:23])
    array([-1, -1, -1])
    """

    name: ClassVar[str] = "dd-simca"
    outputs: ClassVar[tuple[str, ...]] = ("h", "q", "f")

    estimates: Literal["classic", "robust"] = "classic"
    validation: Literal["folds", "procrustes"] = "folds"

    def _fit_and_hold_out(self, reference: Reference) -> tuple[Pca, Array]:
        pca, held_out = super()._fit_and_hold_out(reference)
        if self.validation == "procrustes":
            held_out = procrustes_distances(pca, reference.prepared, reference.folds.unit)
        return pca, held_out

    def _accepts(self, training: Array, new: Array, components: int) -> int:
        f = FullDistance.estimate(training, self.estimates)
        return int((f(new) <= f.tail(self.alpha)).sum())

    def _scale(self, statistics: Array) -> None:
        self.full_distance_ = FullDistance.estimate(statistics, self.estimates)

    def _combine(self, statistics: Array) -> Array:
        return self.full_distance_(statistics)

    def _published_tail(self) -> Tail:
        return self.full_distance_.tail

    def _outputs(self, statistics: Array, distance: Array) -> list[Array]:
        return [statistics[:, 0], statistics[:, 1], distance]

    def _deviations(self, rows: Array) -> list[Array]:
        return self.fit_.deviations(rows, self.full_distance_.h.weight, self.full_distance_.q.weight)

    def diagnostics(self) -> Diagnostics:
        """Those of a PCA model, and the type II error."""
        return replace(super().diagnostics(), type_two_error=self.type_two_error)

    def _acceptance(self) -> Acceptance:
        f = self.full_distance_
        return Acceptance(np.array([part.degrees / part.weight for part in (f.h, f.q)]), self._distance)

    def suspects(self, X: Array) -> Array:
        """As published: set aside outliers by robust estimates, refit, and repeat until none is left."""
        if not self._published:
            return super().suspects(X)
        kept, components = np.ones(len(X), bool), self.chosen_["components"]
        statistics = self.training_statistics_
        while True:
            f = FullDistance.estimate(statistics, "robust")
            outliers = f(statistics) > Limit.from_tail(f.tail, self.alpha, len(statistics)).outlier
            if not outliers.any() or (~outliers).sum() < max(len(X) / 2, components + 2):
                return np.flatnonzero(~kept)
            kept[np.flatnonzero(kept)[outliers]] = False
            rows = Chain.fit(self.chain_.steps, X[kept])[1]
            statistics = self._measure_all(fit_pca(rows, components), rows)

    def roles(self, X: Any, foreign: bool = False) -> Array:
        """Regular, extreme or outlier for rows of the class; alien or external for one `foreign` class."""
        f = self.distance(X)
        if foreign:
            return np.where(f <= self._aliens(f).max(), "alien", "external")
        return np.select(
            [f <= self.limit_.accept, f <= self.limit_.outlier], ["regular", "extreme"], "outlier"
        )

    def type_two_error(self, X: Any) -> float:
        """Beta: the chance of accepting the foreign class that `X` (3 rows or more) is a sample of."""
        aliens, k = self._aliens(self.distance(X)), self.full_distance_.degrees
        spread = max((aliens / aliens.mean()).var(ddof=1), 1e-9)
        total = (2 + np.sqrt(max(4 - 2 * k * spread, 0))) / spread
        return float(chndtr(self.limit_.accept * total / aliens.mean(), k, max(total - k, 0)))

    def _aliens(self, f: Array) -> Array:
        """The distances that one non-central chi-square can describe, once the farthest are left out."""
        if len(f) < 3:
            raise UserError(f"the type II error needs 3 foreign spectra or more, and there are {len(f)}")
        f = np.sort(f)
        while len(f) > 2 and self.full_distance_.degrees * (f / f.mean()).var(ddof=1) > 2:
            f = f[:-1]
        return f
