"""Which row is the header, if the spectra are rows."""

from dataclasses import dataclass

import numpy as np

from spectrawatch_trainer.readers import names
from spectrawatch_trainer.readers.axis_header import AxisHeader, axis_header, counts, monotonic, steady
from spectrawatch_trainer.readers.layout import Table, is_setting
from spectrawatch_trainer.readers.notation import is_number
from spectrawatch_trainer.readers.options import ReadOptions
from spectrawatch_trainer.readers.rows import Row


@dataclass(frozen=True)
class Header:
    place: int
    axis: AxisHeader | None
    """None if the columns have names."""


def find_header(table: Table, options: ReadOptions) -> Header | None:
    if options.header_row is not None:
        return Header(0, axis_header(table.head[0].cells, table.notation)) if options.header_row else None
    named: list[int] = []
    labelled: list[int] = []
    sample = table.numeric[:50]
    for place, row in enumerate(table.head[: table.typical + 2]):
        has_label = _has_label(row)
        if not table.spans(row) or not (has_label or _leads_to_numbers(table, place)):
            continue
        axis = axis_header(row.cells, table.notation)
        if axis and _is_axis(table, place, axis, has_label and not labelled, below_names=bool(named)):
            return _calibrated(table, Header(place, axis))
        if place <= table.typical and 2 * sum(is_number(row.cell(c)) for c in sample) < len(sample):
            named.append(place)
            labelled += [place] * (has_label and row.width >= table.numeric[-1])
    if not named:
        return None
    variety = {place: len(set(table.head[place].cells)) for place in labelled or named}
    full = [place for place, count in variety.items() if count == max(variety.values())]
    # Units may follow the names; but above two columns, any `setting,value` line looks like names.
    return Header(full[0] if variety[full[0]] > 2 else full[-1], None)


def _has_label(row: Row) -> bool:
    return any(names.key(cell) in names.LABEL_NAMES for cell in row.cells[:50] + row.cells[50:][-50:])


def _leads_to_numbers(table: Table, place: int) -> bool:
    """A row with no label's name is the header only if no title, setting or better header is below it."""
    if place > table.typical:
        return False
    if any(not table.spans(row) or is_setting(row) for row in table.head[place : table.typical]):
        return False
    below = table.head[place + 1 : place + 2]
    return not any(names.key(row.cell(0)) in ("id", "sampleid") and table.spans(row) for row in below)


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
    """A row of pixel numbers may have the true axis below it."""
    for place, row in enumerate(table.head[header.place + 1 : header.place + 2], header.place + 1):
        axis = axis_header(row.cells, table.notation) if names.axis_kind(row.cell(0)) else None
        if axis and steady(axis.values):
            return Header(place, axis)
    return header
