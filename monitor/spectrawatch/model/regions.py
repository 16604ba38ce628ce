"""From a contribution at every point to the few regions that a person can check."""

import msgspec
import numpy as np

from spectrawatch.axis import Axis
from spectrawatch.base.arrays import Array

MOST_REGIONS = 3
# A region reaches as far as the smoothed contribution stays above this share of its peak.
EDGE = 0.2
# A further region is named only if it holds this share of the first one's contribution.
WORTH_NAMING = 0.2


class Region(msgspec.Struct, frozen=True):
    """Points `first` to `last` of the axis, which hold `share` of all contributions."""

    where: str
    direction: str
    share: float
    first: int
    last: int

    def __str__(self) -> str:
        return f"{self.where} {self.direction} ({self.share:.0%})"


def regions(contributions: Array, axis: Axis) -> list[Region]:
    """The stretches of one sign that contribute most, the largest first."""
    signed = np.nan_to_num(contributions.astype(float), posinf=1e300, neginf=-1e300)
    total = np.abs(signed).sum()
    # Named variables have no neighbours. On a spectrum, smoothing keeps noise from splitting a band.
    reach = 0 if axis.names else len(signed) // 200
    smooth = np.convolve(signed, np.bartlett(2 * reach + 3)[1:-1], "same")
    found: list[Region] = []
    while len(found) < MOST_REGIONS and smooth.any():
        first = last = peak = int(np.abs(smooth).argmax())
        if not axis.names:
            first, last = _extent(smooth / smooth[peak], peak)
        first = max([first, *(region.last + 1 for region in found if region.last < peak)])
        last = min([last, *(region.first - 1 for region in found if region.first > peak)])
        share = float(np.abs(signed[first : last + 1]).sum() / total)
        direction = "higher" if smooth[peak] > 0 else "lower"
        found.append(Region(axis.span(first, last), direction, round(share, 3), first, last))
        smooth[first : last + 1] = signed[first : last + 1] = 0
    found.sort(key=lambda region: -region.share)
    return [region for region in found if region.share >= WORTH_NAMING * found[0].share]


def _extent(relative: Array, peak: int) -> tuple[int, int]:
    """The run of points around `peak` that stay above the edge, and a twin run close beside it.

    To a model of the derivative, one band is two flanks with nothing at its top.
    """
    ends = np.flatnonzero(np.diff(relative >= EDGE, prepend=False, append=False)).tolist()
    runs = list(zip(ends[::2], ends[1::2], strict=True))
    start, stop = next(run for run in runs if run[0] <= peak < run[1])
    # The axis's ends count as runs: a band whose top is there has only one flank.
    runs = [(0, 1), *runs, (len(relative) - 1, len(relative))]
    near = [run for run in runs if max(run[0] - stop, start - run[1]) <= stop - start + 2]
    return near[0][0], near[-1][1] - 1
