"""What each point of a spectrum stands for, and how spectra move from one axis to another."""

from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

import msgspec
import numpy as np

from spectrawatch.base.arrays import Array, as_table
from spectrawatch.base.spline import Spline
from spectrawatch.errors import UserError

# Exports round their axes, so points within this share of a step are the same point.
SAME_POINT = 0.05
# An offset that is smooth along the axis is no rounding but a calibration, and counts from this share.
LEAST_SHIFT = 0.002
# A gap in the source of more than this many of the target's steps is too wide to interpolate.
WIDEST_GAP = 10
# The cache of conversions is emptied when its axes hold more points than this: about 30 MB.
MOST_CACHED_POINTS = 500_000

Conversion = Callable[[Array], Array]


class AxisMismatchError(UserError):
    """Spectra cannot be brought to the axis that was asked for."""


class Axis(msgspec.Struct, frozen=True, omit_defaults=True, cache_hash=True):
    """Either `values` (wavelengths or wavenumbers, rising or falling) or `names` (process variables)."""

    values: tuple[float, ...] = ()
    names: tuple[str, ...] = ()
    unit: str = ""

    def __post_init__(self) -> None:
        if isinstance(self.values, str) or isinstance(self.names, str):
            raise UserError("an axis takes a list of values or of names, not one text")
        try:
            for field, kind in (("values", float), ("names", str)):
                msgspec.structs.force_setattr(self, field, tuple(map(kind, getattr(self, field))))
        except (TypeError, ValueError) as error:
            raise UserError(f"an axis takes a list of numbers, or `names`: {error}") from error
        if self.values and self.names:
            raise UserError("an axis has either values or names, not both")

    def __len__(self) -> int:
        return len(self.names or self.values)

    def span(self, first: int = 0, last: int = -1) -> str:
        """The range between two points as text, such as `1100 to 1200 nm`."""
        if self.names:
            ends = [self.names[first], self.names[last]]
        else:
            ends = [f"{value:.6g}" for value in sorted((self.values[first], self.values[last]))]
        return f"{' to '.join(dict.fromkeys(ends))} {self.unit}".rstrip()


_conversions: dict[tuple[Axis, Axis], Conversion] = {}


def align(spectra: Array, source: Axis, target: Axis) -> Array:
    """Bring `spectra` [n, len(source)] to the `target` axis, and return them as [n, len(target)].

    Named variables are picked by name. Other points are picked, reversed, or interpolated by a cubic spline.
    Raises AxisMismatchError, a UserError, if the spectra do not fit `source`, or it does not cover `target`.
    """
    if not (isinstance(source, Axis) and isinstance(target, Axis)):
        raise AxisMismatchError("`source` and `target` must each be an Axis, such as Axis(wavelengths)")
    try:
        spectra = np.asarray(spectra, float)
    except (TypeError, ValueError) as error:
        raise AxisMismatchError(f"spectra must be a table of numbers only ({error})") from error
    if spectra.shape[1:] != (len(source),):
        raise AxisMismatchError(
            f"spectra on an axis of {len(source)} points must be a table [n, {len(source)}], "
            f"not of shape {spectra.shape}"
        )
    if source.unit and target.unit and source.unit != target.unit:
        raise AxisMismatchError(f"the axis is in {source.unit}, but {target.unit} is needed")
    if source.values == target.values and source.names == target.names:
        return spectra
    convert = _conversions.get((source, target))
    if convert is None:
        if sum(len(old) + len(new) + 100 for old, new in list(_conversions)) > MOST_CACHED_POINTS:
            _conversions.clear()
        convert = _conversions[source, target] = _conversion(source, target)
    return convert(spectra)


def axis_of(labels: Axis | Iterable[Any], points: int) -> Axis:
    """The axis that the labels of `points` columns stand for: values if all are numbers, otherwise names."""
    axis = labels if isinstance(labels, Axis) else _from_labels(labels)
    if len(axis) != points:
        raise UserError(f"the axis needs {points} values, not {len(axis)}")
    return axis


