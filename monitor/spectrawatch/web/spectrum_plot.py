"""A spectrum beside the reference band, with its explanation, cut down to what a screen can show."""

from contextlib import suppress

import numpy as np

from spectrawatch.axis import Axis
from spectrawatch.base.arrays import Array
from spectrawatch.daemon.view import LineView
from spectrawatch.errors import UserError
from spectrawatch.journal.history import History
from spectrawatch.lots.rows import QUALITY
from spectrawatch.model import Model
from spectrawatch.model.bundle import Bundle
from spectrawatch.model.causes import Cause
from spectrawatch.model.limit_file import Band
from spectrawatch.model.regions import Region
from spectrawatch.model.store import ModelStore
from spectrawatch.model.verdict import INVALID, REJECT, Verdict

MOST_POINTS = 1200

Explanation = tuple[list[Region], Cause | None]


def bundle_of(model: Model, verdict: Verdict | None) -> Bundle:
    """The bundle of the class that the verdict refers to, or else the model's first."""
    return model.bundles.get((verdict and verdict.product) or "") or model.judges(None)[0]


def latest_spectrum(line: LineView) -> dict[str, object] | None:
    """The curves and regions for the page's plot, or None if the line has no spectrum to show."""
    model, latest, kept = line.model, line.latest, line.spectrum
    if not (model and latest and kept):
        return None
    verdict, values = kept[0], np.frombuffer(kept[1])
    why = _explained(model, values, verdict, line.alarms["quality"].active)
    superseded = latest.verdict == INVALID and verdict is not latest
    plot = _plot(model.axis, bundle_of(model, verdict).file.band, values, why)
    return {"id": verdict.id, "superseded": superseded, **plot}


def past_spectrum(history: History, line: LineView, number: int) -> dict[str, object]:
    """A reading of the history, explained by the model that judged it. `note` says what is no longer kept."""
    if not (past := history.reading(line.name, number) if number >= 0 else None):
        raise UserError("only a summary is left of this reading")
    row, reference, plot, note = past.row, history.reference(past.model), None, None
    if past.spectrum is None or not reference:
        note = "It had no usable spectrum." if row.checksum is None else "Its spectrum is no longer kept."
    else:
        values, verdict = past.spectrum.astype(float), Verdict(row.verdict, product=row.product)
        verdict.elapsed = row.elapsed
        why: Explanation = [], None
        if row.verdict == REJECT or row.flags & QUALITY:
            if model := _model_of(history, line, past.model or ""):
                why = _explained(model, values, verdict, in_alarm=True)
            else:
                note = "The model that judged it is no longer kept, so it cannot be explained."
        band = reference.bands.get(row.product or "") or next(iter(reference.bands.values()))
        plot = _plot(reference.axis, band, values, why)
    about = {name: getattr(row, name) for name in ("id", "time", "verdict", "ratio", "reason", "lot")}
    last = history.position(line.name).number - 1
    return about | {"number": number, "last": last, "model": past.model, "spectrum": plot, "note": note}


def _model_of(history: History, line: LineView, model: str) -> Model | None:
    for slot in line.slots.values():
        if slot.model and slot.model.id == model:
            return slot.model
    with suppress(UserError, OSError):
        return Model.open(ModelStore(history.folder, line.name).folder / model)
    return None


def _explained(model: Model, values: Array, verdict: Verdict, in_alarm: bool) -> Explanation:
    regions, cause, product = [], None, bundle_of(model, verdict).file.class_name
    if verdict.verdict == REJECT or (verdict.verdict != INVALID and in_alarm):
        with suppress(Exception):  # the spectrum is worth showing even if it cannot be explained
            regions = model.explain(values[None], product, verdict.elapsed)
            if verdict.verdict == REJECT:
                cause = model.cause(values[None], product, verdict.elapsed)
    return regions, cause


@np.errstate(all="ignore")
def _plot(axis: Axis, band: Band, values: Array, why: Explanation) -> dict[str, object]:
    x, (regions, cause) = np.array(axis.values or range(len(axis)), float), why
    low, high = np.array(band.low), np.array(band.high)
    # The floor avoids a division by zero where the reference never varies.
    offset = (2 * values - low - high) / np.maximum(high - low, 1e-9 * np.abs(high).max())
    shown = furthest_out(offset)
    curves = {"x": x, "y": values, "low": low, "high": high, "offset": offset}
    return {
        "unit": axis.unit,
        "names": [axis.names[point] for point in shown] if axis.names else None,
        "cause": cause and cause._asdict(),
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
