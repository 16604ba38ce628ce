"""The default model: five distances that catch different faults, joined by a soft maximum."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from spectrawatch.base.arrays import Array
from spectrawatch_trainer.data.sampling import sample_rows
from spectrawatch_trainer.limits.tails import Tail, fitted_tail
from spectrawatch_trainer.methods.base import Count, OneClassModel
from spectrawatch_trainer.methods.consensus_members import (
    FLOOR,
    MEMBERS,
    MOST_FITTED,
    Members,
    Settings,
    Vote,
    possible_components,
    usual_components,
)
from spectrawatch_trainer.methods.diagnostics import Diagnostics
from spectrawatch_trainer.methods.pca_model import too_many_components
from spectrawatch_trainer.methods.reference_rows import Reference, in_row_order
from spectrawatch_trainer.preprocessing.chain import Chain

# Added to the shares in an explanation. The fine residuals place a band best, whichever member saw it.
EXPLAINING = np.array([0, 0, 0, 0.5, 0.5])


@dataclass(kw_only=True, eq=False, repr=False)
class Consensus(OneClassModel[Members]):
    """A model that needs no settings.

    `components` is how many principal components the member `detail` leaves out. `views` says whether
    the columns are a spectrum to take the slope of; by default they are, unless they are autoscaled.

    >>> from chemotools.datasets import load_coffee
    >>> spectra = load_coffee()[0].to_numpy()
    >>> Consensus().fit(spectra[:20]).predict(spectra[20:23])
    array([-1, -1, -1])
    """

    name: ClassVar[str] = "consensus"
    default_steps: ClassVar[str] = "none"
    learns_faults: ClassVar[bool] = True
    # Else the member that the line raises most, such as detail by more noise, sets the limit for all five.
    weighs_on_the_line: ClassVar[bool] = True
    has_published_limit: ClassVar[bool] = False

    components: Count | None = None
    views: bool | None = None

    def _choose(self, reference: Reference) -> None:
        sizes = len(reference), reference.folds.smallest_fit, reference.prepared.shape[1]
        if self.components and self.components > possible_components(*sizes):
            raise too_many_components(self.components, possible_components(*sizes), reference)
        self.chosen_["views"] = reference.spectral if self.views is None else self.views
        self.chosen_["components"] = self.components or usual_components(*sizes)

    def _fit_and_hold_out(self, reference: Reference) -> tuple[Members, Array]:
        fitted, parts = reference.prepared[sample_rows(len(reference), MOST_FITTED)], []
        self.settings_ = Settings.choose(fitted, self.chosen_["views"], self.chosen_["components"])
        for held in reference.folds.masks():
            others = np.flatnonzero(~held)[sample_rows((~held).sum(), MOST_FITTED)]
            chain, rows = Chain.fit(reference.chain.steps, reference.raw[others])
            parts.append(self._measure_all(self._fit(rows), chain(reference.raw[held])))
        return self._fit(fitted), in_row_order(reference, parts)

    def _fit(self, rows: Array) -> Members:
        return Members.fit(rows, self.settings_)

    def _measure(self, fit: Members, rows: Array) -> Array:
        return fit.distances(rows)

    def _scale(self, statistics: Array) -> None:
        self.vote_ = Vote.estimate(statistics, int(self.folds_.unit.max()) + 1)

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
        """The names of the members."""
        return Diagnostics(members=MEMBERS)
