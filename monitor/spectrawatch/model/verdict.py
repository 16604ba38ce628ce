"""What is said of one spectrum, offline and live."""

from typing import Final

import msgspec

ACCEPT: Final = "accept"
REJECT: Final = "reject"
INVALID: Final = "invalid"
# The one reason for an invalid verdict that is no fault.
NO_SAMPLE: Final = "no_sample"


class Verdict(msgspec.Struct, omit_defaults=True, gc=False):
    """The scorer fills in the judgement; whoever has the reading adds where it came from."""

    verdict: str
    ratio: float | None = None
    p_value: float | None = None
    z: float | None = None
    """The distance as a standard normal score, which the quality alarm charts."""
    outlier: bool | None = None
    model: str | None = None
    outputs: dict[str, float] | None = None
    """The graph's further outputs, such as h and q."""
    classes: list[str] | None = None
    """For a model of several classes: those that accept, the likeliest first."""
    product: str | None = None
    """For a model of several classes: the class that the ratio refers to."""
    reason: str | None = None
    detail: str | None = None
    line: str | None = None
    id: str | None = None
    timestamp: str | None = None
    lot: str | None = None
    sequence: int | None = None
    topic: str | None = None
    """Where the reading arrived, if its line's topic has a wildcard."""
    elapsed: float | None = None
    """For a trajectory model: the age of the batch at which the reading was judged."""
    end_point: bool | None = None
    """On a line that calls end points: whether the lot has reached its own."""


def invalid(reason: str, detail: str) -> Verdict:
    """`reason` is one of a few fixed words, for programs and metrics; `detail` is for people."""
    return Verdict(INVALID, reason=reason, detail=detail)
