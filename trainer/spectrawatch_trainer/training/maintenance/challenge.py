"""What a model would catch: the detection limits of made-up faults, for one reading and for the alarm."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.interpolate import CubicSpline

from spectrawatch.alarms.quality_rule import QualityChart, QualitySettings
from spectrawatch.axis import Axis
from spectrawatch.base.arrays import Array
from spectrawatch.model import Model
from spectrawatch_trainer.data.dataset import Dataset
from spectrawatch_trainer.limits.detection import (
    LARGEST_FAULT,
    Fault,
    band,
    band_points,
    detection_limit,
    signal,
    smallest_size,
)
from spectrawatch_trainer.methods.base import is_spectral
from spectrawatch_trainer.progress import progress
from spectrawatch_trainer.training.maintenance.parents import Parent

# The largest axis shift tried, as a share of the axis.
LARGEST_SHIFT = 0.1
SHARE_OF_MIX, SHARE_OF_SIGNAL = "share of the mix", "share of the signal"


@dataclass(frozen=True)
class FaultLimit:
    """The smallest size of one fault, in `unit`, that is caught 95 times in 100. None: not at any size tried.

    `limit` is for a single reading to be rejected, and `alarm_limit` for the quality alarm to rise in time.
    """

    product: str
    fault: str
    unit: str
    limit: float | None
    alarm_limit: float | None


def challenge_class(
    parent: Parent, contaminants: Dataset | None, readings: int, quality: QualitySettings
) -> list[FaultLimit]:
    """The limits of one class. The alarm must rise within `readings`, on a line with these settings."""
    bundle, found = parent.bundle, []
    faults = list(_faults(parent.stored.probes, bundle.file.axis, contaminants))
    for name, unit, directions in progress(faults, "challenging", "fault"):
        single = [detection_limit(bundle.distances, bundle.file.limits.accept, fault) for fault in directions]
        alarm = [_alarm_limit(Model([bundle]), fault, readings, quality) for fault in directions]
        found.append(FaultLimit(parent.name, name, unit, _worst(single), _worst(alarm)))
    return found


def _faults(good: Array, axis: Axis, contaminants: Dataset | None) -> Iterator[tuple[str, str, list[Fault]]]:
    """Each fault's name and unit, and the fault in each direction that it can take."""
    for point in band_points(axis):
        kind, unit = ("step in", "its own unit") if axis.names else ("band at", "height")
        yield f"{kind} {axis.span(point, point)}", unit, [band(good, axis, point)]
    if is_spectral(axis):
        largest, ramp = LARGEST_FAULT * signal(good, axis), np.linspace(-0.5, 0.5, len(axis))
        noise = np.random.default_rng(0).normal(size=good.shape)
        yield "offset", "height", [Fault.added(good, sign, largest) for sign in (1, -1)]
        yield "slope", "rise over the axis", [Fault.added(good, sign * ramp, largest) for sign in (1, -1)]
        yield (
            "scale",
            SHARE_OF_SIGNAL,
            [Fault.added(good, good, LARGEST_FAULT), Fault.added(good, -good, 0.99)],
        )
        yield "noise", "standard deviation", [Fault.added(good, noise, largest)]
        yield "axis_shift", axis.unit or "axis units", [_shifted(good, axis, sign) for sign in (1, -1)]
    if contaminants is not None:
        for name, spectrum in zip(contaminants.ids, contaminants.spectra, strict=True):
            yield name, SHARE_OF_MIX, [Fault.added(good, spectrum - good, 1)]


def _shifted(good: Array, axis: Axis, sign: int) -> Fault:
    values = np.array(axis.values)
    ordered, first = np.unique(values, return_index=True)
    spline = CubicSpline(ordered, good[:, first], axis=1)

    def spectra(size: float) -> Array:
        # Mirrored at the ends: a flat end would look like a clipped detector.
        wanted = values + sign * size
        return np.asarray(spline(2 * wanted.clip(ordered[0], ordered[-1]) - wanted))

    return Fault(spectra, len(good), LARGEST_SHIFT * float(np.ptp(values)))


def _alarm_limit(model: Model, fault: Fault, readings: int, quality: QualitySettings) -> float | None:
    """A run starts at each good spectrum, with the alarm's chart at rest, and goes on with the next ones."""

    def raised(size: float, starts: Array) -> Array:
        verdicts = model.score(fault.spectra(size))
        runs = ((verdicts[(start + i) % fault.count] for i in range(readings)) for start in starts)
        return np.array([any(map(QualityChart(quality, model).update, run)) for run in runs])

    return smallest_size(raised, fault.count, fault.largest)


def _worst(limits: list[float | None]) -> float | None:
    found = [limit for limit in limits if limit is not None]
    return max(found) if len(found) == len(limits) else None