def _from_labels(labels: Iterable[Any]) -> Axis:
    if isinstance(labels, str) or not isinstance(labels, Iterable):
        raise UserError("an axis is a list with a number or a name for each point")
    names = tuple(map(str, labels))
    words = [name for name in names if not _is_number(name)]
    if not words:
        return Axis(values=tuple(map(float, names)))
    if 2 * len(words) < len(names):
        raise UserError(f"the columns {', '.join(words[:5])} are not points of the spectrum; leave them out")
    return Axis(names=names)


def on_axis(spectra: Any, axis: Axis) -> Array:
    """`spectra` as a table. A DataFrame's columns are matched to `axis` by their labels, if it has any."""
    labels = list(getattr(spectra, "columns", ()))
    values = as_table(spectra)
    # pandas numbers unlabelled columns from 0.
    if not labels or labels == list(range(len(labels))):
        return values
    source = _from_labels(labels)
    if source.values:
        order = np.argsort(source.values)
        values, source = values[:, order], Axis(tuple(sorted(source.values)))
    return align(values, source, axis)


def _is_number(text: str) -> bool:
    try:
        return bool(np.isfinite(float(text)))
    except ValueError:
        return False


def _conversion(source: Axis, target: Axis) -> Conversion:
    if target.names:
        return _picking(np.array(_columns_by_name(source, target)))
    if not target.values or not np.isfinite(target.values).all():
        raise AxisMismatchError("the target axis must hold finite numbers, or names")
    if source.names:
        raise AxisMismatchError(f"the columns have names, but an axis of {target.span()} is needed")
    with np.errstate(all="ignore"):
        return _resampling(source, target)


def _picking(columns: Array) -> Conversion:
    return lambda spectra: spectra[:, columns]


def _columns_by_name(source: Axis, target: Axis) -> list[int]:
    """Case is ignored, unless it is all that tells two variables apart, as with `T` and `t`."""
    alike = Counter(name.casefold() for name in source.names) | Counter(n.casefold() for n in target.names)
    have, want = (
        [name if alike[name.casefold()] > 1 else name.casefold() for name in axis.names]
        for axis in (source, target)
    )
    counts = Counter(have)
    for fault, count in (("are missing", 0), ("stand twice", 2)):
        if names := [n for n, key in zip(target.names, want, strict=True) if min(counts[key], 2) == count]:
            raise AxisMismatchError(f"{len(names)} of the model's variables {fault}: {', '.join(names[:5])}")
    columns = {key: i for i, key in enumerate(have)}
    return [columns[key] for key in want]


def _resampling(source: Axis, target: Axis) -> Conversion:
    have, want = np.array(source.values), np.array(target.values)
    direction = -1 if len(have) > 1 and have[0] > have[-1] else 1
    have = have[::direction]
    steps = np.diff(have)
    if len(have) < 2 or not (np.isfinite(steps).all() and (steps > 0).all()):
        raise AxisMismatchError("the axis must be finite numbers that only rise or only fall")
    left = np.clip(np.searchsorted(have, want) - 1, 0, len(steps) - 1)
    nearest = left + (want - have[left] > steps[left] / 2)
    target_steps = np.abs(np.gradient(want)) if len(want) > 1 else steps[left]
    offsets = (want - have[nearest]) / np.minimum(steps[left], target_steps)
    between = np.abs(offsets) > SAME_POINT
    if (between & ((want < have[0]) | (want > have[-1]))).any():
        raise AxisMismatchError(f"the axis covers {source.span()}, but {target.span()} is needed")
    gaps = between & (steps[left] > WIDEST_GAP * target_steps)
    if gaps.any():
        first = int(left[gaps][0])
        raise AxisMismatchError(f"the axis has no points between {have[first]:g} and {have[first + 1]:g}")
    # Rounding errors jump between neighbours by as much as their own size.
    shifted = np.abs(offsets).max() > max(LEAST_SHIFT, 2 * np.abs(np.diff(offsets)).max(initial=0))
    if not (between.any() or shifted):
        return _picking(np.arange(len(have))[::direction][nearest])
    spline = Spline.between(have, want)
    return lambda spectra: spline(spectra[:, ::direction])
