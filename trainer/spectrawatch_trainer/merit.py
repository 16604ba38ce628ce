"""Figures of merit: how often a model is wrong, and how well that is known."""

from dataclasses import dataclass

import numpy as np
from scipy.special import betaincinv

from spectrawatch.arrays import Array
from spectrawatch_trainer.folds import Folds
from spectrawatch_trainer.limits import Kind, held_out_tail


@dataclass(frozen=True)
class Rate:
    """`count` wrong verdicts among `total` spectra."""

    count: int
    total: int

    @classmethod
    def of(cls, wrong: Array) -> "Rate":
        return cls(int(wrong.sum()), len(wrong))

    @property
    def value(self) -> float:
        return self.count / self.total

    @property
    def interval(self) -> tuple[float, float]:
        """Clopper and Pearson's 95% interval."""
        right = self.total - self.count
        low = betaincinv(self.count, right + 1, 0.025) if self.count else 0
        return float(low), float(betaincinv(self.count + 1, right, 0.975) if right else 1)

    def __str__(self) -> str:
        low, high = self.interval
        return f"{self.value:.1%} ({self.count} of {self.total}; 95% interval {low:.1%} to {high:.1%})"


def held_out_rejects(kind: Kind, alpha: float, distances: Array, folds: Folds) -> Array:
    """Which rows a limit set from the other folds' distances rejects: no row helps to set its own limit."""
    rejected = np.zeros(len(distances), bool)
    for held in folds.masks():
        tail = held_out_tail(kind, distances[~held], folds.unit[~held])
        rejected[held] = distances[held] > tail(np.array([alpha]))[0]
    return rejected
