"""Where the numbers of a table are, and which row is its header."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from spectrawatch.arrays import Array
from spectrawatch.errors import UserError
from spectrawatch_trainer.readers import limits, names
from spectrawatch_trainer.readers.axis_header import AxisHeader, axis_header, counts, monotonic, steady
from spectrawatch_trainer.readers.notation import Notation, find_notation, is_number
from spectrawatch_trainer.readers.options import ReadOptions
from spectrawatch_trainer.readers.rows import Row, text

# The layout is judged from the top of the table: this many rows, or fewer if they are wide.
HEAD_ROWS, HEAD_CELLS = 600, 16_000


@dataclass(frozen=True)
class Table:
    head: list[Row]
    rest: Iterator[Row]
    start: int
    """The place in `head` where the numbers start; a header of numbers may be among them."""
    numeric: tuple[int, ...]
    """The columns that hold numbers in a typical row."""
    notation: Notation

    def column(self, column: int, start: int) -> Array:
        return np.array([self.notation.number(row.cell(column)) for row in self.head[start:]])

    def spans(self, row: Row) -> bool:
        """Whether the row has something above most of the numbers, as a header has and a title has not."""
        cells = row.cells
        filled = sum(column < len(cells) and bool(text(cells[column])) for column in self.numeric)
        return 2 * filled >= len(self.numeric) and row.width > 1


@dataclass(frozen=True)
class Header:
    place: int
    axis: AxisHeader | None
    """None if the columns have names."""


def survey(rows: Iterator[Row], separator: str, options: ReadOptions) -> Table:
    head, patterns, cells = [], [], 0
    for row in rows:
        if row.number < (options.header_row or 0):
            continue
        limits.refuse_above(limits.POINTS, row.width, "columns")
        head.append(row)
        patterns.append(tuple(i for i, cell in enumerate(row.cells) if is_number(cell)))
        cells += min(len(patterns[-1]), 1000)
        if len(head) >= HEAD_ROWS or cells >= HEAD_CELLS:
            break
    if options.header_row and (not head or head[0].number != options.header_row):
        raise UserError(f"--header-row names row {options.header_row}, which is empty")
    if not head:
        raise UserError("the file is empty")
    tally = Counter(pattern for pattern in patterns if len(pattern) > 1)
    if not tally:
        raise UserError(
            "no spectra found: no row holds two numbers. If it is a table of spectra, give --separator; "
            "if it is a table of classes, give it with --labels"
        )
    numeric = max(tally, key=lambda pattern: tally[pattern] * len(pattern))
    start = _start(head, patterns, numeric)
    if options.decimal:
        return Table(head, rows, start, numeric, Notation(options.decimal, grouped=True))
    body = head[start + 1 :] or head[start:]
    sample = (cell for row in body for cell in row.cells[numeric[0] : numeric[-1] + 1])
    return Table(head, rows, start, numeric, find_notation(sample, separator))


def _start(head: list[Row], patterns: list[tuple[int, ...]], numeric: tuple[int, ...]) -> int:
    typical = [i for i, pattern in enumerate(patterns) if pattern == numeric]

    def is_followed(place: int) -> bool:
        following = patterns[place + 1 : place + 5]
        return 2 * sum(numeric[0] in pattern and len(pattern) > 1 for pattern in following) >= len(following)

    # An instrument's settings may hold a row that looks typical, but not a run of them.
    start = next(filter(is_followed, typical), typical[0])
    while start and numeric[0] in patterns[start - 1] and head[start - 1].count > numeric[1]:
        start -= 1
    return start


def find_header(table: Table, options: ReadOptions) -> Header | None:
    """The header that the table has if its spectra are rows."""
    if options.header_row is not None:
        return Header(0, axis_header(table.head[0].cells, table.notation)) if options.header_row else None
    named: list[int] = []
    labelled: list[int] = []
    for place, row in enumerate(table.head[: table.start + 1]):
        if not table.spans(row):
            continue
        has_label = any(
            names.key(cell) in names.LABEL_NAMES for cell in row.cells[:50] + row.cells[50:][-50:]
        )
        axis = axis_header(row.cells, table.notation)
        if axis and _is_axis(table, place, axis, has_label and not labelled, below_names=bool(named)):
            return _calibrated(table, Header(place, axis))
        if 2 * sum(is_number(row.cell(column)) for column in table.numeric[:50]) < len(table.numeric[:50]):
            named.append(place)
            labelled += [place] * (has_label and row.width > table.numeric[-1] - 1)
    if not named:
        return None
    widest = max(len(set(table.head[place].cells)) for place in labelled or named)
    full = [place for place in labelled or named if len(set(table.head[place].cells)) == widest]
    # Units may follow the names; but above two columns, any `setting,value` line looks like names.
    return Header(full[0] if widest > 2 else full[-1], None)


def _is_axis(table: Table, place: int, axis: AxisHeader, has_label: bool, below_names: bool) -> bool:
    """Tells a header of numbers from a row of values or of settings."""
    row = table.head[place]
    if row.width < table.numeric[-1] and place < table.start:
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
