"""Reference spectra as another instrument would measure them, from a few that it did measure.

Each new spectrum is an expectation from the old instrument, times a gain, plus an offset and a residual.
The old reference supplies the product's variation, and the residuals supply what the new instrument adds.
"""

from dataclasses import dataclass

import numpy as np

from spectrawatch.base.arrays import Array
from spectrawatch_trainer.data.sampling import sample_rows
from spectrawatch_trainer.learners.pca import MOST_AUTOMATIC, fit_pca

SIMULATED = 216
# Without pairs, a residual holds the product's variation too. The two sources then give these shares of it.
OLD_SHARE, OWN_SHARE = 0.85, 0.7
# Few samples seldom show the odd ones of real product, so the residuals are made this much larger.
MARGIN = 1.2
# Variation that is added in directions that a few residuals leave out, in multiples of the residuals' size:
# along this many of the old reference's components, and in this many slow cosines of baseline and of gain.
# They were chosen on four pairs of instruments, for the lowest detection limits at the same false rejects.
# More along the components suits the default method, but makes the others much blunter.
ALONG_COMPONENTS, COMPONENTS, SMOOTH, COSINES = 4.0, 30, 3.0, 3
# The share of the old reference's own residuals that is added too.
OLD_RESIDUALS = 0.5


class OldReference:
    """The reference spectra [n, points] of one class, without the old instrument's noise.

    `unit` [points] makes the columns comparable: 1 for a spectrum, the spread for named variables.
    """

    def __init__(self, spectra: Array, unit: Array) -> None:
        count = max(min(MOST_AUTOMATIC, len(spectra) // 3), 1)
        self.spectra, self.mean, self.unit = spectra, spectra.mean(axis=0), unit
        self._loadings = fit_pca(spectra / unit, count).loadings

    def main_part(self, deviations: Array) -> Array:
        """The part of `deviations` [n, points] that lies along the reference's principal components."""
        part: Array = deviations / self.unit @ self._loadings @ self._loadings.T * self.unit
        return part


@dataclass(frozen=True)
class InstrumentChange:
    """`gain` scales the signal, and `slope` the variation within a class, as far as pairs show it.

    `residuals` [m, points] are independent between different `units`. `expected` and `measured` are the means
    of the new spectra, as expected on the old instrument and as measured on the new one.
    """

    expected: Array
    measured: Array
    gain: float
    slope: float | None
    residuals: Array
    units: Array

    @classmethod
    def fit(
        cls, expected: Array, measured: Array, units: Array, unit: Array, paired: bool
    ) -> "InstrumentChange":
        """From the same rows as `expected` and as `measured`. `units` numbers their groups from 0."""
        before, after = expected.mean(axis=0), measured.mean(axis=0)
        gain = float(after.std() / before.std()) if np.ptp(unit) == 0 else 1.0
        x, y = _contrasts(expected, units), _contrasts(measured, units)
        slope = float(np.vdot(x / unit, y / unit) / (np.vdot(x / unit, x / unit) or 1)) if paired else None
        # A further spectrum also differs from the model by the error of the mean.
        residuals = (y - (gain if slope is None else slope) * x) * np.sqrt(1 + 1 / (units.max() + 1))
        return cls(before, after, gain, slope, residuals, units[units > 0])

    def centre(self, old: OldReference) -> Array:
        """The mean of a class on the new instrument."""
        offset = old.mean - self.expected
        within = 0 if self.slope is None else (self.slope - self.gain) * old.main_part(offset)
        centre: Array = self.measured + self.gain * offset + within
        return centre

    def simulate(self, old: OldReference, least: int) -> tuple[Array, Array]:
        """A reference for the new instrument, and the number of the residual in each of its rows.

        Each row holds one residual, so holding out a residual's rows tests the model as a new spectrum would.
        """
        count = len(self.residuals)
        each = 2 * -(-max(SIMULATED, least) // (2 * count))
        source = np.repeat(np.arange(count), each)
        rng = np.random.default_rng(0)
        chosen = np.resize(rng.permutation(sample_rows(len(old.spectra), len(source))), len(source))
        variation, residuals = old.main_part(old.spectra[chosen] - old.mean), self.residuals
        if self.slope is None:
            variation = variation * self.gain * OLD_SHARE
            residuals = residuals - (1 - OWN_SHARE) * old.main_part(residuals)
        else:
            variation = variation * self.slope
        signs = np.resize([1, -1], len(source))[:, None]
        return self.centre(old) + variation + MARGIN * signs * residuals[source], source

    def widened(self, rows: Array, old: OldReference, spectral: bool) -> Array:
        """Simulated `rows` that also vary in the ways that the new instrument is likely to.

        A model of the residuals alone would put every new spectrum far out, and need a wide limit.
        """
        rng, unit = np.random.default_rng(1), old.unit
        size = ((self.residuals - old.main_part(self.residuals)) / unit).std()
        deviations = old.spectra[np.resize(rng.permutation(len(old.spectra)), len(rows))] - old.mean
        rest = (deviations - old.main_part(deviations)) / unit
        added = OLD_RESIDUALS * min(self.gain, size / (rest.std() or 1)) * rest
        pca = fit_pca(old.spectra / unit, min(COMPONENTS, len(old.spectra) // 2))
        parts = [(ALONG_COMPONENTS, (pca.loadings * pca.variances**0.25).T)]
        if spectral:
            cosines = np.cos(np.pi * np.outer(np.arange(COSINES), np.linspace(0, 1, rows.shape[1])))
            parts += [(SMOOTH, cosines), (SMOOTH, cosines * (rows.mean(axis=0) - rows.mean()))]
        for weight, directions in parts:
            drawn = rng.normal(size=(len(rows), len(directions))) @ directions
            added += weight * size * drawn / drawn.std()
        result: Array = rows + added * unit
        return result


def _contrasts(rows: Array, units: Array) -> Array:
    """Each row less the mean of the groups before its own, scaled to the variance of one row (Helmert).

    Unlike deviations from the overall mean, which add up to zero, these are independent between groups.
    """
    means = np.array([rows[units == number].mean(axis=0) for number in range(units.max())])
    earlier = units[units > 0]
    contrasts = rows[units > 0] - means.cumsum(axis=0)[earlier - 1] / earlier[:, None]
    scaled: Array = contrasts * np.sqrt(earlier / (earlier + 1))[:, None]
    return scaled
