"""Two steps for Raman spectra, which no library offers in a form that fits in a graph."""

from typing import Any, Self

import numpy as np
from scipy.ndimage import maximum_filter1d, uniform_filter1d
from sklearn.base import BaseEstimator, TransformerMixin

from spectrawatch.base.arrays import Array
from spectrawatch.model.signal_faults import bends

# In standard deviations of a point's noise: what is kept whole. From twice as much, nothing is kept.
KEPT_NOISE = 3.5
ROUNDS = 20


class Despike(TransformerMixin, BaseEstimator):
    """Replaces spikes of one or two points by the running median of five.

    The median is taken of what the reference's own shape leaves, so its sharp lines stay as they are.
    """

    def fit(self, X: Any, y: object = None) -> Self:
        """Learn the reference's shape, and its noise at each point. Both ignore its own spikes."""
        spectra = np.asarray(X, float)
        self.n_features_in_ = spectra.shape[1]
        self.shape_ = np.median(spectra, axis=0)
        smooth = _running_median(self.shape_[None])[0]
        smooth = smooth - smooth.mean()
        self.gain_ = smooth[:, None] / (smooth @ smooth or 1)
        # The median size of white noise's second differences is 1.65 standard deviations.
        noise = np.pad(np.median(bends(self._residual(spectra)), axis=0), 1, "edge") / 1.65
        noise = np.maximum(uniform_filter1d(maximum_filter1d(noise, 3), 3), np.median(noise))
        self.kept_ = KEPT_NOISE * np.maximum(noise, 1e-6 * np.ptp(self.shape_) or 1)
        return self

    def transform(self, x: Array) -> Array:
        """Traceable."""
        residual = self._residual(x)
        excess = residual - _running_median(residual)
        # Gradual, so that a rounding error cannot change a verdict.
        removed = np.minimum(np.maximum(abs(excess) / self.kept_ - 1, 0), 1)
        cleaned: Array = x - excess * removed
        return cleaned

    def _residual(self, x: Array) -> Array:
        residual: Array = x - (_running_median(x) @ self.gain_) * self.shape_
        return residual


class Baseline(TransformerMixin, BaseEstimator):
    """Subtracts a polynomial that runs under the bands, such as fluorescence.

    This is the modified polynomial fit: whatever lies above a fit is cut down to it, and fitted again.
    """

    def __init__(self, order: int = 5) -> None:
        self.order = order

    def fit(self, X: Any, y: object = None) -> Self:
        """Only the number of points is learnt."""
        self.n_features_in_ = np.shape(X)[1]
        terms = np.polynomial.legendre.legvander(np.linspace(-1, 1, self.n_features_in_), self.order)
        self.terms_ = np.linalg.qr(terms)[0]
        return self

    def transform(self, x: Array) -> Array:
        """Traceable."""
        # A first fit is taken off beforehand, which keeps the digits that a strong background would cost.
        under = bands = x - x @ self.terms_ @ self.terms_.T
        fit: Any = 0
        for _ in range(ROUNDS):
            under = np.minimum(under, fit)
            fit = under @ self.terms_ @ self.terms_.T
        corrected: Array = bands - fit
        return corrected


def _running_median(x: Array) -> Array:
    """Of five neighbours, by comparisons alone. Beyond an end stand the third and fourth points from it."""
    padded = np.concatenate([x[:, 2:4], x, x[:, -4:-2]], axis=1)
    a, b, c, d, e = (padded[:, i : i + x.shape[1]] for i in range(5))
    # The least and the greatest of four values cannot be the median of five.
    low = np.maximum(np.minimum(a, b), np.minimum(c, d))
    high = np.minimum(np.maximum(a, b), np.maximum(c, d))
    median: Array = np.maximum(np.minimum(low, high), np.minimum(np.maximum(low, high), e))
    return median
