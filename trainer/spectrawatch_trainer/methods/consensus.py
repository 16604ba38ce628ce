"""The default model: five distances that catch different faults, joined by a soft maximum."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from sklearn.preprocessing import StandardScaler

from spectrawatch.base.arrays import Array
from spectrawatch.errors import UserError
from spectrawatch_trainer.data.sampling import FEWEST_POINTS, sample_rows
from spectrawatch_trainer.learners.pca import fit_pca
from spectrawatch_trainer.limits.outliers import most_outliers, outlying, outlying_batch
from spectrawatch_trainer.limits.tails import Tail, fitted_tail
from spectrawatch_trainer.methods.base import Count, OneClassModel, is_spectral
from spectrawatch_trainer.methods.consensus_members import (
    COORDINATES,
    FLOOR,
    MEMBERS,
    MOST_FITTED,
    Members,
    Settings,
    View,
)
from spectrawatch_trainer.methods.diagnostics import Diagnostics
from spectrawatch_trainer.methods.reference_rows import Reference, in_row_order
from spectrawatch_trainer.preprocessing.chain import Chain
from spectrawatch_trainer.preprocessing.formulas import FORMULAS

MOST_COMPONENTS = 10
# How far the largest standard score leads: 0 would be the members' mean, and infinity their maximum.
SHARPNESS = 2.5
# In standard scores, in the order of `MEMBERS`.
HANDICAPS = np.array([1.5, 0.75, 0, -0.25, 2.5])
# Mahalanobis and fine have a further handicap of this much over the number of groups. They see the faintest
# differences, and with few groups those between good batches are not yet known.
FEW_GROUPS, FAINT_MEMBERS = 10.0, np.array([0, 0, 1, 1, 0])
# Added to the shares in an explanation. The fine residuals place a band best, whichever member saw it.
EXPLAINING = np.array([0, 0, 0, 0.5, 0.5])
# Noise at many points is so steady that, without this, a few percent more of it would reject everything.
LEAST_SPREAD = 0.05
# The chance that a clean reference has a row named as a suspect and left out of the fit.
SET_ASIDE_CHANCE = 0.001


@dataclass(frozen=True)
class Vote:
    """A soft maximum of the members' log distances, each standardised on good product."""

    shifts: Array
    spreads: Array

    @classmethod
    def estimate(cls, distances: Array, groups: int) -> "Vote":
        """From the members' distances [n, 5] of good rows, which come from this many groups."""
        logs = np.log(distances)
        spreads = np.maximum(logs.std(axis=0), LEAST_SPREAD)
        return cls(logs.mean(axis=0) / spreads + HANDICAPS + FAINT_MEMBERS * FEW_GROUPS / groups, spreads)

    def scores(self, distances: Array) -> Array:
        """Each member's log weight in the vote, [n, 5]. Traceable."""
        scores: Array = np.log(distances) * (SHARPNESS / self.spreads) - SHARPNESS * self.shifts
        return scores

    def __call__(self, distances: Array) -> Array:
        """Scaled to grow no faster than any member, so that it cannot overflow before they do. Traceable."""
        total = np.logaddexp.reduce(self.scores(distances), axis=1)
        distance: Array = np.exp(total * (self.spreads.min() / SHARPNESS))
        return distance


