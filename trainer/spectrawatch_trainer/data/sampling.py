"""How many rows and points a model needs, and samples of rows and of points."""

from collections.abc import Callable

import numpy as np

from spectrawatch.base.arrays import Array

FEWEST_ROWS = 8
# With fewer points than this the columns are no spectrum, and the steps meant for spectra do harm.
FEWEST_POINTS = 16
# Values worked on at a time: few enough to stay in the processor's cache.
CHUNK_VALUES = 2**17


def evenly(count: int, most: int) -> Array:
    """At most `most` row numbers, spread over `count` rows."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)


def sample_rows(count: int, most: int) -> Array:
    """At most `most` row numbers, drawn with a fixed seed. A stride could match a sampler's cycle."""
    return np.sort(np.random.default_rng(0).permutation(count)[:most])


def binned(spectra: Array, most: int) -> Array:
    """The means of at most `most` stretches of neighbouring points."""
    edges = evenly(spectra.shape[1] + 1, most + 1)
    means: Array = np.add.reduceat(spectra, edges[:-1], axis=1) / np.diff(edges)
    return means


def chunks(rows: Array) -> list[Array]:
    """The rows in blocks that fit the processor's cache."""
    size = max(32, min(1024, CHUNK_VALUES // rows.shape[1]))
    return [rows[start : start + size] for start in range(0, len(rows), size)]


def by_chunks(function: Callable[[Array], Array], rows: Array) -> Array:
    """`function(rows)`, for one that treats each row alone, without its large intermediate arrays."""
    first, *others = chunks(rows) or [rows]
    part = function(first)
    if not others:
        return part
    result = np.empty((len(rows), *part.shape[1:]), part.dtype)
    result[: len(first)] = part
    for number, chunk in enumerate(others, 1):
        result[number * len(first) :][: len(chunk)] = function(chunk)
    return result


def rows_where(rows: Array, mask: Array) -> Array:
    """`rows[mask]`, to be read only: a block of neighbouring rows is not copied."""
    numbers = np.flatnonzero(mask)
    is_block = len(numbers) and numbers[-1] - numbers[0] + 1 == len(numbers)
    return rows[numbers[0] : numbers[-1] + 1] if is_block else rows[numbers]


def finite_rows(rows: Array) -> Array:
    """The mask of the rows whose values are all finite."""
    return by_chunks(lambda chunk: np.asarray(np.isfinite(chunk).all(axis=1)), rows)
