"""What is remembered of a reading, of the time between readings, and of the model that judged them."""

from typing import Any, Final, Literal

import msgspec

from spectrawatch.alarms.quality_rule import ChartState
from spectrawatch.axis import Axis
from spectrawatch.model import Model
from spectrawatch.model.limit_file import Band
from spectrawatch.model.trajectory import Trajectory

# The bits of `Row.flags`. They are stored, so their values never change.
QUALITY: Final = 1  # the quality alarm's condition held after this reading, shelved or not
DATA: Final = 2  # so did the data alarm's
RISING: Final = 4  # the quality chart stood above zero
AT_PEAK: Final = 8  # the reading kept an active quality alarm's evidence at its highest
DECISIVE: Final = 16  # the reading raised the quality alarm, or was one of the wrong units that hold it up
OWN_TIME: Final = 32  # `time` came with the reading
BLENDING: Final = 64  # the lot had not reached its end point, so a reject was expected
END_POINT: Final = 128  # the lot reached its end point with this reading
NEW_RUN: Final = 256  # the reading began a run of its lot; see `runs`

GapKind = Literal[
    "missing",
    "silence",
    "outage",
    "sender",
    "not_stored",
    "no_readings",
    "damaged",
    "old_summary",
    "removed",
    "left_out",
    "in_history",
]
# For a bundle that does not say how many spectra its limit rests on.
USUAL_REFERENCE = 100


class Row(msgspec.Struct, array_like=True, gc=False):
    """One judged reading. Rows are stored by position, so new fields go last and have a default."""

    id: str
    time: float
    """Seconds since the epoch: the reading's own time, or its arrival if it has none."""
    arrived: float
    verdict: str
    ratio: float | None = None
    flags: int = 0
    lot: str | None = None
    product: str | None = None
    reason: str | None = None
    sequence: int | None = None
    elapsed: float | None = None
    shadow_verdict: str | None = None
    shadow_ratio: float | None = None
    checksum: int | None = None
    """Of its spectrum; None if it had none on the model's axis."""
    progress: float | None = None
    """Its place along the path of a trajectory model."""
    blamed: str | None = None
    """If it raised the quality alarm mostly on another lot's evidence, that lot; see `blame`."""

    @property
    def disputed(self) -> bool:
        """Whether a shadow model gave another verdict."""
        return self.shadow_verdict not in (None, self.verdict)


class Gap(msgspec.Struct, frozen=True, omit_defaults=True):
    """A stretch of product that went unwatched, or of which there is no record."""

    kind: GapKind
    first: float
    last: float
    missing: int = 0
    """How many readings it lacks, if that is known."""
    lots: tuple[str, ...] = ()

    @classmethod
    def between(cls, kind: GapKind, since: float, until: float, *lots: str | None, missing: int = 0) -> "Gap":
        """The gap between two readings, which belongs to those of the lots that are named."""
        named = tuple(lot for lot in dict.fromkeys(lots) if lot)
        return cls(kind, min(since, until), max(since, until), missing, named)


class Basis(msgspec.Struct, frozen=True, omit_defaults=True):
    """What readings were judged by."""

    budget: int
    model: str | None = None
    shadow: str | None = None
    points: int = 0
    alphas: dict[str, float] = {}
    """By class."""
    reference: int = USUAL_REFERENCE
    """The independent samples on which the limit rests; the fewest of any class."""

    @classmethod
    def of(cls, model: Model | None, budget: int, shadow: Model | None = None) -> "Basis":
        """Describe a line's models. `budget` is its good readings per false alarm."""
        if model is None:
            return cls(budget, shadow=shadow.id if shadow else None)
        files = {name: bundle.file for name, bundle in model.bundles.items()}
        alphas = {name: file.limits.alpha for name, file in files.items()}
        reference = min(_samples(file.training) for file in files.values())
        return cls(budget, model.id, shadow.id if shadow else None, len(model.axis), alphas, reference)


class Reference(msgspec.Struct, frozen=True):
    """A model's axis, and where the reference spectra of each class lie on it."""

    axis: Axis
    bands: dict[str, Band]
    trajectories: dict[str, Trajectory] = {}

    @classmethod
    def of(cls, model: Model) -> "Reference":
        """Take them from a model."""
        files = {name: bundle.file for name, bundle in model.bundles.items()}
        trajectories = {name: file.trajectory for name, file in files.items() if file.trajectory}
        return cls(model.axis, {name: file.band for name, file in files.items()}, trajectories)


def chart_flags(chart: ChartState, was_active: bool) -> int:
    """The flags of the reading that the chart has just taken. `was_active` is its state before."""
    if not chart.active:
        return RISING if chart.level else 0
    if not was_active or (chart.recurring and not chart.wrong_units.since):
        return QUALITY | DECISIVE
    # Only the sum of the reading's own product counts, which is the one that has just had its turn.
    at_peak = not chart.recent and any(own.level >= 1 and not own.turns.since for own in chart.sums.values())
    return QUALITY | AT_PEAK if at_peak else QUALITY


def _samples(training: dict[str, Any]) -> int:
    count = training.get("groups") or training.get("spectra")
    return count if isinstance(count, int) and count > 0 else USUAL_REFERENCE
