"""A control chart with few points. Thinning keeps each point's extremes, so no excursion is lost."""

from collections.abc import Iterable, Sequence

import numpy as np

from spectrawatch.base.arrays import Array
from spectrawatch.lots.rows import Row
from spectrawatch.model.verdict import INVALID, REJECT

POINT = np.dtype(
    [
        *[("first", "<f8"), ("last", "<f8")],  # the times of its readings
        *[("low", "<f4"), ("high", "<f4")],  # their ratios; NaN if all are invalid
        ("worst", "<i8"),  # the number of the reading with the highest ratio
        *[("readings", "<u4"), ("rejected", "<u4"), ("invalid", "<u4")],
        ("flags", "u1"),  # of the first eight, those that any of its readings has
    ]
)
# A long chart is thinned in runs of this many points, so that the daemon's memory does not grow with it.
POINTS_A_RUN = 6000
_JOINED: dict[str, np.ufunc] = {
    "first": np.minimum,
    "last": np.maximum,
    "low": np.fmin,
    "high": np.fmax,
    "readings": np.add,
    "rejected": np.add,
    "invalid": np.add,
    "flags": np.bitwise_or,
}


def points_of(rows: Sequence[Row], start: int) -> Array:
    """A `POINT` for each of these consecutive readings, of which the first has the number `start`."""
    points = np.empty(len(rows), POINT)
    ratios = np.array([row.ratio for row in rows], float)
    points["first"] = points["last"] = [row.time for row in rows]
    points["low"] = points["high"] = np.minimum(ratios, np.finfo(np.float32).max)
    points["worst"], points["readings"] = np.arange(start, start + len(rows)), 1
    points["rejected"] = [row.verdict == REJECT for row in rows]
    points["invalid"] = [row.verdict == INVALID for row in rows]
    points["flags"] = [row.flags & 0xFF for row in rows]
    return points


def unpacked(packed: bytes) -> Array:
    """Points from their stored bytes."""
    return np.frombuffer(packed, POINT, len(packed) // POINT.itemsize)


def gathered(parts: Iterable[Array], since: float, until: float, most: int) -> Array:
    """The points of all parts that touch a time, `thinned` to at most `most`."""

    def within(packed: bytearray) -> bytes:
        points = unpacked(bytes(packed))
        return thinned(points[(points["last"] >= since) & (points["first"] <= until)], most).tobytes()

    runs, run = bytearray(), bytearray()
    for part in parts:
        run += part.tobytes()
        if len(run) >= max(POINTS_A_RUN, 2 * most) * POINT.itemsize:
            runs += within(run)
            run.clear()
    return unpacked(within(runs + run))


def thinned(points: Array, most: int) -> Array:
    """At most `most` points in the order of time; each joins those in an equal share of the whole span."""
    points = points[np.argsort(points["first"], kind="stable")]
    if len(points) <= most:
        return points
    times = points["first"]
    share = np.minimum((times - times[0]) * (most / (times[-1] - times[0] or 1)), most - 1).astype(int)
    starts = np.flatnonzero(np.diff(share, prepend=-1))
    joined = np.empty(len(starts), POINT)
    for name, join in _JOINED.items():
        joined[name] = join.reduceat(points[name], starts)
    highest = points["high"] == np.repeat(joined["high"], np.diff(starts, append=len(points)))
    places = np.maximum.reduceat(np.where(highest, np.arange(len(points)), 0), starts)
    joined["worst"] = points["worst"][np.maximum(places, starts)]
    return joined
