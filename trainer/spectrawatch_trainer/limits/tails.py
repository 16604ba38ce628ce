"""The three kinds of limit, for every method: from distances of good product to a limit and p-values."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
from scipy.special import ndtr, ndtri, stdtrit
from scipy.stats import binom, yeojohnson

from spectrawatch.base.arrays import Array
from spectrawatch.errors import UserError
from spectrawatch_trainer.limits.outliers import outlying
from spectrawatch_trainer.limits.slow_lines import lag_one

Kind: TypeAlias = Literal["held-out", "percentile", "training"]
Tail: TypeAlias = Callable[[Array], Array]
"""For each share p, the distance that good product exceeds with chance p."""

# The chance that any of the n reference rows, all good, is called a gross outlier.
GAMMA = 0.01
NORMAL_SCORES = np.r_[np.arange(-5, 8, 0.125), np.arange(8, 21)]
# In standard deviations of the other log distances: what the fitted tail does with an outlier.
PULLED_IN_TO, DROPPED_BEYOND = 3.5, 8
LEAST_SPREAD = 1e-6
POWERS = np.linspace(0.5, 1.5, 21)
ROWS_TO_TRUST_SKEW = 200
FEWEST_GROUPS = 5
# Few rows seldom show all the ways that real product varies. This margin for it fades as rows are added.
CAUTION = 5
# Real product has a longer far tail than few rows show. From 5% to 1%, the limit moves out by this many more
# standard deviations; the margin halves at the second figure's number of rows, and then fades quickly.
FAR_MARGIN, FAR_MARGIN_ROWS = 2.5, 110
# Of rows that are known to be good, no more may lie beyond the limit than a right limit leaves this often.
PLAUSIBLE = 0.8


@dataclass(frozen=True)
class Limit:
    """The acceptance and gross-outlier limits, and a rising table from distance to normal score."""

    accept: float
    outlier: float
    distance: Array
    z: Array

    @classmethod
    def from_tail(cls, tail: Tail, alpha: float, rows: int) -> "Limit":
        """The limits and normal scores of a distribution that was estimated from `rows` spectra."""
        gross = min(alpha, 1 - (1 - GAMMA) ** (1 / rows))
        shares = np.unique(np.r_[ndtr(-NORMAL_SCORES), alpha, gross])[::-1]
        with np.errstate(over="ignore"):
            distance = np.maximum.accumulate(np.clip(tail(shares), 1e-300, 1e300))
        accept, outlier = (float(distance[shares == share][0]) for share in (alpha, gross))
        rising = np.r_[np.diff(distance) > 0, True]
        return cls(accept, outlier, distance[rising], -ndtri(shares[rising]))

    def normal_scores(self, distances: Array) -> Array:
        """Each distance as a standard normal score among good product."""
        z: Array = np.interp(np.log(distances), np.log(self.distance), self.z)
        return z


def fitted_tail(distances: Array, units: Array) -> Tail:
    """A prediction limit for the log distances, allowing for their skew and for an estimate from few rows.

    `units` numbers the groups of rows that are not independent of each other.
    """
    counted, logs = clip_outliers(np.log(distances))
    centre, spread = logs.mean(), max(logs.std(ddof=1), LEAST_SPREAD)
    power = _power((logs - centre) / spread)
    normal = yeojohnson((logs - centre) / spread, power)
    effective_rows, degrees = _evidence(normal, units[counted])
    # The floor only matters when all distances are equal.
    width = max(normal.std(ddof=1), 0.5) * np.sqrt(1 + 1 / effective_rows + CAUTION / len(logs))
    margin = FAR_MARGIN / (1 + (len(logs) / FAR_MARGIN_ROWS) ** 6)

    def tail(p: Array) -> Array:
        scores = np.interp(ndtri(p), ndtri([0.01, 0.05]), [margin, 0]) - stdtrit(degrees, p)
        limits: Array = np.exp(centre + spread * _inverse(normal.mean() + width * scores, power))
        return limits

    return tail


def normal_limit(values: Array, units: Array, chance: float) -> float:
    """A Student prediction limit: what one more value like these exceeds with this chance."""
    effective_rows, degrees = _evidence(values, units)
    width = values.std(ddof=1) * np.sqrt(1 + 1 / effective_rows)
    return float(values.mean() - width * stdtrit(degrees, chance))


def clip_outliers(log_distances: Array) -> tuple[Array, Array]:
    """The mask of the log distances that count as good product, and those, with outliers pulled in.

    Real product has odd rows now and then, so to drop every outlier would break the promise of alpha.
    """
    usual = log_distances[~outlying(log_distances, GAMMA)]
    centre, spread = usual.mean(), max(usual.std(ddof=1), LEAST_SPREAD)
    counted = log_distances <= max(centre + DROPPED_BEYOND * spread, usual.max())
    return counted, np.minimum(log_distances[counted], max(centre + PULLED_IN_TO * spread, usual.max()))


def _power(values: Array) -> float:
    """The likeliest Yeo-Johnson power, drawn towards 1 (no skew) as far as the rows are few."""
    if np.ptp(values) < 1:
        return 1.0
    # scipy's `yeojohnson_llf` gives the same, but takes a tenth of a small model's training.
    signs, logs = np.sign(values), np.log1p(abs(values))
    powers = np.where(values >= 0, POWERS[:, None], 2 - POWERS[:, None])
    variances = (signs * np.expm1(powers * logs) / powers).var(axis=1)
    best = POWERS[np.argmax((POWERS - 1) * (signs @ logs) - len(values) / 2 * np.log(variances))]
    return float(1 + (best - 1) * len(values) / (len(values) + ROWS_TO_TRUST_SKEW))


def _inverse(normal: Array, power: float) -> Array:
    powers = np.where(normal >= 0, power, 2 - power)
    values: Array = np.sign(normal) * ((1 + powers * abs(normal)) ** (1 / powers) - 1)
    return values


def _evidence(values: Array, units: Array) -> tuple[float, float]:
    """How many independent rows these are worth for their mean, and the degrees of freedom of their spread.

    Both follow from the correlation within groups, by a one-way analysis of variance. Without groups,
    they follow from the correlation of each row with the next.
    """
    _, unit, sizes = np.unique(units, return_inverse=True, return_counts=True)
    n, groups = len(values), len(sizes)
    if groups in (1, n) or not np.ptp(values):
        serial = lag_one(values - values.mean())
        rows = max(n * (1 - serial) / (1 + serial), FEWEST_GROUPS) if serial > 3 / np.sqrt(n) else n
        return rows, rows - 1
    means, typical = np.bincount(unit, values) / sizes, (sizes**2).sum() / n
    within = ((values - means[unit]) ** 2).sum() / (n - groups)
    between = max((sizes @ (means - values.mean()) ** 2 - (groups - 1) * within) / (n - typical), 0)
    correlation = between / (between + within)
    return n / (1 + (typical - 1) * correlation), (n - 1) / (1 + (typical - 1) * correlation**2)


def percentile_tail(distances: Array, units: Array) -> Tail:
    """The empirical limit. Beyond the largest distance, the fitted tail goes on, for the alarm's sake."""
    ordered, n = np.sort(distances), len(distances)
    fitted = fitted_tail(distances, units)
    join = ordered[-1] / fitted(np.array([1 / (n + 1)]))[0]

    def tail(p: Array) -> Array:
        rank = np.ceil((n + 1) * (1 - p) - 1e-9).astype(int)
        limits: Array = np.where(rank > n, join * fitted(p), ordered[rank.clip(1, n) - 1])
        return limits

    return tail


