"""From the names that users write, such as `cut:900:1700` or `snv`, to transformers."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from chemotools.baseline import PolynomialCorrection
from chemotools.derivative import SavitzkyGolay
from chemotools.feature_selection import IndexSelector
from chemotools.physics import IntensityConversion
from chemotools.scale import NormScaler
from chemotools.scatter import (
    ExtendedMultiplicativeScatterCorrection,
    MultiplicativeScatterCorrection,
    StandardNormalVariate,
)
from sklearn.base import clone
from sklearn.preprocessing import StandardScaler

from spectrawatch.axis import Axis
from spectrawatch.errors import UserError
from spectrawatch_trainer.preprocessing.raman import Baseline, Despike

Step: TypeAlias = Any
"""A scikit-learn transformer."""

# So a set point that never moved is far out when it moves by one part in a hundred.
CONSTANT_SCALE = 1e-3


class Autoscale(StandardScaler):
    """Divides by the n-1 form of the standard deviation, as chemometricians do.

    A column that never moved has no spread to divide by. If the columns have `one_unit`, as after a filter,
    it gets the others' median scale; if not, a small share of its own value.
    """

    def __init__(self, one_unit: bool = False) -> None:
        super().__init__()
        self.one_unit = one_unit

    def fit(self, X: Any, y: object = None) -> "Autoscale":
        """Learn each column's mean and scale."""
        super().fit(X)
        self.scale_ = np.std(X, axis=0, ddof=min(len(X) - 1, 1))
        # A filter can leave a column with nothing but rounding error, which must not be scaled up.
        size = np.median(np.ptp(X, axis=0)) if self.one_unit else abs(self.mean_)
        constant = np.ptp(X, axis=0) <= 1e-10 * size
        if self.one_unit and not constant.all():
            self.scale_[constant] = np.median(self.scale_[~constant])
        else:
            self.scale_[constant] = (
                CONSTANT_SCALE * np.where(self.mean_, abs(self.mean_), CONSTANT_SCALE)[constant]
            )
        return self


def _cut(axis: Axis, start: float, end: float, *more: float) -> Step:
    values, ends = np.array(axis.values), np.sort(np.reshape([start, end, *more], (-1, 2)))
    inside = (values >= ends[:, :1]) & (values <= ends[:, 1:])
    for (low, high), points in zip(ends, inside.sum(axis=1), strict=True):
        if points < 2:
            raise UserError(
                f"{low:g} to {high:g} leaves {points} points of an axis that runs from {axis.span()}"
            )
    return IndexSelector(features=np.flatnonzero(inside.any(axis=0)))


def _despike(axis: Axis) -> Step:
    if axis.names or len(axis) < 5:
        raise UserError("it needs a spectrum of at least 5 points")
    return Despike()


def _savitzky_golay(derivative: int) -> Callable[..., Step]:
    def make(axis: Axis, window: float | None = None, order: float = 2) -> Step:
        window = max(5, len(axis) // 60 | 1) if window is None else _whole(window)
        if window % 2 == 0 or not derivative <= _whole(order) < window <= len(axis):
            raise UserError(
                f"the window must be odd, above the order, and at most the {len(axis)} points; "
                f"the order must be at least {derivative}"
            )
        # A slope fitted to one side alone would let a detector's noisy last point outweigh every band.
        edges = "mirror" if derivative == 1 else "interp"
        return SavitzkyGolay(int(window), int(order), derivative, mode=edges)

    return make


def _whole(number: float, least: int = 0, most: int = 100_000) -> int:
    if not least <= number <= most or number != int(number):
        raise UserError(f"{number:g} must be a whole number from {least} to {most}")
    return int(number)


STEPS: dict[str, Callable[..., Step]] = {
    "cut": _cut,
    "despike": _despike,
    "absorbance": lambda axis: IntensityConversion("transmittance", "absorbance"),
    "snv": lambda axis: StandardNormalVariate(),
    "msc": lambda axis: MultiplicativeScatterCorrection(),
    "emsc": lambda axis, order=2: ExtendedMultiplicativeScatterCorrection(order=_whole(order, 0, 6)),
    "smooth": _savitzky_golay(0),
    "derivative": _savitzky_golay(1),
    "derivative2": _savitzky_golay(2),
    "detrend": lambda axis, order=2: PolynomialCorrection(order=_whole(order, 0, 6)),
    "baseline": lambda axis, order=5: Baseline(_whole(order, 0, min(12, len(axis) - 2))),
    "normalise": lambda axis, norm=2: NormScaler(l_norm=_whole(norm, 1, 2)),
    "autoscale": lambda axis: Autoscale(),
}


def usage(name: str) -> str:
    """Such as `cut:START:END` or `smooth[:WINDOW][:ORDER]`."""
    _, *settings = inspect.signature(STEPS[name]).parameters.values()
    forms = [f":{s.name.upper()}" if s.default is s.empty else f"[:{s.name.upper()}]" for s in settings]
    return name + "".join(forms).replace(":MORE", "[:START:END...]")


def split(steps: str | Sequence[str | Step]) -> list[str | Step]:
    """One entry a step, without `none`."""
    entries = steps.split(",") if isinstance(steps, str) else steps
    if not isinstance(entries, Sequence) or not all(isinstance(e, str) or hasattr(e, "fit") for e in entries):
        raise UserError(f"preprocess cannot be {steps!r}; it takes step names, such as snv,derivative")
    tidy = [entry.strip().lower() if isinstance(entry, str) else entry for entry in entries]
    return [entry for entry in tidy if entry not in ("none", "")]


def describe(steps: str | Sequence[str | Step]) -> str:
    """The steps as a user writes them; a transformer by its class's name."""
    return ",".join(step if isinstance(step, str) else type(step).__name__ for step in split(steps)) or "none"


def make_steps(steps: str | Sequence[str | Step], axis: Axis) -> list[Step]:
    """Unfitted transformers for names, or copies of the transformers given."""
    made: list[Step] = []
    for entry in split(steps):
        step = _make(entry, axis) if isinstance(entry, str) else clone(entry)
        if isinstance(entry, str) and isinstance(step, IndexSelector):
            axis = Axis(tuple(axis.values[i] for i in step.features), unit=axis.unit)
        if isinstance(entry, str) and isinstance(step, Autoscale):
            step.one_unit = not all(isinstance(earlier, IndexSelector) for earlier in made)
        made.append(step)
    return made


def _make(entry: str, axis: Axis) -> Step:
    name, *settings = entry.split(":")
    if name not in STEPS:
        known = ", ".join(map(usage, STEPS))
        raise UserError(f"there is no preprocessing step {name!r} that can be exported; use none, {known}")
    try:
        return STEPS[name](axis, *map(float, settings))
    except UserError as error:
        raise UserError(f"preprocessing step {entry!r}: {error}") from error
    except (TypeError, ValueError) as error:
        raise UserError(f"write the preprocessing step {entry!r} as {usage(name)}") from error
