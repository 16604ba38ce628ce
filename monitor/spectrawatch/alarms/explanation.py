"""Why a quality alarm rose: how far out the latest readings lie, where, and for what cause."""

from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from spectrawatch.base.arrays import Array, median
from spectrawatch.model import Model
from spectrawatch.model.causes import PRODUCT, Cause
from spectrawatch.model.regions import Region
from spectrawatch.model.verdict import INVALID, REJECT, Verdict

LATEST = 10
GROSSLY = 10
# Each takes a few milliseconds of the thread that scores.
MOST_FOR_CAUSE = 3


class Explanation(NamedTuple):
    """What the latest readings show."""

    verdicts: list[Verdict]
    """Those of the latest readings that are valid."""
    ratio: float
    regions: list[Region]
    cause: Cause


def explanation(model: Model, latest: Iterable[tuple[Verdict, Array]]) -> Explanation:
    """From the `LATEST` readings, the last of which raised the alarm."""
    valid = [(verdict, spectrum) for verdict, spectrum in latest if verdict.verdict != INVALID]
    # Where products run in turn, the regions of one say nothing of another.
    alike = [(verdict, spectrum) for verdict, spectrum in valid if verdict.product == valid[-1][0].product]
    # A faint, lasting shift can raise the alarm with no single reading rejected.
    worst = [(verdict, spectrum) for verdict, spectrum in alike if verdict.verdict == REJECT] or alike
    # Beside a grossly wrong unit, good ones that were rejected by chance say nothing.
    least = max(verdict.ratio or 0 for verdict, _ in worst) / GROSSLY
    worst = [(verdict, spectrum) for verdict, spectrum in worst if (verdict.ratio or 0) >= least]
    ratio = float(median([verdict.ratio or 0 for verdict, _ in worst]))
    found = Explanation([verdict for verdict, _ in valid], ratio, [], Cause(PRODUCT))
    # The alarm matters more than its explanation, and onnxruntime's errors share no narrower base.
    with suppress(Exception):
        spectra, product = np.array([spectrum for _, spectrum in worst]), valid[-1][0].product
        ages = [verdict.elapsed for verdict, _ in worst]
        found = found._replace(regions=model.explain(spectra, product, ages))
        if worst[-1][0].verdict == REJECT:
            found = found._replace(
                cause=model.cause(spectra[-MOST_FOR_CAUSE:], product, ages[-MOST_FOR_CAUSE:])
            )
    return found
