"""The charts of made-up faults, and of an old model beside its successor."""

import numpy as np

from spectrawatch.axis import Axis
from spectrawatch.model.limit_file import Detection, LimitFile
from spectrawatch_trainer.report.drawing import (
    BAND,
    FAULT,
    INK,
    MUTED,
    OTHERS,
    REFERENCE,
    Chart,
    Style,
    chart,
    positions,
)
from spectrawatch_trainer.training.maintenance.change import Change


def detection_limits(file: LimitFile) -> Chart:
    """The height at which a made-up band is rejected, along the axis."""
    assert file.detection
    fault = "step in one variable, in its own unit," if file.axis.names else "narrow band"
    caption = f"The height at which a made-up {fault} is rejected 95 times in 100. Lower is better."
    if file.trajectory:
        caption += f" This holds in mid-batch, at the age of {file.self_test.age:g}."
    with chart("Detection limit along the axis", caption, y="Height", wide=True, height=2.4) as c:
        _limits(c, file.detection, file.axis, REFERENCE, "Detection limit")
        _finish(c, file.axis)
    return c


def change_charts(change: Change) -> list[Chart]:
    """The detection limits of both models, and where the spectra moved."""
    axis, (old, new) = change.successor.reference.axis, change.detection
    caption = (
        "The height at which a made-up fault is rejected 95 times in 100, on each model's own instrument."
    )
    with chart("Detection limits, old and new", caption, y="Height") as limits:
        _limits(limits, old, change.parent.bundle.file.axis, MUTED, "Old model")
        _limits(limits, new, axis, REFERENCE._replace(marker="s", glyph="■"), "New model")
        _finish(limits, axis)
    caption = "The mean of the new spectra, less that of an earlier reference."
    with chart("Where the spectra moved", caption, y="Difference") as moved:
        spread = change.from_parent.spread
        moved.axes.fill_between(positions(axis), -2 * spread, 2 * spread, color=BAND, linewidth=0)
        moved.axes.axhline(0, color=INK, linewidth=0.6)
        moved.curves(axis, change.from_parent.difference, REFERENCE.colour, "From the old reference")
        if change.lineage.steps > 1:
            moved.curves(axis, change.from_first.difference, OTHERS[0].colour, "From the first model's")
        moved.key("Old reference, 2 standard deviations", BAND, "■")
        moved.along(axis)
    return [limits, moved]


def _limits(c: Chart, detection: Detection, axis: Axis, style: Style, label: str) -> None:
    x, heights = positions(axis)[detection.points], np.array(detection.bounded_limits)
    found = np.array([limit is not None for limit in detection.limits])
    if not axis.names:
        c.line(x, np.where(found, heights, np.nan), style.colour)
    c.dots(x[found], heights[found], style, label, alpha=1)
    c.dots(x[~found], heights[~found], FAULT, f"{label}: not detected at this height", markersize=7)


def _finish(c: Chart, axis: Axis) -> None:
    low, high = c.axes.dataLim.intervaly
    c.axes.set_ylim(low / 2, high * 2)
    c.logarithmic(y=True)
    c.along(axis)
    if axis.names:
        c.axes.set_xlim(-0.5, len(axis) - 0.5)
