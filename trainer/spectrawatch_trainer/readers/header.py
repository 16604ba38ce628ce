"""Which row is the header, if the spectra are rows."""

from dataclasses import dataclass

import numpy as np

from spectrawatch.base.arrays import Array
from spectrawatch_trainer.readers import column_names
from spectrawatch_trainer.readers.axis_header import LONG, AxisHeader, axis_header, counts, monotonic, steady
from spectrawatch_trainer.readers.layout import Table, is_setting
from spectrawatch_trainer.readers.notation import Cell, is_number
from spectrawatch_trainer.readers.options import ReadOptions
from spectrawatch_trainer.readers.rows import Row, text


@dataclass(frozen=True)
class Header:
    place: int
    """That of its last row."""
    cells: list[Cell]
    axis: AxisHeader | None
    """None if the columns have names."""


def find_header(table: Table, options: ReadOptions) -> Header | None:
    if options.header_row is not None:
        cells = table.head[0].cells
        return Header(0, cells, axis_header(cells, table.notation)) if options.header_row else None
    named: list[int] = []
    labelled: list[int] = []
    sample = table.numeric[:50]
    for place, row in enumerate(table.head[: table.typical + 2]):
        has_label = _has_label(row)
        if not table.spans(row) or not (has_label or _leads_to_numbers(table, place)):
            continue
        axis = axis_header(row.cells, table.notation)
        if axis and _is_axis(table, place, axis, has_label and not labelled, below_names=bool(named)):
            return _calibrated(table, Header(place, row.cells, axis))
        if place <= table.typical and 2 * sum(is_number(row.cell(c)) for c in sample) < len(sample):
            named.append(place)
            labelled += [place] * (has_label and row.width >= table.numeric[-1])
    if not named:
        return None
    variety = {place: len(set(table.head[place].cells)) for place in labelled or named}
    full = [place for place, count in variety.items() if count == max(variety.values())]
    # Units may follow the names; but above two columns, any `setting,value` line looks like names.
    place = full[0] if variety[full[0]] > 2 else full[-1]
    return Header(place, table.head[place].cells, None)


def _has_label(row: Row) -> bool:
    return any(
        column_names.key(cell) in column_names.LABEL_NAMES for cell in row.cells[:50] + row.cells[50:][-50:]
    )


def _leads_to_numbers(table: Table, place: int) -> bool:
    """A row with no label's name is the header only if no title, setting or better header is below it."""
    if place > table.typical:
        return False
    if any(not table.spans(row) or is_setting(row) for row in table.head[place : table.typical]):
        return False
    below = table.head[place + 1 : place + 2]
    return not any(column_names.key(row.cell(0)) in ("id", "sampleid") and table.spans(row) for row in below)


def _is_axis(table: Table, place: int, axis: AxisHeader, has_label: bool, below_names: bool) -> bool:
    """Tells a header of numbers from a row of values or of settings."""
    row = table.head[place]
    if place < table.start and not table.numeric[-1] <= row.width <= 2 * table.head[table.typical].count:
        return False
    if not axis.bare or has_label:
        return True
    if not monotonic(axis.values):
        return False
    following = table.head[place + 1].cells if place + 1 < len(table.head) else []
    below = np.array([table.notation.number(following[i]) for i in axis.columns if i < len(following)])
    if len(axis.values) >= 8 and steady(axis.values) and not monotonic(below):
        return True
    if below_names:
        return False
    alike = len(below) == len(axis.values) and (abs(below - axis.values) < abs(axis.values) / 2).all()
    return counts(axis.values) or not alike


def _calibrated(table: Table, header: Header) -> Header:
    """A second row of the header may hold the true axis beside pixel numbers, or the axis in another unit."""
    assert header.axis
    columns, numbers = header.axis.columns, header.axis.values

    def values(place: int) -> Array:
        return np.array([table.notation.number(table.head[place].cell(column)) for column in columns])

    for place in (header.place + 1, header.place - 1):
        if not 0 <= place < len(table.head) or not (monotonic(other := values(place)) and steady(other)):
            continue
        row, last = table.head[place], max(place, header.place)
        labels = row.cells[: columns[0]]
        stands_out = len(columns) >= LONG and last + 1 < len(table.head) and _unlike(other, values(last + 1))
        if not any(map(column_names.axis_kind, labels)) and (any(map(text, labels)) or not stands_out):
            continue
        is_pixels = (np.diff(numbers) == 1).all() and numbers[0] < other.min() / 2
        if is_pixels or labels:
            cells = list(header.cells)
            for column in columns if is_pixels else ():
                cells[column] = row.cell(column)
            return Header(last, cells, axis_header(cells, table.notation))
    return header


def _unlike(numbers: Array, spectrum: Array) -> bool:
    low, high = sorted(np.abs(each).max() for each in (numbers, spectrum))
    return not monotonic(spectrum) and bool(high > 2 * low)
