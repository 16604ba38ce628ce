"""Where the numbers of a table are."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from spectrawatch.base.arrays import Array
from spectrawatch.errors import UserError
from spectrawatch_trainer.readers import column_names, size_caps
from spectrawatch_trainer.readers.notation import Notation, find_notation, is_number
from spectrawatch_trainer.readers.options import ReadOptions
from spectrawatch_trainer.readers.rows import Row, text

# The layout is judged from the top of the table: this many rows, or fewer if they are wide.
HEAD_ROWS, HEAD_CELLS = 600, 16_000
X_SETTING = re.compile(r"(?i)\W*x[\s_-]?(?:axis|units?)")
# How Ocean's Jaz heads its columns.
_INITIALS = {"W": "Wavelength", "D": "Dark", "R": "Reference", "S": "Sample", "P": "Processed"}


@dataclass(frozen=True)
class Table:
    head: list[Row]
    rest: Iterator[Row]
    start: int
    """The place in `head` where the numbers start; a header of numbers may be among them."""
    typical: int
    """The place of the first typical row."""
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


def is_setting(row: Row) -> bool:
    """Whether the row is such as `Scans,32`."""
    name = text(row.cell(0))
    is_pair = row.width == 2 and column_names.is_word(name) and not column_names.axis_kind(name)
    return is_pair and (is_number(row.cell(1)) or bool(X_SETTING.match(name)))


def survey(rows: Iterator[Row], separator: str, options: ReadOptions) -> Table:
    head, patterns, cells = [], [], 0
    for row in rows:
        if row.number < (options.header_row or 0):
            continue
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
    if not head:
        raise UserError("the file is empty")
    # A lone row of numbers among the settings, such as a calibration, has no vote.
    full = [place for place, pattern in enumerate(patterns) if len(pattern) > 1]
    tally = Counter(patterns[place] for place in full if place == full[-1] or len(patterns[place + 1]) > 1)
    if not tally:
        raise UserError(
            "it has a header, but no spectra below it"
            if len(head) == 1
            else "no spectra found: no row holds two numbers. If it is a table of spectra, give --separator; "
            "if it is a table of classes, give it with --labels"
        )
    numeric = max(tally, key=lambda pattern: tally[pattern] * len(pattern))
    start, typical = _start(head, patterns, numeric)
    if options.decimal:
        return Table(head, rows, start, typical, numeric, Notation(options.decimal, grouped=True))
    body = head[start + 1 :] or head[start:]
    sample = (cell for row in body for cell in row.cells[numeric[0] : numeric[-1] + 1])
    return Table(head, rows, start, typical, numeric, find_notation(sample, separator))


def _start(head: list[Row], patterns: list[tuple[int, ...]], numeric: tuple[int, ...]) -> tuple[int, int]:
    first = numeric[0]

    def is_followed(place: int) -> bool:
        if any(row.width == 1 and column_names.is_word(row.cell(0)) for row in head[place + 1 : place + 2]):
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
