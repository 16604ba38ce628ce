"""Where the numbers of a table are."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import dropwhile, pairwise

import numpy as np

from spectrawatch.base.arrays import Array
from spectrawatch.errors import UserError
from spectrawatch_trainer.readers import column_names as names
from spectrawatch_trainer.readers import size_caps
from spectrawatch_trainer.readers.axis_shape import axis_weight, monotonic, steady
from spectrawatch_trainer.readers.notation import Notation, find_notation, is_number
from spectrawatch_trainer.readers.options import ReadOptions
from spectrawatch_trainer.readers.rows import Row, block_numbers, text

# The layout is judged from the top of the table: this many rows, or fewer if they are wide.
HEAD_ROWS, HEAD_CELLS = 600, 16_000
NO_SPECTRA = "it has a header, but no spectra below it"
_AXIS_SETTING = re.compile(r"(?i)\W*([xy])[\s_-]?(?:axis|units?|datakind)\W*(.*)")
# How Ocean's Jaz heads its columns.
_INITIALS = {"W": "Wavelength", "D": "Dark", "R": "Reference", "S": "Sample", "P": "Processed"}


@dataclass(frozen=True)
class Table:
    """The first rows of a table, from which its layout is judged, and the rest.

    The numbers begin at `head[start]`, which may be a header of numbers. The first row that is like most
    others is `head[typical]`, and it has numbers in the columns `numeric`.
    """

    head: list[Row]
    rest: Iterator[Row]
    start: int
    typical: int
    numeric: tuple[int, ...]
    notation: Notation
    options: ReadOptions

    @cached_property
    def values(self) -> Array:
        """The numbers of `head` from `start` on, in their own columns; NaN in any other cell."""
        first, stop = self.numeric[0], self.numeric[-1] + 1
        values = np.full((len(self.head) - self.start, stop), np.nan)
        values[:, first:] = block_numbers(self.head[self.start :], first, stop, self.notation)
        return np.where(np.isfinite(values), values, np.nan)

    @cached_property
    def above(self) -> list[Row]:
        """The rows before `start` that may head the columns."""
        return [row for row in self.head[: self.start] if self.spans(row)]

    @cached_property
    def titles(self) -> list[str]:
        """The name of each column if the spectra are columns; "" where it has none."""
        width = max(self.numeric[-1] + 1, *(row.width for row in self.head[self.start :][:20]))
        given, first, adjacent = self.options.header_row, self.numeric[0], self.head[self.start - 1]
        rows = [row for row in self.above[-8:] if not is_setting(row)]
        with_axis = [row for row in rows if any(map(names.axis_kind, row.cells[:5]))]
        # A row of units, such as `[nm]`, may follow the names.
        worded = [row for row in with_axis if not text(row.cell(first)).startswith(("[", "("))]
        last = [r for r in rows if r is adjacent or (r is self.above[-1] and r.width == width)]
        rows = (worded or with_axis or last)[-1:] if given is None else self.head[: min(given, 1)]
        cells = [text(cell) for row in rows for cell in row.cells]
        if len(cells) > width and sum(map(bool, cells)) == width:
            cells = list(filter(None, cells))
        # More names than columns: either columns were left unfilled, or this is a title.
        if len(cells) > max(width, self.head[self.start].count):
            cells = cells[:width] if names.axis_kind(cells[first]) else []
        return cells + [""] * (width - len(cells))

    def across(self, place: int, columns: list[int]) -> Array:
        """The numbers in these columns of one row, or of the last row if `head` has too few."""
        row = self.head[min(place, len(self.head) - 1)]
        values = row.numbers(columns[0], columns[-1] + 1, self.notation)
        return values[[column - columns[0] for column in columns]]

    def setting(self, axis: str, column: int = 0) -> str:
        """What the lines above the numbers, such as `XUNITS,1/CM`, say of the `x` or the `y` axis."""
        said = []
        for row in self.head[: self.start]:
            line = " ".join(map(text, row.cells[:2]))
            if (found := _AXIS_SETTING.match(line)) and found[1].lower() == axis:
                said.append(found[2])
            elif axis == "x" and (row.width == 1 or row in self.above[-2:]):
                said += filter(names.axis_kind, [text(row.cell(column))])
        return " ".join(said)

    def spans(self, row: Row) -> bool:
        """Whether the row has something above most of the numbers, as a header has and a title has not."""
        filled = sum(column < row.width and bool(text(row.cells[column])) for column in self.numeric)
        return 2 * filled >= len(self.numeric) and row.width > 1


def is_setting(row: Row) -> bool:
    """Whether the row is such as `Scans,32` or `Xaxis,Wavelength`."""
    name, value = text(row.cell(0)), row.cell(1)
    if _AXIS_SETTING.match(name):
        return not names.axis_kind(name) or bool(names.axis_kind(value))
    is_pair = row.width == 2 and is_number(value) and names.is_word(name) and not names.axis_kind(name)
    return is_pair or name.endswith("=")


def survey(rows: Iterator[Row], separator: str, options: ReadOptions) -> Table:
    """Find the block of numbers among the first rows."""
    head, patterns, cells = [], [], 0
    for row in dropwhile(lambda row: row.number < (options.header_row or 0), rows):
        size_caps.refuse_above(size_caps.POINTS, row.width, "columns")
        if row.width <= len(_INITIALS) and " ".join(map(text, row.cells)) in ("W D R S P", "W D S P"):
            row = Row(row.number, [_INITIALS[text(cell)] for cell in row.cells])
        head.append(row)
        patterns.append(tuple(i for i, cell in enumerate(row.cells) if is_number(cell)))
        cells += min(len(patterns[-1]), 1000)
        if len(head) >= HEAD_ROWS or cells >= HEAD_CELLS:
            break
    if options.header_row and (not head or head[0].number != options.header_row):
        raise UserError(f"--header-row names row {options.header_row}, which is empty")
    if len(head) < 2 and not any(pattern[1:] for pattern in patterns):
        raise UserError(NO_SPECTRA if head else "the file is empty")
    for place, (row, below) in enumerate(pairwise(head)):
        if below.width == row.count + 1 > 2 and _lacks_corner(row, head[place + 1 : place + 21]):
            head[place] = Row(row.number, ["", *row.cells])
            patterns[place] = tuple(column + 1 for column in patterns[place])
    # A lone row of numbers among the settings, such as a calibration, is not counted.
    full = [place for place, pattern in enumerate(patterns) if len(pattern) > 1]
    tally = Counter(patterns[place] for place in full if place == full[-1] or len(patterns[place + 1]) > 1)
    if not tally:
        raise UserError(
            "no spectra found: no row holds two numbers. If it is a table of spectra, give --separator; "
            "if it is a table of classes, give it with --labels"
        )
    numeric = max(tally, key=lambda pattern: tally[pattern] * len(pattern))
    start, typical = _start(head, patterns, numeric)
    body = head[start + 1 :] or head[start:]
    sample = (cell for row in body for cell in row.cells[numeric[0] : numeric[-1] + 1])
    notation = Notation(options.decimal, True) if options.decimal else find_notation(sample, separator)
    return Table(head, rows, start, typical, numeric, notation, options)


def _lacks_corner(row: Row, body: list[Row]) -> bool:
    """Whether the row is a header as R writes it, with no cell above the distinct names of the rows."""
    if is_setting(row) or len({each.cell(0) for each in body if each.width == row.count + 1}) < len(body):
        return False
    side, beside = (np.array(Notation().axis([each.cell(c) for each in (row, *body)])) for c in (0, 1))
    if np.isnan(side[1]):
        return names.key(row.cell(0)) not in names.BOOKKEEPING and sum(map(is_number, body[0].cells)) > 1
    if kind := names.axis_kind(row.cell(0)):
        return kind != "pixel" and axis_weight(side[1:]) < axis_weight(beside[1:])
    is_index = not (side[1:] % 1).any() and bool(monotonic(side[1:]) or (beside[1:] % 1).any())
    continues = monotonic(side) and steady(side) and not (side[0] % 1 and not (side[1:] % 1).any())
    return (is_index or steady(side[1:])) and not continues


def _start(head: list[Row], patterns: list[tuple[int, ...]], numeric: tuple[int, ...]) -> tuple[int, int]:
    first = numeric[0]

    def is_followed(place: int) -> bool:
        if any(row.width == 1 and names.is_word(row.cell(0)) for row in head[place + 1 : place + 2]):
            return False
        following = patterns[place + 1 : place + 5]
        return 2 * sum(first in pattern and len(pattern) > 1 for pattern in following) >= len(following)

    def is_values(place: int) -> bool:
        is_named = len(patterns[place]) == 1 and any(map(text, head[place].cells[:first]))
        return first in patterns[place] and head[place].count > numeric[1] and not is_named

    # An instrument's settings may hold a row that looks typical, but not a run of them.
    alike = [place for place, pattern in enumerate(patterns) if pattern == numeric]
    start = typical = next(filter(is_followed, alike), alike[0])
    while start and is_values(start - 1):
        start -= 1
    return start, typical
