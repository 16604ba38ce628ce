"""An old model beside its successor: error rates, detection limits, and the shift of the spectra."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spectrawatch.axis import Axis
from spectrawatch.base.arrays import Array
from spectrawatch.model.limit_file import Detection, Lineage
from spectrawatch.model.regions import Region, regions
from spectrawatch.model.replacement import MUCH_BLUNTER, bluntness
from spectrawatch_trainer.export.stored_reference import Origin
from spectrawatch_trainer.limits.detection import band_detection
from spectrawatch_trainer.limits.rates import Rate
from spectrawatch_trainer.training.conclusion import Grade, conclude
from spectrawatch_trainer.training.maintenance.parents import Parent
from spectrawatch_trainer.training.results import TrainedClass

# A few spectra tell less of an instrument than a whole reference, which about doubles the detection limits.
MOST_BLUNTER = {"update": MUCH_BLUNTER, "transfer": 2 * MUCH_BLUNTER}
# Beyond this against the first ancestor, no update may add to it, however little.
MOST_BLUNTER_SINCE_FIRST = 2 * MUCH_BLUNTER


@dataclass(frozen=True)
class Shift:
    """The new spectra's mean less an earlier mean, and the earlier standard deviation, at each point."""

    difference: Array
    spread: Array
    axis: Axis

    @property
    def size(self) -> float:
        """The root mean square along the axis, in those standard deviations."""
        return float(np.sqrt((self._standard**2).mean()))

    @property
    def regions(self) -> list[Region]:
        """Where the shift is largest."""
        return regions(self._standard * abs(self._standard), self.axis)

    @property
    def _standard(self) -> Array:
        standard: Array = self.difference / np.where(self.spread > 0, self.spread, np.inf)
        return standard


@dataclass(frozen=True)
class Change:
    """One class's old model beside its new one. Each pair holds the old model's figure, then the new one's.

    A rate is None where that model cannot judge those spectra, since their axis does not fit.
    """

    parent: Parent
    successor: TrainedClass
    lineage: Lineage
    origin: Origin
    old_rejects: tuple[Rate | None, Rate | None]
    new_rejects: tuple[Rate | None, Rate | None]
    from_parent: Shift
    from_first: Shift
    added: int
    dropped: int
    left_out: int
    notes: list[str]

    @cached_property
    def detection(self) -> tuple[Detection, Detection]:
        """The detection limits of both, measured now for a bundle that holds none."""
        file, new = self.parent.bundle.file, self.successor.bundle.file.detection
        assert new is not None
        distances, probes = self.parent.bundle.distances, self.parent.stored.probes
        return file.detection or band_detection(distances, file.limits.accept, probes, file.axis), new

    @cached_property
    def misses(self) -> dict[str, tuple[Rate | None, Rate]]:
        """For each known foreign class, how much of it each model accepts."""
        foreign = self.parent.stored.foreign
        accepted, new = ~self.parent.rejected(foreign.spectra), self.successor.misses
        return {name: (rate(accepted[foreign.classes == name]), new[name]) for name in new}

    @property
    def bluntness(self) -> float | None:
        """How many times as high a made-up band must be for the new model as for the old."""
        old, new = self.detection
        return bluntness(new, old, self.successor.reference.axis, self.parent.bundle.file.axis)

    @property
    def bluntness_since_first(self) -> float | None:
        """The same, against the first ancestor."""
        origin = self.origin
        return bluntness(self.detection[1], origin.detection, self.successor.reference.axis, origin.axis)

    @property
    def detection_objection(self) -> str | None:
        """Set if the detection limits rose too far, in this step or over all of them."""
        step, since, made_by = self.bluntness or 0, self.bluntness_since_first or 0, self.lineage.made_by
        if step > MOST_BLUNTER[made_by]:
            return f"It is much blunter: a fault must be {step:.1f} times as large to be rejected."
        if made_by == "update" and since > MOST_BLUNTER_SINCE_FIRST and step > 1:
            return (
                f"Step by step it has grown much blunter: a fault must be {since:.1f} times as large as for "
                f"the first model, {self.lineage.first}. Train a new model on recent product."
            )
        return None

    @property
    def objections(self) -> list[str]:
        """Why the new model should not take the old one's place."""
        findings = conclude(self.successor).findings
        found = [f"It is not fit for use. {text}" for grade, text in findings if grade is Grade.UNFIT]
        return [*found, self.detection_objection] if self.detection_objection else found


def rate(wrong: Array) -> Rate | None:
    """The share of true values; None of no values."""
    return Rate(int(wrong.sum()), len(wrong)) if len(wrong) else None
