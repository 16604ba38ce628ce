"""Why a quality alarm rose: how far out the latest readings lie, and where."""

from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from spectrawatch.base.arrays import Array
from spectrawatch.model import Model
from spectrawatch.model.regions import Region
from spectrawatch.model.verdict import INVALID, REJECT, Verdict

LATEST = 10


class Cause(NamedTuple):
    """What the latest readings show."""

    verdicts: list[Verdict]
    """Those of the latest readings that are valid."""
    ratio: float
    regions: list[Region]


def cause(model: Model, latest: Iterable[tuple[Verdict, Array]]) -> Cause:
    """From the `LATEST` readings, the last of which raised the alarm."""
    valid = [(verdict, spectrum) for verdict, spectrum in latest if verdict.verdict != INVALID]
    # Where products run in turn, the regions of one say nothing of another.
    alike = [(verdict, spectrum) for verdict, spectrum in valid if verdict.product == valid[-1][0].product]
    # A faint, lasting shift can raise the alarm with no single reading rejected.
    worst = [(verdict, spectrum) for verdict, spectrum in alike if verdict.verdict == REJECT] or alike
    regions: list[Region] = []
    # The alarm matters more than its explanation, and onnxruntime's errors share no narrower base.
    with suppress(Exception):
        regions = model.explain(np.array([spectrum for _, spectrum in worst]), valid[-1][0].product)
    ratio = float(np.median([verdict.ratio or 0 for verdict, _ in worst]))
    return Cause([verdict for verdict, _ in valid], ratio, regions)
