"""Whether one model may take the place of another, by the grades and detection limits in their bundles."""

import math
from pathlib import Path

import numpy as np

from spectrawatch.axis import Axis
from spectrawatch.model.limit_file import Detection, LimitFile
from spectrawatch.model.scorer import Model

# A file beside a model that was saved with --force over a fit one. It holds the model's id.
FORCED = "forced.txt"
# Detection limits this many times as high are refused. A line with twice the noise stays below it.
MUCH_BLUNTER = 4.0


def bluntness(new: Detection, old: Detection, new_axis: Axis, old_axis: Axis) -> float | None:
    """How many times as large a made-up band must be for the new model as for the old.

    It is the geometric mean over the places that both axes cover and at which the old model detects one,
    each relative to its own spectra's signal. None if there is no such place.
    """
    new_logs, old_logs = (np.log(each.bounded_limits) - math.log(each.signal) for each in (new, old))
    if new_axis.names or old_axis.names:
        by_name = {new_axis.span(i, i).casefold(): log for i, log in zip(new.points, new_logs, strict=True)}
        found = np.array([by_name.get(old_axis.span(i, i).casefold(), np.nan) for i in old.points])
    else:
        places, wanted = np.array(new_axis.values)[new.points], np.array(old_axis.values)[old.points]
        order = np.argsort(places)
        found = np.interp(wanted, places[order], new_logs[order], left=np.nan, right=np.nan)
    compared = np.isfinite(found) & np.array([limit is not None for limit in old.limits])
    return float(np.exp((found - old_logs)[compared].mean())) if compared.any() else None


def bundle_bluntness(new: LimitFile, old: LimitFile) -> float | None:
    """`bluntness` by the figures in two bundles. None also if one has none, as in format 1."""
    if new.detection is None or old.detection is None:
        return None
    return bluntness(new.detection, old.detection, new.axis, old.axis)


def unfit_replacement(new: Model, old: Model) -> str | None:
    """The objection, if `new` is graded not fit for a class for which `old` is not."""
    for name, bundle in new.bundles.items():
        before = [old.bundles[name]] if name in old.bundles else list(old.bundles.values())
        if bundle.file.grade == "unfit" and any(each.file.grade != "unfit" for each in before):
            return f"model {new.id} is graded not fit for use (class {name}), and model {old.id} is not"
    return None


def objections(new: Model, old: Model) -> list[str]:
    """Each reason not to put `new` in the place of `old` unless a person insists."""
    found = [unfit_replacement(new, old)]
    if old.several and (missing := sorted(set(old.bundles) - set(new.bundles))):
        found.append(f"model {new.id} lacks the class {', '.join(missing)}")
    for name, bundle in new.bundles.items():
        before = old.bundles.get(name) if old.several else next(iter(old.bundles.values()))
        if before and (times := bundle_bluntness(bundle.file, before.file) or 0) > MUCH_BLUNTER:
            found.append(f"a fault must be {times:.1f} times as large for model {new.id} (class {name})")
    return [objection for objection in found if objection]


def was_forced(folder: Path, model: Model) -> bool:
    """Whether this very model was saved to `folder` with --force, against its grade."""
    return (folder / FORCED).is_file() and (folder / FORCED).read_bytes().strip() == model.id.encode()
