"""What the monitor knows of a model whose graphs take a batch's age as their second input."""

import math

import msgspec

from spectrawatch.model.verdict import Verdict, invalid

UNKNOWN_AGE, TOO_OLD = "unknown_age", "too_old"
# The name of the graph's output that the tunnel bounds.
PROGRESS = "progress"


class Trajectory(msgspec.Struct, frozen=True):
    """The tunnel of good batches: at each of `ages`, their `progress` lies between `low` and `high`.

    `oldest` is the age of the oldest good reading, and `latest` the greatest age that is judged.
    """

    oldest: float
    latest: float
    ages: list[float]
    low: list[float]
    high: list[float]

    def __post_init__(self) -> None:
        if not 2 <= len(self.ages) == len(self.low) == len(self.high):
            raise ValueError("ages, low and high must be lists of one length")

    def fault(self, age: float) -> Verdict | None:
        """The `invalid` verdict of a reading that cannot be judged at this age, which is NaN if unknown."""
        if math.isnan(age):
            detail = (
                "the batch's age is unknown: give `elapsed`, or a lot and timestamps from the batch's start"
            )
            return invalid(UNKNOWN_AGE, detail)
        if age < 0:
            return invalid(UNKNOWN_AGE, f"the age of {age:g} lies before the batch's start")
        return invalid(TOO_OLD, self.beyond(age)) if age > self.latest else None

    def beyond(self, age: float) -> str:
        """Says that this age is greater than any that the model was shown."""
        return f"the age of {age:g} is beyond the oldest good batch's, {self.oldest:g}"
