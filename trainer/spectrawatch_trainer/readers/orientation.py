"""Whether a table's spectra are its rows or its columns."""

import numpy as np

from spectrawatch.base.arrays import Array
from spectrawatch.errors import UserError
from spectrawatch_trainer.readers import column_names
from spectrawatch_trainer.readers.axis_header import LONG, AxisHeader, axis_header, counts, steady, strays
from spectrawatch_trainer.readers.header import Header
from spectrawatch_trainer.readers.layout import Table
from spectrawatch_trainer.readers.notation import Cell
from spectrawatch_trainer.readers.options import ReadOptions


def in_columns(table: Table, header: Header | None, options: ReadOptions) -> bool:
    if options.orientation:
        return options.orientation == "columns"
    if options.x_column or options.y_column:
        return True
    if not (header and header.axis) and 0 not in table.numeric:
        side = axis_header([row.cell(0) for row in table.head[table.start :]], table.notation)
        if side and len(side.values) >= LONG and _is_unlike_ids(side.values):
            raise UserError(
                f"its first column ({table.head[table.start].cell(0)!r}, ...) looks like an axis; "
                "leave only the numbers there, or give --orientation rows if these are ids"
            )
    answer = _judge(table, header)
    if answer is None or _values_disagree(table, header, answer):
        raise UserError(
            "a spectrum could be a row or a column of it; give --orientation rows, "
            "or --orientation columns if a column is the axis"
        )
    return answer


def _values_disagree(table: Table, header: Header | None, in_columns: bool) -> bool:
    """Whether the values are smooth the other way, where no header has told which way the axis runs."""
    axis = header.axis if header else None
    if header and (in_columns or (axis and (axis.unit or not counts(axis.values))) or _has_text(table)):
        return False
    rows, columns = table.head[table.start + 1 :][:200], table.numeric[1:200]
    block = np.array([[table.notation.number(row.cell(column)) for column in columns] for row in rows])
    if not in_columns:
        block = block.T
    # Each row of `block` would now be a spectrum, if the judgement were wrong.
    if block.ndim < 2 or len(block) < 3 or block.shape[1] < 2 * LONG or not np.isfinite(block).all():
        return False
    with np.errstate(all="ignore"):
        along, across = (np.median(np.abs(np.diff(block, 2, axis=way))) for way in (1, 0))
        return bool(along < across / 3 and np.median(np.corrcoef(block)) > 0.9)


def _judge(table: Table, header: Header | None) -> bool | None:
    first = table.numeric[0]
    down = table.column(first, table.start)
    down = down[~strays(down)]
    axis = header.axis if header else None
    above = table.head[max(table.start - 4, 0) : table.start]
    titles = [row.cell(column) for row in above for column in table.numeric[:4]]
    if not axis:
        titles += [cell for row in above[-1:] for cell in row.cells[:8] + row.cells[-1:]]
    # A bare `shift` is as likely that of a crew.
    is_named = any(
        column_names.axis_kind(title) in ("wavelength", "wavenumber")
        or (column_names.axis_kind(title) and column_names.unit_in(title))
        for title in titles
    )
    if len(down) >= LONG and steady(down) and above and _names_axis(table, header):
        return True
    if header and axis and header.place >= table.start:
        # The header could be the first row of values.
        if steady(down) and not any(
            column_names.key(cell) for cell in table.head[header.place].cells[:first]
        ):
            if len(axis.values) < 8 or not steady(axis.values[1:]):
                return True
            return False if len(down) < LONG else None
        return None if first == 0 and len(down) > 2 * LONG and _is_even(down[1:]) else False
    if not steady(down):
        return is_named and not (axis and steady(axis.values)) and len(down) > 1
    if header is None:
        return True
    corner = table.head[header.place].cell(first)
    if axis and (first in axis.columns or axis.columns[0] > first + 1 or _has_text(table)):
        return is_named and len(down) >= LONG and not steady(axis.values)
    if axis:
        return _both_ways(axis, down, corner, is_named or bool(column_names.axis_kind(corner)))
    return is_named or _under_names(table, down, corner)


def _names_axis(table: Table, header: Header | None) -> bool:
    """Whether an export's own row of names comes after a row of settings that was taken for the header."""
    last = table.head[table.start - 1]
    is_later = header is not None and header.place < table.start - 1
    return is_later and not _has_text(table) and bool(column_names.axis_kind(last.cell(table.numeric[0])))


def _both_ways(axis: AxisHeader, down: Array, corner: Cell, is_named: bool) -> bool | None:
    """Numbers along the top and down the side: one set is the axis, and the other names the samples."""
    if column_names.stem(corner) in column_names.BOOKKEEPING - column_names.LABEL_NAMES:
        return False
    if axis.unit:
        return None if (is_named or column_names.unit_in(corner)) and not counts(down) else False
    serial_top, serial_side = _is_serial(axis.values), _is_serial(down)
    if counts(down):
        return counts(axis.values) and bool(column_names.axis_kind(corner))
    if is_named and (counts(axis.values) or not axis.bare or (serial_top and not serial_side)):
        return True
    if is_named:
        return True if len(axis.values) > 2 and not steady(axis.values) else None
    if not column_names.key(corner):
        return True if counts(axis.values) else False if serial_side and not serial_top else None
    if (serial_top or not axis.bare) and _is_unlike_ids(down):
        return True if serial_top and not axis.bare else None
    return False


def _under_names(table: Table, down: Array, corner: Cell) -> bool | None:
    """A steady first column under a row of names: an axis, or the clock of a process table."""
    if _has_text(table):
        return False
    if column_names.axis_kind(corner):
        return True
    if counts(down) or column_names.stem(corner) in column_names.BOOKKEEPING - column_names.LABEL_NAMES:
        return len(table.numeric) == 2
    if not column_names.key(corner) or (len(table.numeric) == 2 and len(down) >= LONG):
        return True
    if column_names.key(corner) in column_names.LABEL_NAMES:
        if any(
            column_names.key(row.cell(table.numeric[0])) in ("class", "group")
            for row in table.head[: table.start]
        ):
            return True
        return None if _is_unlike_ids(down) else False
    return None if len(down) >= LONG else False


def _has_text(table: Table) -> bool:
    """Whether the rows of values carry words, such as ids."""
    rows = table.head[table.start :][:20]
    return 2 * sum(any(map(column_names.is_word, row.cells[:30])) for row in rows) > len(rows)


def _is_unlike_ids(values: Array) -> bool:
    """Whether a steady column under the name `id` could be the axis of a table that was transposed."""
    is_optical = _is_even(values) and values.min() >= 100 and values.max() < 1e5
    return len(values) >= LONG and not _is_serial(values) and bool(is_optical or (values % 1 > 0).any())


def _is_serial(values: Array) -> bool:
    return bool((np.diff(values) == 1).all())


def _is_even(values: Array) -> bool:
    steps = np.diff(values)
    return steady(values) and bool(np.ptp(steps) <= 0.1 * abs(steps[0]))
