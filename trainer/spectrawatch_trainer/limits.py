"""The three kinds of limit, for every method: from distances of good product to a limit and p-values."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
from scipy.special import ndtr, ndtri, stdtrit

from spectrawatch.arrays import Array
from spectrawatch.errors import UserError

Kind: TypeAlias = Literal["held-out", "percentile", "training"]
Tail: TypeAlias = Callable[[Array], Array]
"""For each share p, the distance that good product exceeds with chance p."""

# The chance that any of the n reference rows, all good, is called a gross outlier.
GAMMA = 0.01
NORMAL_SCORES = np.arange(-5, 8.01, 0.125)


@dataclass(frozen=True)
class Limit:
    """The acceptance and gross-outlier limits, and a rising table from distance to normal score."""

    accept: float
    outlier: float
    distance: Array
    z: Array

    @classmethod
    def from_tail(cls, tail: Tail, alpha: float, rows: int) -> "Limit":
        gross = min(alpha, 1 - (1 - GAMMA) ** (1 / rows))
        shares = np.unique(np.r_[ndtr(-NORMAL_SCORES), alpha, gross])[::-1]
        with np.errstate(over="ignore"):
            distance = np.maximum.accumulate(np.clip(tail(shares), 1e-300, 1e300))
        accept, outlier = (float(distance[shares == share][0]) for share in (alpha, gross))
        rising = np.r_[np.diff(distance) > 0, True]
        return cls(accept, outlier, distance[rising], -ndtri(shares[rising]))

    def normal_scores(self, distances: Array) -> Array:
        z: Array = np.interp(np.log(distances), np.log(self.distance), self.z)
        return z


def fitted_tail(distances: Array, units: Array) -> Tail:
    """The prediction limit of a log-normal distribution: it allows for a mean and spread from few rows.

    `units` numbers the groups of rows that are not independent of each other.
    """
    logs, n = np.log(distances), len(distances)
    spread = max(logs.std(ddof=1), 1e-6) * np.sqrt(1 + 1 / n)
    return lambda p: np.asarray(np.exp(logs.mean() - spread * stdtrit(n - 1, p)))


def percentile_tail(distances: Array, units: Array) -> Tail:
    """The empirical limit. Beyond the largest distance, the fitted tail goes on, for the alarm's sake."""
    ordered, n = np.sort(distances), len(distances)
    fitted = fitted_tail(distances, units)
    join = ordered[-1] / fitted(np.array([1 / (n + 1)]))[0]

    def tail(p: Array) -> Array:
        rank = np.ceil((n + 1) * (1 - p) - 1e-9).astype(int)
        return np.where(rank > n, join * fitted(p), ordered[rank.clip(1, n) - 1])

    return tail


def held_out_tail(kind: Kind, distances: Array, units: Array) -> Tail:
    return (percentile_tail if kind == "percentile" else fitted_tail)(distances, units)


def rows_needed(alpha: float) -> int:
    """The fewest rows among which one is expected beyond the limit."""
    return math.ceil(1 / alpha - 1 - 1e-9)


def require_reach(kind: Kind, alpha: float, rows: int) -> None:
    if kind == "percentile" and rows < rows_needed(alpha):
        raise UserError(
            f"a percentile limit at alpha {alpha:g} needs {rows_needed(alpha)} reference spectra, and "
            f"there are {rows}; add {rows_needed(alpha) - rows}, raise alpha, or use the held-out limit"
        )


def thin_data_warnings(alpha: float, units: Array) -> list[str]:
    """What to tell a user whose reference rows cannot confirm the alpha that they asked for."""
    rows, needed = len(units), rows_needed(alpha)
    if rows >= needed:
        return []
    return [
        f"{rows} reference spectra are too few to confirm alpha {alpha:g}, so the limit is extrapolated; "
        f"add at least {needed - rows} more."
    ]
