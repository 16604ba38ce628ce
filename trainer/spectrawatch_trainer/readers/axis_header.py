"""An axis in a header row: `1100`, `1100 nm`, `X1100`, `nm_1100`."""

import re
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from spectrawatch.base.arrays import Array
from spectrawatch_trainer.readers import column_names
from spectrawatch_trainer.readers.notation import Cell, Notation, is_number
from spectrawatch_trainer.readers.rows import text

_AFFIXED = re.compile(
    r"(cm-1[ _]|.{0,30}?)((?:(?<![^\s_=])-)?(?<!\d)(?:\d{3,}_\d+|\d+(?:[.,]\d+)?(?:[eE][-+]\d+)?))"
    r"(\D{0,12}(?:-1|\^-1|1/cm)?[)\]]?)"
)
_SPACED = re.compile(r"(?<![\w.,])(\d{1,2}) (?=\d{3}(?!\d))")
_POINT_PREFIX = re.compile(r"v|var|variable|band|ch|col|px|spc|spec|spectra|nir|mir|ir")
_PLANT_TAG = re.compile(r"[tfpla][icte]{1,2}")
# A run of numbers this long does not rise steadily by chance.
LONG = 12
# Fewer columns than this, named such as T101, T102, are tags of process variables. So are T1, T2, ...
MANY, MANY_COUNTED = 20, 64


@dataclass(frozen=True)
class AxisHeader:
    columns: list[int]
    values: Array
    unit: str
    bare: bool
    """Plain numbers, which could as well be a row of values."""


def counts(values: Array) -> bool:
    """Whether these are 0, 1, 2, ... or 1, 2, 3, ..."""
    return len(values) > 0 and values[0] in (0, 1) and bool((np.diff(values) == 1).all())


def monotonic(values: Array) -> bool:
    steps = np.diff(values)
    return bool((steps > 0).all() or (steps < 0).all())


def steady(values: Array) -> bool:
    """Whether these go one way in steps that change slowly, as an axis does, bar a few joins."""
    steps = np.diff(values[np.isfinite(values)])
    if len(steps) < 2:
        return False
    with np.errstate(all="ignore"):
        change = steps[1:] / steps[:-1]
    even = (change > 0.3) & (change < 3.4)
    one_way = max((steps > 0).mean(), (steps < 0).mean())
    return bool(abs(steps[0]) / 10 <= np.median(abs(steps[1:])) and even.mean() >= 0.8 and one_way >= 0.95)


def axis_header(cells: list[Cell], notation: Notation) -> AxisHeader | None:
    """The largest family of headers that differ only in their number, if it is an axis."""
    families: dict[tuple[str, str], dict[int, Cell]] = defaultdict(dict)
    for column, cell in enumerate(cells):
        if isinstance(cell, str) and " " in cell:
            cell = _SPACED.sub(r"\1", cell)
        if is_number(cell):
            families["", ""][column] = cell
        elif parts := _AFFIXED.fullmatch(text(cell)):
            # In `Band 7 (1100 nm)`, the first number is no part of the family's name.
            prefix = re.sub(r"\d+(?=\s*[(\[]$)", "", parts[1])
            affixes = prefix.strip().casefold(), parts[3].strip().casefold()
            families[affixes][column] = parts[2].replace("_", ".")
    if not families:
        return None
    (before, after), members = max(families.items(), key=lambda family: len(family[1]))
    columns, values = np.array(list(members)), np.array(notation.axis(list(members.values())))
    kept = np.isfinite(values) & ~_apart(columns, values)
    kept[kept] = ~strays(values[kept])
    columns, values = columns[kept], values[kept]
    unit = column_names.unit_in(f"{before} {after}")
    if unit or not before + after:
        fewest = 2
    elif column_names.axis_kind(before):
        fewest = MANY if counts(values) else 2
    elif _PLANT_TAG.fullmatch(column_names.key(before)):
        return None
    else:
        is_counted = (np.diff(values) == 1).all() and not _POINT_PREFIX.fullmatch(column_names.key(before))
        fewest = MANY_COUNTED if is_counted else MANY
    return AxisHeader(columns.tolist(), values, unit, not before + after) if len(values) >= fewest else None


def strays(values: Array) -> Array:
    """A few numbers at either end of an axis that do not continue it, such as a year or a count of points."""
    found = np.zeros(len(values), dtype=bool)
    steps = np.diff(values)
    if len(steps) < LONG or not (usual := np.median(steps)):
        return found
    breaks = np.flatnonzero((steps / usual <= 0) | (steps / usual > 10)) + 1
    few = min(len(values) // 8, 5)
    first = breaks[breaks <= few].max(initial=0)
    stop = breaks[breaks >= len(values) - few].min(initial=len(values))
    if steady(run := values[first:stop]):
        reach = 3 * np.abs(np.diff(run[[0, 1, -2, -1]]))[::2].max()
        for end in (slice(first), slice(stop, None)):
            beyond = np.maximum(run.min() - values[end], values[end] - run.max())
            found[end] = not 0 < beyond.min(initial=np.inf) <= reach
    return found


def _apart(columns: Array, values: Array) -> Array:
    """Metadata with a number for a name: apart from the rest in both place and value."""
    if len(values) < 4:
        return np.zeros(len(values), dtype=bool)
    steps = np.abs(np.diff(values))
    gaps = np.r_[True, (np.diff(columns) > 1) & (steps > 3 * np.median(steps)), True]
    apart: Array = gaps[:-1] & gaps[1:]
    return apart
