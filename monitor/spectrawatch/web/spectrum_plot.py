"""A line's latest spectrum beside the reference band, cut down to what a screen can show."""

from contextlib import suppress

import numpy as np

from spectrawatch.base.arrays import Array
from spectrawatch.daemon.view import LineView
from spectrawatch.model import Model
from spectrawatch.model.bundle import Bundle
from spectrawatch.model.regions import Region
from spectrawatch.model.verdict import INVALID, REJECT, Verdict

MOST_POINTS = 1200


def bundle_of(model: Model, verdict: Verdict | None) -> Bundle:
    """The bundle of the class that the verdict refers to, or else the model's first."""
    return model.bundles.get((verdict and verdict.product) or "") or model.judges(None)[0]


def latest_spectrum(line: LineView) -> dict[str, object] | None:
    """The curves and regions for the page's plot, or None if the line has no spectrum to show."""
    model, latest, kept = line.model, line.latest, line.spectrum
    if not (model and latest and kept):
        return None
    verdict, values = kept[0], np.frombuffer(kept[1])
    axis, bundle = model.axis, bundle_of(model, verdict)
    regions: list[Region] = []
    cause = None
    if verdict.verdict == REJECT or (verdict.verdict != INVALID and line.alarms["quality"].active):
        with suppress(Exception):  # the spectrum is worth showing even if it cannot be explained
            regions = model.explain(values[None], bundle.file.class_name, verdict.elapsed)
            if verdict.verdict == REJECT:
                cause = model.cause(values[None], bundle.file.class_name, verdict.elapsed)._asdict()
    x = np.array(axis.values or range(len(axis)), float)
    low, high = np.array(bundle.file.band.low), np.array(bundle.file.band.high)
    with np.errstate(all="ignore"):
        # The floor avoids a division by zero where the reference never varies.
        offset = (2 * values - low - high) / np.maximum(high - low, 1e-9 * np.abs(high).max())
        shown = furthest_out(offset)
        curves = {"x": x, "y": values, "low": low, "high": high, "offset": offset}
        return {
            "id": verdict.id,
            "superseded": latest.verdict == INVALID and verdict is not latest,
            "unit": axis.unit,
            "names": [axis.names[point] for point in shown] if axis.names else None,
            "cause": cause,
            "regions": [
                {"text": str(region), "from": float(x[region.first]), "to": float(x[region.last])}
                for region in regions
            ],
            **{name: _rounded(curve[shown]) for name, curve in curves.items()},
        }


def furthest_out(offset: Array) -> list[int]:
    """At most MOST_POINTS points: of each few neighbours the one furthest out, so that no spike is lost."""
    step = -(-len(offset) // MOST_POINTS)
    size = np.pad(np.abs(offset), (0, -len(offset) % step), constant_values=-1)
    points: list[int] = (size.reshape(-1, step).argmax(axis=1) + np.arange(0, len(offset), step)).tolist()
    return points


def _rounded(curve: Array) -> list[float]:
    """To seven digits of the largest value, which halves the snapshot."""
    largest = np.abs(curve[np.isfinite(curve)]).max(initial=1e-30)
    values: list[float] = curve.round(6 - int(np.log10(largest))).tolist()
    return values
