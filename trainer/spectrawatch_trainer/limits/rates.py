"""Figures of merit: how often a model is wrong, and how well that is known."""

from dataclasses import dataclass

import numpy as np
from scipy.special import betaincinv

from spectrawatch.base.arrays import Array
from spectrawatch_trainer.data.folds import Folds
from spectrawatch_trainer.limits.tails import Kind, covering, held_out_tail


@dataclass(frozen=True)
class Rate:
    """`count` wrong verdicts among `total` spectra, of which `clustering` are worth one independent one."""

    count: int
    total: int
    clustering: float = 1

    @classmethod
    def of(cls, wrong: Array, units: Array) -> "Rate":
        """`units` numbers the groups. Errors that come by the group are less evidence than scattered ones."""
        count, total, groups = int(wrong.sum()), len(wrong), len(np.unique(units))
        if count in (0, total) or groups in (1, total):
            return cls(count, total)
        # The design effect: the rate's variance from group to group, over the binomial one.
        excess = np.bincount(units, wrong - count / total)
        effect = groups / (groups - 1) * (excess @ excess) / (count * (total - count) / (total - 1))
        return cls(count, total, float(np.clip(effect, 1, total)))

    @property
    def value(self) -> float:
        """The observed share."""
        return self.count / self.total

    @property
    def interval(self) -> tuple[float, float]:
        """Clopper and Pearson's 95% interval, for as many spectra as these are worth."""
        wrong, right = self.count / self.clustering, (self.total - self.count) / self.clustering
        low = betaincinv(wrong, right + 1, 0.025) if wrong else 0
        return float(low), float(betaincinv(wrong + 1, right, 0.975) if right else 1)

    def __str__(self) -> str:
        low, high = self.interval
        return f"{self.value:.1%} ({self.count} of {self.total}; 95% interval {low:.1%} to {high:.1%})"


def held_out_limits(
    kind: Kind, alpha: float, distances: Array, folds: Folds, all_good: bool = False
) -> Array:
    """For each row, the limit set from the other folds' distances: no row helps to set its own limit."""
    limits = np.empty(len(distances))
    for held in folds.masks():
        tail = held_out_tail(kind, distances[~held], folds.unit[~held])
        if all_good:
            tail = covering(tail, distances[~held], alpha)
        limits[held] = tail(np.array([alpha]))[0]
    return limits
