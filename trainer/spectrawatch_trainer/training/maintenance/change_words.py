"""An old model beside its successor in a user's words, the same in the terminal and in the report."""

from collections.abc import Iterator

import numpy as np

from spectrawatch.model.limit_file import GRADES, Detection
from spectrawatch.model.replacement import MUCH_BLUNTER
from spectrawatch_trainer.data.text import counted
from spectrawatch_trainer.limits.rates import Rate
from spectrawatch_trainer.training.maintenance.change import Change, Shift

MOST_CLASSES = 10


def side_by_side(change: Change) -> list[tuple[str, str, str]]:
    """Rows of a heading, the old model's figure and the new one's."""
    files = change.parent.bundle.file, change.successor.bundle.file
    moved = change.lineage.made_by == "transfer"
    old, new = ("old instrument", "new instrument") if moved else ("earlier product", "new product")
    pairs = {
        "Grade": [GRADES[file.grade].split(" as it")[0] if file.grade else "not recorded" for file in files],
        f"Good spectra rejected, {old}": [_rate(rate) for rate in change.old_rejects],
        f"Good spectra rejected, {new}": [_rate(rate) for rate in change.new_rejects],
    }
    if not files[1].axis.names:
        pairs["Typical detection limit of a made-up band"] = [_typical(each) for each in change.detection]
    for name, rates in sorted(change.misses.items(), key=lambda item: -item[1][1].value)[:MOST_CLASSES]:
        pairs[f"{name} missed"] = [_rate(rate) for rate in rates]
    return [(heading, first, second) for heading, (first, second) in pairs.items()]


def remarks(change: Change) -> Iterator[str]:
    """What was added, dropped and left out, how the detection limits changed, and where the spectra moved."""
    lineage, moved = change.lineage, change.lineage.made_by == "transfer"
    if moved:
        yield f"New spectra used: {change.added}; left out: {change.left_out}."
    else:
        yield (
            f"Spectra added: {change.added}; left out: {change.left_out}; "
            f"dropped from the stored reference, of its commonest kinds: {change.dropped}."
        )
    yield from change.notes
    if change.bluntness:
        scale = ", relative to each instrument's signal" * moved
        yield f"Detection limits are {change.bluntness:.2f} times the old model's{scale}."
    yield f"Shift from the old reference: {_shift(change.from_parent)}."
    if lineage.steps > 1:
        since = change.bluntness_since_first
        yield (
            f"Since the first model, {lineage.first}, {counted(lineage.steps, 'step')} back, the product has "
            f"shifted by {_shift(change.from_first)}."
            + (f" Detection limits are {since:.2f} times the first model's." if since else "")
            + " Consider training a new model on recent product." * ((since or 0) > MUCH_BLUNTER)
        )


def _rate(rate: Rate | None) -> str:
    return "-" if rate is None else f"{rate.value:.1%} ({rate.count} of {rate.total})"


def _typical(detection: Detection) -> str:
    found = [limit for limit in detection.limits if limit]
    return f"{np.exp(np.log(found).mean()):.3g}" if found else "none found"


def _shift(shift: Shift) -> str:
    places = ", ".join(f"{region.where} {region.direction}" for region in shift.regions)
    return f"{shift.size:.1f} standard deviations" + (f"; most at {places}" if places else "")
