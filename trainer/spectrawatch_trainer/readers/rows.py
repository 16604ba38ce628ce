"""One row of a table, from a text file or a workbook."""

import math
import unicodedata
from functools import cached_property

import numpy as np
import simdjson

from spectrawatch.arrays import Array
from spectrawatch.errors import UserError
from spectrawatch.spreadsheet import from_text
from spectrawatch_trainer.readers.notation import Cell, Notation


def text(cell: Cell) -> str:
    """What a cell says, in one spelling for text that looks the same."""
    if not isinstance(cell, str):
        return repr(cell).removesuffix(".0")
    return unicodedata.normalize("NFC", from_text(cell.strip().strip("\0")))


def label(cell: Cell) -> str:
    """Text that goes into results, and so must not be garbled."""
    words = text(cell)
    if "\ufffd" in words:
        raise UserError(
            f"{words[:40]!r} is not in the expected encoding; save the file as UTF-8, "
            "or name its encoding, such as --encoding cp1252"
        )
    return words


def complaint(cell: Cell) -> str:
    return f"{text(cell)[:40]!r} is not a finite number" if text(cell) else "the cell is empty"


class Row:
    """`number` is as an editor shows it. `count` is of all cells; `width` ends at the last filled one."""

    _indent = 0

    def __init__(self, number: int, cells: list[Cell], indent: int = 0) -> None:
        self.number, self.count, self._indent = number, len(cells), indent
        while cells and not text(cells[-1]):
            cells.pop()
        self._cells, self.width = cells, len(cells)

    @property
    def cells(self) -> list[Cell]:
        return self._cells

    def place(self, column: int) -> str:
        return f"row {self.number}, column {self._indent + column + 1}"

    def cell(self, column: int) -> Cell:
        return self.cells[column] if column < self.width else ""

    def numbers(self, first: int, stop: int, notation: Notation) -> Array:
        """The values of columns `first` up to `stop`, with NaN for a cell that is not a number."""
        values = list(map(notation.number, self.cells[first:stop]))
        return np.array(values + [math.nan] * (stop - first - len(values)))


class Line(Row):
    """A row with no quotes. It is split only on demand, since splitting costs more than parsing."""

    def __init__(self, number: int, line: str, separator: str, parser: simdjson.Parser) -> None:
        self.number, self._separator, self._parser = number, separator, parser
        self._line = line.rstrip(f"{separator} \t\r\n\x1a")
        self.width = self._line.count(separator) + 1 if self._line else 0
        self.count = self.width + line.count(separator, len(self._line))

    @cached_property
    def cells(self) -> list[Cell]:
        return list(self._line.split(self._separator))

    def cell(self, column: int) -> Cell:
        return self._line.split(self._separator, column + 1)[column] if column < self.width else ""

    def numbers(self, first: int, stop: int, notation: Notation) -> Array:
        if stop <= self.width:
            stretch = self._line.split(self._separator, first)[-1].rsplit(self._separator, self.width - stop)[
                0
            ]
            values = self._as_json(stretch, notation.decimal)
            if values is not None and len(values) == stop - first:
                return values
        return super().numbers(first, stop, notation)

    def _as_json(self, stretch: str, decimal: str) -> Array | None:
        """Most rows are a JSON array but for the brackets, and that parser is both exact and the fastest."""
        if "[" in stretch or (decimal == "," and "." in stretch):
            return None
        if self._separator != ",":
            if decimal == "." and "," in stretch:
                return None
            stretch = stretch.replace(",", ".").replace(self._separator, ",")
        try:
            array = self._parser.parse(f"[{stretch}]")
            assert isinstance(array, simdjson.Array)
            return np.frombuffer(array.as_buffer(of_type="d"))
        except (ValueError, TypeError, RuntimeError):
            return None
