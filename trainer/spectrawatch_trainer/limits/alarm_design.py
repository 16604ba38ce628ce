"""The quality alarm's chart and thresholds, from good spectra in their order and their held-out distances.

The chart is a one-sided CUSUM: Page, Biometrika 41 (1954) 100. Its run length is Siegmund's approximation.
"""

import numpy as np
from scipy.special import chdtri, ndtri

from spectrawatch.base.arrays import Array
from spectrawatch.model.limit_file import AlarmDesign
from spectrawatch_trainer.learners.pca import fit_pca
from spectrawatch_trainer.limits.tails import Limit, tamed

BUDGETS = np.logspace(2, 9, 15)
# No reading counts for more than this many spreads: the far tail is what few rows tell least about.
CAP = 3.0
# In spreads. At the most, about the score of a product that is rejected half of the time at alpha 0.05.
ALLOWANCE, MOST_ALLOWANCE = 1.0, 1.7
# The score that 1 in 20,000 independent good readings exceeds, and the most that memory raises it to.
GROSS, MOST_GROSS = 3.9, 5.8
# However unsure the tail, this many times what 95% of good readings stay under is plainly wrong.
PLAINLY_WRONG = 4.0
# The next three lines are fitted to simulated lines, whose bursts are shorter and whose tails are longer
# than those of the normal process behind the formula.
BURST_SHARE, LEAST_SLOW_SHARE = 0.58, 0.12
# A slow line strays a little for long, so its chart overlooks more, and makes more of a large step.
ALLOWANCE_GROWTH, CAP_GROWTH = 0.2, 2.0
# The formula is right at this budget. It is too hopeful above, by a power that grows with the correlation.
TRUE_AT, HOPE, HOPE_GROWTH = 3000, 0.1, 0.3
FEWEST_SWINGS = 12
MOST_PERSISTENCE = 0.97
SOURCES, MOST_ROWS, MOST_POINTS = 5, 5000, 256
QUANTILES = (np.arange(20) + 0.5) / 20


def design_alarm(spectra: Array, distances: Array, units: Array, limit: Limit) -> AlarmDesign:
    """`units` numbers the batches. Gross outliers among the rows do not blunt the alarm."""
    counted, logs = tamed(np.log(distances))
    z, batch = limit.normal_scores(np.exp(logs)), _batches(units[counted])
    centre, spread = float(z.mean()), max(float(z.std(ddof=1)), 0.05)
    within = _within(z, batch)
    between = np.sqrt(max(1 - within @ within / (len(z) - batch.max() - 1) / spread**2, 0))
    persistence = _persistence(spectra, np.flatnonzero(counted), batch)
    memory = _memory(persistence, _lag_one(within), len(z))
    worth = max(len(z) / memory, 5)
    # The allowance absorbs what shifts every reading alike: the error of the centre, a drift, a new batch.
    own = ALLOWANCE + 2 * max(worth**-0.5 - 0.07, 0) + ALLOWANCE_GROWTH * np.log(memory)
    allowance = min(np.hypot(own, 2 * between), MOST_ALLOWANCE)
    run_lengths = BUDGETS * (BUDGETS / TRUE_AT) ** (HOPE + HOPE_GROWTH * persistence) / memory
    levels = centre + spread * np.array([1.645, min(GROSS + np.log(memory), MOST_GROSS)])
    usual, gross = np.exp(np.interp(levels, limit.z, np.log(limit.distance)))
    return AlarmDesign(
        centre=round(centre, 4),
        spread=round(spread, 4),
        correlation=round(persistence, 4),
        allowance=round(float(allowance), 4),
        cap=round(max(CAP, CAP_GROWTH * float(np.log(memory))), 4),
        gross=float(f"{min(gross, PLAINLY_WRONG * usual) / limit.accept:.4g}"),
        budget=BUDGETS.round().tolist(),
        threshold=(memory * _thresholds(run_lengths, allowance, worth)).round(3).tolist(),
    )


def drift_warnings(design: AlarmDesign, rows: int) -> list[str]:
    """What to tell a user whose good spectra cover too little of a slow drift."""
    swing = (1 + design.correlation) / (1 - design.correlation)
    if rows >= FEWEST_SWINGS * swing or not design.correlation:
        return []
    return [
        f"the good spectra drift slowly (neighbours correlate by {design.correlation:.2f}), so {rows} "
        "of them may not keep alpha or the false-alarm budget. If the file is sorted by batch, name the "
        "batches in a group column; otherwise record about "
        f"{round(FEWEST_SWINGS * swing - rows, -1) or 10:.0f} more."
    ]


def _batches(units: Array) -> Array:
    """Single rows and pairs of replicates are no batches: then all rows are one."""
    _, batch = np.unique(units, return_inverse=True)
    return batch if len(units) >= 3 * (batch.max() + 1) else np.zeros(len(units), int)


def _within(values: Array, batch: Array) -> Array:
    """Each batch's rows in their order, less the batch's mean: a file sorted by batch has no memory."""
    order = np.argsort(batch, kind="stable")
    parts = np.split(values[order], np.flatnonzero(np.diff(batch[order])) + 1)
    return np.concatenate([part - part.mean(axis=0) for part in parts])


def _lag_one(centred: Array) -> float:
    return float(centred[1:] @ centred[:-1] / (centred @ centred or 1))


def _persistence(spectra: Array, rows: Array, batch: Array) -> float:
    """The lag-1 correlation of the slowest main source of variation, or 0 if chance could give it.

    The spectra show it far more clearly than the distances, where noise hides it until a rare excursion.
    """
    sample = spectra[rows[:MOST_ROWS], :: -(-spectra.shape[1] // MOST_POINTS)]
    sample = _within(sample, batch[:MOST_ROWS])
    sample = sample / np.where(sample.std(axis=0) > 0, sample.std(axis=0), 1)
    if not sample.any():
        return 0.0
    slowest = max(map(_lag_one, fit_pca(sample, SOURCES).project(sample)[0].T))
    return min(slowest, MOST_PERSISTENCE) if slowest > 3 / np.sqrt(len(sample)) else 0.0


def _memory(persistence: float, lag_one: float, rows: int) -> float:
    """How many readings in a row are worth one. `lag_one` is the distances' own correlation."""
    if not persistence:
        return 1.0
    # A distance is a square, so a distance made only of the slow source has that correlation squared.
    slow_share = np.clip((lag_one + 0.5 / np.sqrt(rows)) / persistence**2, LEAST_SLOW_SHARE, 1)
    return float(1 + BURST_SHARE * slow_share * 2 * persistence / (1 - persistence))


def _thresholds(run_lengths: Array, allowance: float, worth: float) -> Array:
    """For independent readings, with the false-alarm rate averaged over the centres and spreads that
    `worth` rows leave possible."""
    centre = ndtri(QUANTILES)[:, None] / np.sqrt(worth)
    spread = np.sqrt((worth - 1) / chdtri(worth - 1, QUANTILES))
    thresholds = np.geomspace(0.2, 3000, 200)
    drift = np.maximum((allowance - centre) / spread, 0.05)
    exponent = np.minimum(2 * drift * (thresholds[:, None, None] / spread + 1.166), 600)
    rates = (2 * drift**2 / (np.expm1(exponent) - exponent)).mean(axis=(1, 2))
    found: Array = np.interp(np.log(run_lengths), -np.log(rates), thresholds)
    return found
