"""One row of a table, from a text file or a workbook."""

import math
import unicodedata
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from spectrawatch.base.arrays import Array
from spectrawatch.errors import UserError
from spectrawatch.tables.cells import from_text
from spectrawatch_trainer.readers.notation import Cell, Notation

_LEADING_CELLS = 32


def text(cell: Cell) -> str:
    """What a cell says, in one spelling for text that looks the same."""
    if not isinstance(cell, str):
        return repr(cell).removesuffix(".0")
    return unicodedata.normalize("NFC", from_text(cell.strip().strip("\0")))


def label(cell: Cell) -> str:
    """Text that goes into results, and so must not be garbled."""
    words = text(cell)
    if "\ufffd" in words:
        mend = "save the file as UTF-8, or name its encoding, such as --encoding cp1252"
        raise UserError(f"{words[:40]!r} is not in the expected encoding; {mend}")
    # A CSV writer may leave a lone carriage return unquoted, and what follows it would start a row.
    return words.replace("\r\n", "\n").replace("\r", "\n")


def complaint(cell: Cell) -> str:
    """Why the cell is no value."""
    return f"{text(cell)[:40]!r} is not a finite number" if text(cell) else "the cell is empty"


class Row:
    """`number` is as an editor shows it. `count` is of all cells; `cells` end at the last filled one."""

    def __init__(self, number: int, cells: list[Cell], indent: int = 0) -> None:
        self.number, self.count, self._indent = number, len(cells), indent
        while cells and not text(cells[-1]):
            cells.pop()
        self.cells, self.width = cells, len(cells)

    def place(self, column: int) -> str:
        """A cell's row and column, for a message."""
        return f"row {self.number}, column {self._indent + column + 1}"

    def cell(self, column: int) -> Cell:
        """One cell; "" past the end of the row."""
        return self.cells[column] if column < self.width else ""

    def numbers(self, first: int, stop: int, notation: Notation) -> Array:
        """The values of columns `first` up to `stop`; one that is not a number is not finite."""
        values = self._all_at_once(first, stop, notation) if stop <= self.width else None
        if values is not None and len(values) == stop - first:
            return values
        each = list(map(notation.number, self.cells[first:stop]))
        return np.array(each + [math.nan] * (stop - first - len(each)))

    def _all_at_once(self, first: int, stop: int, notation: Notation) -> Array | None:
        cells: list[Any] = self.cells[first:stop]
        kinds = set(map(type, cells))
        if kinds == {float}:
            return np.array(cells)
        return notation.numbers("\t".join(cells), "\t") if kinds == {str} else None


class Line(Row):
    """A row with no quotes after its `lead` cells. Splitting costs more than parsing, so it is put off."""

    def __init__(self, number: int, line: str, separator: str, lead: Sequence[str] = ()) -> None:
        self.number, self.separator, self._lead, self._indent = number, separator, lead, 0
        line = separator * len(lead) + line
        self.line = line.rstrip(f"{separator} \t\r\n\x1a")
        self.width = self.line.count(separator) + 1 if self.line else 0
        self.count = self.width + line.count(separator, len(self.line))

    @cached_property
    def cells(self) -> list[Cell]:  # type: ignore[override]
        """The cells, split on first use."""
        return [*self._lead, *self.line.split(self.separator)[len(self._lead) :]]

    def cell(self, column: int) -> Cell:
        """One cell; one near the start is cut out without splitting the rest."""
        if column < len(self._lead):
            return self._lead[column]
        if column >= _LEADING_CELLS:
            return super().cell(column)
        return self.line.split(self.separator, column + 1)[column] if column < self.width else ""

    def _all_at_once(self, first: int, stop: int, notation: Notation) -> Array | None:
        if first < len(self._lead):
            return super()._all_at_once(first, stop, notation)
        stretch = self.line.split(self.separator, first)[-1].rsplit(self.separator, self.width - stop)[0]
        return notation.numbers(stretch, self.separator)


def block_numbers(rows: list[Row], first: int, stop: int, notation: Notation) -> Array:
    """Each row's values in columns `first` up to `stop`. Lines of nothing but numbers are parsed together."""
    lines = [row for row in rows if isinstance(row, Line) and row.width == stop]
    if len(lines) == len(rows) and not first:
        separator = lines[0].separator
        values = notation.numbers(separator.join(row.line for row in lines), separator)
        if values is not None and len(values) == len(rows) * stop:
            return values.reshape(-1, stop)
    return np.array([row.numbers(first, stop, notation) for row in rows])