@dataclass(kw_only=True, eq=False, repr=False)
class Consensus(OneClassModel[Members]):
    """A model that needs no settings, and that a few outliers among the reference rows do not widen.

    `components` is how many principal components the member `detail` leaves out. `views` says whether
    the columns are a spectrum to take the slope of; by default they are, unless they are autoscaled.
    Fitted: `kept_`, the mask of the reference rows that the model was fitted on.

    >>> from chemotools.datasets import load_coffee
    >>> spectra = load_coffee()[0].to_numpy()
    >>> Consensus().fit(spectra[:20]).predict(spectra[20:23])
    array([-1, -1, -1])
    """

    name: ClassVar[str] = "consensus"
    default_steps: ClassVar[str] = "none"
    learns_faults: ClassVar[bool] = True

    components: Count | None = None
    views: bool | None = None

    def _choose(self, reference: Reference) -> None:
        steps = reference.chain.steps
        spectral = is_spectral(self.axis_) and reference.prepared.shape[1] >= FEWEST_POINTS
        spectral &= all(type(step) in FORMULAS and not isinstance(step, StandardScaler) for step in steps)
        self.chosen_["views"] = spectral if self.views is None else self.views
        self.chosen_["components"] = self._components(reference)
        self.kept_ = np.ones(len(reference), bool)
        if reference.keep_all:
            return
        # Similar outliers mask each other, so score all candidates against a fit without them.
        core = self._core(reference)
        statistics = self._hold_out(reference, core)[1]
        logs = np.log(self._vote(statistics[core])(statistics))
        for own in (reference.kind == kind for kind in np.unique(reference.kind)):
            logs[own] -= np.median(logs[own])
        self.kept_ = ~(
            outlying(logs, SET_ASIDE_CHANCE) | outlying_batch(logs, reference.folds.unit, SET_ASIDE_CHANCE)
        )
        if not self.kept_.all():
            self.notes_.append(f"Spectra left out of the fit, as far from the rest: {(~self.kept_).sum()}.")
            reference.refit(reference.raw[self.kept_])
            self.chain_ = reference.chain

    def _components(self, reference: Reference) -> int:
        rows, points = reference.prepared.shape
        fitted = reference.folds.smallest_fit - most_outliers(rows)
        possible = max(1, min(fitted - 2, min(points, COORDINATES) // 2))
        if self.components and self.components > possible:
            raise UserError(
                f"{self.components} components are too many: at most {possible} are possible with these "
                f"{rows} reference spectra, held out {reference.folds.description}"
            )
        return self.components or min(MOST_COMPONENTS, rows // 4, possible)

    def _core(self, reference: Reference) -> Array:
        """All rows but those that stick out most along some principal component."""
        rows = reference.prepared
        views = [rows]
        if self.chosen_["views"]:
            view = View.of_spectra(rows.shape[1])
            views.append(view.slopes(view.bins(rows)))
        sample, components = sample_rows(len(rows), MOST_FITTED), self.chosen_["components"]
        scores = np.hstack([view @ fit_pca(view[sample], components).loadings for view in views])
        offsets = np.empty_like(scores)
        for own in (reference.kind == kind for kind in np.unique(reference.kind)):
            offsets[own] = abs(scores[own] - np.median(scores[own], axis=0))
        typical = np.maximum(np.median(offsets, axis=0), FLOOR * offsets.max())
        core = np.ones(len(rows), bool)
        core[np.argsort(-(offsets / typical).max(axis=1))[: most_outliers(len(rows))]] = False
        return core

    def _hold_out(self, reference: Reference, trusted: Array) -> tuple[Array, Array]:
        """The preprocessed rows to fit on, and every row's distances from a fit to other `trusted` rows."""

        def sample(rows: Array, allowed: Array) -> Array:
            return rows[np.flatnonzero(allowed)[sample_rows(allowed.sum(), MOST_FITTED)]]

        fitted = sample(reference.prepared, trusted)
        self.settings_ = Settings.choose(fitted, self.chosen_["views"], self.chosen_["components"])
        parts = []
        for held in reference.folds.masks():
            # With two groups, the rows set aside can be most of the one that is left.
            allowed = trusted & ~held if (trusted & ~held).sum() > self.settings_.components + 1 else ~held
            chain, rows = Chain.fit(reference.chain.steps, sample(reference.raw, allowed))
            parts.append(self._measure_all(self._fit(rows), chain(reference.raw[held])))
        return fitted, in_row_order(reference, parts)

    def _fit_and_hold_out(self, reference: Reference) -> tuple[Members, Array]:
        rows, statistics = self._hold_out(reference, self.kept_)
        return self._fit(rows), statistics

    def _fit(self, rows: Array) -> Members:
        return Members.fit(rows, self.settings_)

    def _measure(self, fit: Members, rows: Array) -> Array:
        return fit.distances(rows)

    def _scale(self, statistics: Array) -> None:
        self.vote_ = self._vote(self.held_out_statistics_[self.kept_])

    def _vote(self, statistics: Array) -> Vote:
        return Vote.estimate(statistics, int(self.folds_.unit.max()) + 1)

    def _published_tail(self) -> Tail:
        """A training row is its own nearest neighbour, so a limit from those would reject nearly all."""
        self.notes_.append("This method has no limit from training rows, so the held-out one is used.")
        return fitted_tail(self.held_out_, self.folds_.unit)

    def _combine(self, statistics: Array) -> Array:
        return self.vote_(statistics)

    def _deviations(self, rows: Array) -> list[Array]:
        """The members' deviations, joined by their shares of the vote."""
        scores = self.vote_.scores(self.fit_.distances(rows))
        shares = np.exp(scores - np.logaddexp.reduce(scores, axis=1)[:, None]) + EXPLAINING
        parts = np.stack(self.fit_.deviations(rows), axis=1)
        return [(parts * np.sqrt(shares / (np.vecdot(parts, parts) + FLOOR**2))[:, :, None]).sum(axis=1)]

    def diagnostics(self) -> Diagnostics:
        """The names of the members, and the rows that the fit left out."""
        return Diagnostics(members=MEMBERS, unfitted=tuple(np.flatnonzero(~self.kept_).tolist()))

    def suspects(self, X: Array) -> Array:
        """The rows that were left out of the fit."""
        return np.flatnonzero(~self.kept_)
