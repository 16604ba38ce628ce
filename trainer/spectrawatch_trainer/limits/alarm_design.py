"""The quality alarm's chart and thresholds, from good spectra in their order and their held-out distances.

The chart is a one-sided CUSUM: Page, Biometrika 41 (1954) 100. Its run length is Siegmund's approximation.
"""

import numpy as np
from scipy.special import chdtri, ndtri

from spectrawatch.base.arrays import Array
from spectrawatch.model.limit_file import AlarmDesign
from spectrawatch_trainer.data.sampling import rows_where
from spectrawatch_trainer.data.values import rounded
from spectrawatch_trainer.limits.slow_lines import SlowSources, batches, lag_one, within
from spectrawatch_trainer.limits.tails import Limit, clip_outliers

BUDGETS = np.logspace(2, 9, 15)
# No reading counts for more than this many spreads, since few rows estimate the far tail poorly.
CAP = 3.0
# In spreads. At the most, about the score of a product that is rejected half of the time at alpha 0.05.
ALLOWANCE, MOST_ALLOWANCE = 1.0, 1.7
# The score that 1 in 20,000 independent good readings exceeds.
GROSS = 3.9
# Whatever the fitted tail says, this many times what 95% of good readings stay under is plainly wrong.
PLAINLY_WRONG = 4.0
# Nearly all false alarms come from the few runs that made their line look much faster than it is. So the
# alarm takes this many times the limit's margin on the memory, up to a correlation of the second figure.
DOUBT, MOST_PERSISTENCE = 5.5, 0.98
# The next three lines are fitted to simulated lines, whose bursts are shorter and whose tails are longer
# than those of the normal process behind the formula.
BURST_SHARE, LEAST_SLOW_SHARE = 0.7, 0.1
# Good product on a slow line stays off centre for long, so these levels grow with the log of the memory.
ALLOWANCE_GROWTH, CAP_GROWTH, GROSS_GROWTH = 0.14, 2.4, 0.1
# The formula is exact at this budget. Above it, the run length asked of it is raised by a power.
EXACT_AT_BUDGET, CORRECTION_POWER, POWER_PER_CORRELATION = 3000, 0.1, 0.2
QUANTILES = (np.arange(20) + 0.5) / 20


def design_alarm(spectra: Array, distances: Array, units: Array, limit: Limit) -> AlarmDesign:
    """`units` numbers the batches. Gross outliers among the rows do not blunt the alarm."""
    counted, logs = clip_outliers(np.log(distances))
    spectra = rows_where(spectra, counted)
    z, batch = limit.normal_scores(np.exp(logs)), batches(spectra, units[counted])
    centre, spread = float(z.mean()), max(float(z.std(ddof=1)), 0.05)
    centred = within(z, batch)
    between = np.sqrt(max(1 - centred @ centred / (len(z) - batch.max() - 1) / spread**2, 0))
    sources = SlowSources.of(spectra, batch)
    persistence = float(sources.correlations.max(initial=0))
    memory = _memory(sources, lag_one(centred))
    effective_rows = max(len(z) / memory, 5)
    # The allowance absorbs what shifts every reading alike: the error of the centre, a drift, a new batch.
    own = ALLOWANCE + 2 * max(effective_rows**-0.5 - 0.07, 0) + ALLOWANCE_GROWTH * np.log(memory)
    allowance = min(np.hypot(own, 2 * between), MOST_ALLOWANCE)
    power = CORRECTION_POWER + POWER_PER_CORRELATION * persistence
    run_lengths = BUDGETS * (BUDGETS / EXACT_AT_BUDGET) ** power / memory
    levels = centre + spread * np.array([1.645, GROSS + GROSS_GROWTH * np.log(memory)])
    usual, gross = np.exp(np.interp(levels, limit.z, np.log(limit.distance)))
    return AlarmDesign(
        centre=round(centre, 4),
        spread=round(spread, 4),
        correlation=round(persistence, 4),
        allowance=round(float(allowance), 4),
        cap=round(max(CAP, CAP_GROWTH * float(np.log(memory))), 4),
        gross=rounded(min(gross, PLAINLY_WRONG * usual * memory**GROSS_GROWTH) / limit.accept, 4),
        budget=BUDGETS.round().tolist(),
        threshold=(memory * _thresholds(run_lengths, allowance, effective_rows)).round(3).tolist(),
    )


def _memory(sources: SlowSources, correlation: float) -> float:
    """How many readings in a row count as one. `correlation` is the distances' own."""
    if not (seen := sources.correlations.max(initial=0)):
        return 1.0
    # A distance is a square, so a distance made only of the slow source has that correlation squared.
    slow_share = np.clip((correlation + 0.5 / np.sqrt(sources.rows)) / seen**2, LEAST_SLOW_SHARE, 1)
    slowest = min(sources.memories(DOUBT).max(), MOST_PERSISTENCE)
    return float(1 + BURST_SHARE * slow_share * 2 * slowest / (1 - slowest))


def _thresholds(run_lengths: Array, allowance: float, effective_rows: float) -> Array:
    """For independent readings, with the false-alarm rate averaged over the centres and spreads that
    `effective_rows` rows leave possible."""
    centre = ndtri(QUANTILES)[:, None] / np.sqrt(effective_rows)
    spread = np.sqrt((effective_rows - 1) / chdtri(effective_rows - 1, QUANTILES))
    thresholds = np.geomspace(0.2, 3000, 200)
    drift = np.maximum((allowance - centre) / spread, 0.05)
    exponent = np.minimum(2 * drift * (thresholds[:, None, None] / spread + 1.166), 600)
    rates = (2 * drift**2 / (np.expm1(exponent) - exponent)).mean(axis=(1, 2))
    found: Array = np.interp(np.log(run_lengths), -np.log(rates), thresholds)
    return found
