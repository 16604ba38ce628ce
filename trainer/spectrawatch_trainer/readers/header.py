"""The rows above a table's values: an axis along the top, or the names of the columns."""

import re
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from spectrawatch.base.arrays import Array
from spectrawatch_trainer.readers import axis_shape
from spectrawatch_trainer.readers import column_names as names
from spectrawatch_trainer.readers.axis_shape import LONG, axis_weight, counts, monotonic, steady, sweeps
from spectrawatch_trainer.readers.layout import Table, is_setting
from spectrawatch_trainer.readers.notation import Cell, Notation, is_number
from spectrawatch_trainer.readers.rows import text

_AFFIXED = re.compile(
    r"(cm-1[ _]|.{0,30}?)((?:(?<![^\s_=])-)?(?<!\d)(?:\d{3,}_\d+|\d+(?:[.,]\d+)?(?:[eE][-+]\d+)?))"
    r"(\D{0,12}(?:-1|\^-1|1/cm)?[)\]]?)"
)
_SPACED = re.compile(r"(?<![\w.,])(\d{1,2}) (?=\d{3}(?!\d))")


class AxisHeader(NamedTuple):
    """An axis in a row. It is `bare` if it is plain numbers, which could as well be values."""

    columns: list[int]
    values: Array
    unit: str
    bare: bool


class Header(NamedTuple):
    """The cells that head the columns, from the row at `place`. The header's other rows end before `stop`."""

    place: int
    stop: int
    cells: list[Cell]
    axis: AxisHeader | None


def axis_header(cells: list[Cell], notation: Notation) -> AxisHeader | None:
    """The largest family of headers that differ only in their number (`1100 nm`, `X1100`), if an axis."""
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
    finished_first = sorted(families.items(), key=lambda f: names.signal_kind(f[0][0]) in ("raw", "support"))
    (before, after), members = max(finished_first, key=lambda family: len(family[1]))
    columns, values = np.array(list(members)), np.array(notation.axis(list(members.values())))
    kept = np.isfinite(values)
    if len(values) >= 4:
        # Metadata with a number for a name lies apart from the rest in both place and value.
        steps = np.abs(np.diff(values))
        gaps = np.r_[True, (np.diff(columns) > 1) & (steps > 3 * np.median(steps)), True]
        kept &= ~(gaps[:-1] & gaps[1:])
    kept[kept] = ~axis_shape.strays(values[kept])
    columns, values = columns[kept], values[kept]
    if len(values) < names.fewest_points(before, after, counts(values), bool((np.diff(values) == 1).all())):
        return None
    return AxisHeader(columns.tolist(), values, names.unit_in(f"{before} {after}"), not before + after)


def find_header(table: Table) -> Header | None:
    """The header that the table has if its spectra are rows."""
    given = table.options.header_row
    place, axis = (0, axis_header(table.head[0].cells, table.notation)) if given else _first(table)
    if place is None or given == 0:
        return None
    stop, columns = place + 1, axis.columns if axis else list(table.numeric)
    while stop < len(table.head) - 1 and _is_more_header(table, place, stop, columns):
        stop += 1
    rows, cells = table.head[place:stop], list(table.head[place].cells)
    # Of several rows, the best axis counts: wavelengths before names, and names before pixel numbers.
    for other, row in enumerate(rows[1:], place + 1) if axis and not given else ():
        found = axis_header(row.cells, table.notation)
        weight = axis_weight(found.values) if found else names.has_label(row.cells) and table.spans(row)
        has_unit = axis and (axis.unit or names.unit_in(cells[0])) and not counts(axis.values)
        if axis and not has_unit and weight > (axis_weight(axis.values) or not counts(axis.values)):
            place, cells, axis = other, list(row.cells), found
    for row in rows if rows[1:] and not table.options.class_column else ():
        for column, cell in enumerate(row.cells[: len(cells)]):
            if names.key(cell) in names.ROLES and names.key(cells[column]) not in names.ROLES:
                cells[column] = cell
    return Header(place, stop, cells, axis)


