"""What each point of a spectrum stands for, and how spectra move from one axis to another."""

import msgspec
import numpy as np

from spectrawatch.base.arrays import Array
from spectrawatch.errors import UserError

# Exports round their axes, so points within this share of a step are the same point.
SAME_POINT = 0.05
# A wider hole in the source than this many of the target's steps would be invented, not interpolated.
WIDEST_GAP = 10


class AxisMismatchError(UserError):
    """Spectra cannot be brought to the axis that was asked for."""


class Axis(msgspec.Struct, frozen=True, omit_defaults=True):
    """Either `values` (wavelengths or wavenumbers, rising or falling) or `names` (process variables)."""

    values: tuple[float, ...] = ()
    names: tuple[str, ...] = ()
    unit: str = ""

    def __len__(self) -> int:
        return len(self.names or self.values)

    def span(self, first: int = 0, last: int = -1) -> str:
        """The stretch between two points in a user's words, such as `1100 to 1200 nm`."""
        if self.names:
            ends = [self.names[first], self.names[last]]
        else:
            ends = [f"{value:.6g}" for value in sorted((self.values[first], self.values[last]))]
        return f"{' to '.join(dict.fromkeys(ends))} {self.unit}".rstrip()


def align(spectra: Array, source: Axis, target: Axis) -> Array:
    """Bring `spectra` [n, len(source)] to the `target` axis: pick by name, turn round or interpolate."""
    if source.unit and target.unit and source.unit != target.unit:
        raise AxisMismatchError(f"the axis is in {source.unit}, but {target.unit} is needed")
    if source.values == target.values and source.names == target.names:
        return spectra
    if target.names:
        return spectra[:, _columns_by_name(source, target)]
    if source.names:
        raise AxisMismatchError(f"the columns have names, but an axis of {target.span()} is needed")
    return _interpolate(spectra, source, target)


def _columns_by_name(source: Axis, target: Axis) -> list[int]:
    columns = {name.casefold(): i for i, name in enumerate(source.names)}
    missing = [name for name in target.names if name.casefold() not in columns]
    if missing:
        raise AxisMismatchError(
            f"{len(missing)} of the model's variables are missing: {', '.join(missing[:5])}"
        )
    return [columns[name.casefold()] for name in target.names]


def _interpolate(spectra: Array, source: Axis, target: Axis) -> Array:
    have, want = np.array(source.values), np.array(target.values)
    if len(have) > 1 and have[0] > have[-1]:
        have, spectra = have[::-1], spectra[:, ::-1]
    steps = np.diff(have)
    if len(have) < 2 or not (np.isfinite(have).all() and (steps > 0).all()):
        raise AxisMismatchError("the axis must be finite numbers that only rise or only fall")
    left = np.clip(np.searchsorted(have, want) - 1, 0, len(steps) - 1)
    share = (want - have[left]) / steps[left]
    target_steps = np.abs(np.gradient(want)) if len(want) > 1 else steps[left]
    between = np.abs(share - share.round().clip(0, 1)) * steps[left] > SAME_POINT * np.minimum(
        steps[left], target_steps
    )
    if (between & ((share < 0) | (share > 1))).any():
        raise AxisMismatchError(f"the axis covers {source.span()}, but {target.span()} is needed")
    holes = between & (steps[left] > WIDEST_GAP * target_steps)
    if holes.any():
        first = int(left[holes][0])
        raise AxisMismatchError(f"the axis has no points between {have[first]:g} and {have[first + 1]:g}")
    if not between.any():
        return spectra[:, left + share.round().clip(0, 1).astype(int)]
    share = share.clip(0, 1)
    with np.errstate(invalid="ignore", over="ignore"):
        interpolated: Array = spectra[:, left] * (1 - share) + spectra[:, left + 1] * share
    return interpolated