def held_out_tail(kind: Kind, distances: Array, units: Array) -> Tail:
    """The distribution of held-out distances for this kind of limit; `units` groups the rows."""
    if kind != "percentile":
        return fitted_tail(distances, units)
    # Gross outliers keep their ranks, but more of them than alpha must not draw the limit out to them.
    farthest = distances[clip_outliers(np.log(distances))[0]].max()
    return percentile_tail(np.minimum(distances, farthest), units)


def covering(tail: Tail, good: Array, alpha: float) -> Tail:
    """`tail`, stretched from its median if it rejects too many of these distances, all known to be `good`.

    A fitted tail takes an unusual week for outliers, and would go on rejecting such product.
    """
    least = np.sort(good)[-1 - int(binom.ppf(PLAUSIBLE, len(good), alpha))]
    middle, accept = tail(np.array([0.5, alpha]))
    if least <= accept or accept <= middle:
        return tail
    power = np.log(least / middle) / np.log(accept / middle)
    return lambda p: np.maximum(tail(p), middle * (tail(p) / middle) ** power)


def rows_needed(alpha: float) -> int:
    """The fewest rows among which one is expected beyond the limit."""
    return math.ceil(1 / alpha - 1 - 1e-9)


def require_reach(kind: Kind, alpha: float, rows: int) -> None:
    """Raise UserError if the rows are too few for this kind of limit at `alpha`."""
    if kind == "percentile" and rows < rows_needed(alpha):
        raise UserError(
            f"a percentile limit at alpha {alpha:g} needs {rows_needed(alpha)} reference spectra, and "
            f"there are {rows}; add {rows_needed(alpha) - rows}, raise alpha, or use the held-out limit"
        )


def thin_data_warnings(alpha: float, units: Array) -> list[str]:
    """What to tell a user whose reference rows cannot confirm the alpha that they asked for."""
    rows, groups, needed = len(units), len(np.unique(units)), rows_needed(alpha)
    warnings = []
    if rows < needed:
        warnings.append(
            f"{rows} good spectra are too few to confirm a reject rate as low as {100 * alpha:g}%; "
            f"add at least {needed - rows} more."
        )
    if groups < FEWEST_GROUPS:
        warnings.append(
            f"{groups} groups are too few to show how much good batches differ, so a new one may be rejected "
            f"more often than stated; add spectra from at least {FEWEST_GROUPS - groups} more."
        )
    return warnings