def _first(table: Table) -> tuple[int | None, AxisHeader | None]:
    """The first row that holds an axis, or else the row that best names the columns."""
    named: dict[int, bool] = {}
    for place, row in enumerate(table.head[: table.typical + 2]):
        has_label, between = names.has_label(row.cells), table.head[place : table.typical]
        is_next = place <= table.typical and all(table.spans(r) and not is_setting(r) for r in between)
        if not (has_label or is_next or (between and row.width > LONG)) or not table.spans(row):
            continue
        axis, is_first_label = axis_header(row.cells, table.notation), has_label and not any(named.values())
        if axis and _is_axis(table, place, axis, is_first_label, has_rival=bool(named) or not is_next):
            return place, axis
        is_words = 2 * sum(is_number(row.cell(c)) for c in table.numeric[:50]) < len(table.numeric[:50])
        if is_words and place <= table.typical and (has_label or is_next):
            named[place] = has_label and row.width >= table.numeric[-1]
    variety = {place: (has_label, len(set(table.head[place].cells))) for place, has_label in named.items()}
    full = [place for place in variety if variety[place] == max(variety.values())]
    # Units may follow the names; but above two columns, any `setting,value` line looks like names.
    return (full[0 if variety[full[0]][1] > 2 else -1] if full else None), None


def _is_axis(table: Table, place: int, axis: AxisHeader, has_label: bool, has_rival: bool) -> bool:
    """Tells a header of numbers from a row of values or of settings."""
    x, widest = axis.values, 2 * table.head[table.typical].count
    if place < table.start and not table.numeric[-1] <= table.head[place].width <= widest:
        return False
    if has_label or not axis.bare or not monotonic(x):
        return has_label or not axis.bare
    below, further = (table.across(place + rows, axis.columns) for rows in (1, 4))
    is_alike, side = (abs(below - x) < abs(x) / 2).all(), table.values[sweeps(table.values[:, 0])[0], 0]
    # These are values if they start an axis down the side, or repeat in the next row as a long table's do.
    is_start = is_alike or (len(x) < 8 and axis.columns[0] == 0)
    if (is_start and place >= table.start and steady(side)) or (len(x) < 8 and x[below == x].any()):
        return False
    is_long = len(x) >= 8 and steady(x) and not (monotonic(below) and monotonic(further))
    return is_long or (not has_rival and (counts(x) or not is_alike))


def _is_more_header(table: Table, first: int, place: int, columns: list[int]) -> bool:
    """Whether a row below the header holds a second axis, or names, units, types or flags."""
    row, values = table.head[place], table.across(place, columns)
    if np.isfinite(values).any():
        if not (monotonic(values) and steady(values)):
            return False
        spectrum = table.across(place + 4, columns)
        low, high = sorted(np.abs(each).max() for each in (values, spectrum))
        is_unlike = high > 2 * low or counts(values) or np.ptp(values - spectrum) > np.ptp(spectrum)
        is_named = names.key(row.cell(0)) in ("id", "sampleid") or names.axis_kind(row.cell(0))
        hint = names.axis_kind(corner := table.head[first].cell(0)) or names.unit_in(corner)
        is_likely = len(values) >= LONG or (hint and axis_shape.regular(values))
        return bool((is_named and columns[0]) or (is_unlike and is_likely and not monotonic(spectrum)))
    words = {names.key(row.cell(column)) for column in columns[:50]} - {""}
    if not words:
        return set(map(names.key, row.cells)) <= names.FLAGS and place > first + 1
    ids = [c for c, cell in enumerate(table.head[first].cells[:50]) if names.key(cell) in names.LABELS["id"]]
    return words <= names.TYPES or not (words & names.MISSING or any(names.key(row.cell(c)) for c in ids))
