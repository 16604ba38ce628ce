"""The contents of `limits.json`: all that the monitor knows of a model besides its graphs."""

from itertools import pairwise
from typing import Annotated, Any, Literal

import msgspec

from spectrawatch.axis import Axis
from spectrawatch.model.foreign import ForeignClass
from spectrawatch.model.signal_faults import Signal
from spectrawatch.model.trajectory import Trajectory

FORMAT_VERSION = 2
GRADES = {
    "fit": "Fit for use",
    "reserved": "Fit for use, with reservations",
    "unfit": "Not fit for use as it stands",
}

Positive = Annotated[float, msgspec.Meta(gt=0)]


def _check_table(name: str, keys: list[float], values: list[float]) -> None:
    rising = all(a < b for a, b in pairwise(keys)) and all(a <= b for a, b in pairwise(values))
    if len(keys) != len(values) or len(keys) < 2 or not rising:
        raise ValueError(f"{name} must be two rising lists of one length")


class Limits(msgspec.Struct, frozen=True):
    """Distances up to `accept` are accepted; those beyond `outlier` are gross outliers."""

    kind: str
    alpha: Annotated[float, msgspec.Meta(gt=0, lt=1)]
    accept: Positive
    outlier: Positive


class NormalScores(msgspec.Struct, frozen=True):
    """Good product's distances as standard normal scores; interpolate `z` in the log of `distance`."""

    distance: list[Positive]
    z: list[float]

    def __post_init__(self) -> None:
        _check_table("distance and z", self.distance, self.z)


class AlarmDesign(msgspec.Struct, frozen=True):
    """The quality alarm's chart, and its threshold for each budget of good readings per false alarm."""

    centre: float
    spread: Positive
    correlation: float
    allowance: Positive
    cap: Positive
    gross: Positive
    budget: list[Positive]
    threshold: list[Positive]

    def __post_init__(self) -> None:
        _check_table("budget and threshold", self.budget, self.threshold)


class Band(msgspec.Struct, frozen=True):
    """Where the raw reference spectra lie, at each point of the axis."""

    low: list[float]
    high: list[float]


class SelfTest(msgspec.Struct, frozen=True, omit_defaults=True):
    """A spectrum and the distance that the trainer found for it; for a trajectory, at this `age`."""

    spectrum: list[float]
    distance: Positive
    age: float | None = None


class Detection(msgspec.Struct, frozen=True):
    """The height at which a made-up band at each of some `points` of the axis is rejected 95 times in 100.

    A limit is None where a band as high as `largest` is not. `signal` is the size of the spectra's own
    features, which makes instruments with different scales comparable.
    """

    signal: Positive
    points: list[Annotated[int, msgspec.Meta(ge=0)]]
    limits: list[Positive | None]
    largest: list[Positive]

    def __post_init__(self) -> None:
        if not 0 < len(self.points) == len(self.limits) == len(self.largest):
            raise ValueError("points, limits and largest must be lists of one length")

    @property
    def bounded_limits(self) -> list[float]:
        """The limits, with the largest height tried in place of None."""
        return [limit or largest for limit, largest in zip(self.limits, self.largest, strict=True)]


class Lineage(msgspec.Struct, frozen=True):
    """The ids of the bundle that this one was made from and of the first of their line, `steps` back."""

    made_by: str
    parent: str
    first: str
    steps: int


class LimitFile(msgspec.Struct, frozen=True, kw_only=True):
    """One bundle's `limits.json`. `settings`, `training`, `held_out` and `libraries` are for people."""

    format_version: int = FORMAT_VERSION
    class_name: str = msgspec.field(name="class")
    limits: Limits
    settings: dict[str, Any]
    training: dict[str, Any]
    held_out: dict[str, Any]
    libraries: dict[str, str]
    sha256: dict[str, str]
    alarm: AlarmDesign
    normal_scores: NormalScores
    axis: Axis
    band: Band
    self_test: SelfTest
    # From here on, fields that format 1 lacks.
    grade: Literal["fit", "reserved", "unfit"] | None = None
    detection: Detection | None = None
    lineage: Lineage | None = None
    signal: Signal | None = None
    foreign: list[ForeignClass] = []
    most_unevenness: float | None = None
    trajectory: Trajectory | None = None

    def __post_init__(self) -> None:
        if self.detection and max(self.detection.points) >= len(self.axis):
            raise ValueError("the points of `detection` must lie on the axis")
        if self.signal and not self.signal.fits(len(self.axis)):
            raise ValueError("the axis and the parts of `signal` differ in length")
