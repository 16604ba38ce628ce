"""Several steps in a row: forwards for a distance, backwards for an explanation."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from chemotools.physics import IntensityConversion
from sklearn.base import clone
from sklearn.feature_selection import SelectorMixin
from sklearn.preprocessing import StandardScaler

from spectrawatch.base.arrays import Array
from spectrawatch.errors import UserError
from spectrawatch_trainer.data.sampling import by_chunks, finite_rows
from spectrawatch_trainer.preprocessing.filters import FILTERS, moving_filter
from spectrawatch_trainer.preprocessing.formulas import FORMULAS, LEARNING, remove_polynomial
from spectrawatch_trainer.preprocessing.steps import Step
from spectrawatch_trainer.tracing.operations import through


class Chain:
    """Fitted steps. A traced array goes through our formulas, and a real one through the library's own code.

    Moving filters are the exception: their formula is faster than the library, so it serves both.
    """

    def __init__(self, steps: Sequence[Step] = ()) -> None:
        self.steps = list(steps)

    @classmethod
    def fit(cls, steps: Sequence[Step], spectra: Array) -> tuple["Chain", Array]:
        """Fit copies of `steps`, and give the preprocessed spectra too."""
        fitted = []
        for step in steps:
            fitted.append(clone(step).fit(spectra))
            if isinstance(step, IntensityConversion) and (spectra <= 0).any():
                raise UserError(
                    "`absorbance` needs reflectance or transmittance above 0, but the reference spectra go "
                    f"down to {spectra.min():g}; cut those points off first, or leave the step out"
                )
            spectra = _apply(fitted[-1], spectra)
            if not (finite := finite_rows(spectra)).all():
                raise UserError(
                    f"the preprocessing step {type(step).__name__} cannot handle reference spectrum number "
                    f"{finite.argmin() + 1}, which is flat or zero at that stage"
                )
        return cls(fitted), spectra

    @property
    def learns(self) -> bool:
        """Whether the result for one row depends on the rows that the steps were fitted on."""
        return any(isinstance(step, LEARNING) or type(step) not in FORMULAS for step in self.steps)

    def __call__(self, x: Array) -> Array:
        """Apply the steps to spectra [n, points]. Traceable."""
        for step in self.steps:
            x = _apply(step, x)
        return x

    def contributions(self, deviations: Sequence[Array]) -> Array:
        """The summed squares of preprocessed `deviations`, on the raw axis and with the raw sign."""
        size, raw = np.stack(deviations, axis=1), np.stack([self.back(d) for d in deviations], axis=1)
        size = (size * size).sum(axis=1)
        for step in reversed(self.steps):
            if isinstance(step, SelectorMixin):
                size = _uncut(step, size)
        if any(map(_order, self.steps)):
            raw = _local(raw)
            # A derivative is large on a band's flanks, and its integral at the top. Both count.
            blend = np.sqrt(size) * np.sqrt((raw * raw).sum(axis=1))
            size = blend * (size.sum(axis=1) / np.maximum(blend.sum(axis=1), 1e-30))[:, None]
        signed: Array = np.where((raw * abs(raw)).sum(axis=1) < 0, -size, size)
        return signed

    def back(self, deviation: Array) -> Array:
        """Place a signed deviation of the preprocessed spectrum on the raw axis, with the raw sign."""
        for position, step in reversed(list(enumerate(self.steps))):
            if isinstance(step, SelectorMixin):
                deviation = _uncut(step, deviation)
            elif isinstance(step, IntensityConversion):
                deviation = -deviation
            elif isinstance(step, StandardScaler) and any(map(_order, self.steps[:position])):
                deviation = deviation * (step.scale_ if step.with_std else 1)
            # A new band is a rise and a fall in a derivative; only its integral says "higher".
            for order in range(_order(step)):
                deviation = remove_polynomial(deviation.cumsum(axis=1) - deviation / 2, order)
        return deviation


def _apply(step: Step, x: Array) -> Array:
    if not isinstance(x, np.ndarray):
        return FORMULAS.get(type(step), through)(step, x)
    return by_chunks(partial(moving_filter, step), x) if type(step) in FILTERS else step.transform(x)


def _local(x: Array) -> Array:
    """Less its moving average along the last of three axes: an integral also gathers a wandering baseline."""
    points = np.arange(x.shape[2])
    reach = max(len(points) // 16, 5)
    start, stop = np.maximum(points - reach, 0), np.minimum(points + reach + 1, len(points))
    sums = np.pad(x.cumsum(axis=2), [(0, 0), (0, 0), (1, 0)])
    local: Array = x - (sums[:, :, stop] - sums[:, :, start]) / (stop - start)
    return local


def _uncut(step: Step, x: Array) -> Array:
    """With zeros at the points that `step` left out."""
    kept = step.get_support()
    return np.pad(x, [(0, 0), (1, 0)])[:, np.where(kept, kept.cumsum(), 0)]


def _order(step: Step) -> int:
    return int(getattr(step, "deriv_", 0))
