"""Numbers as people and instruments write them."""

import math
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import simdjson

from spectrawatch.base.arrays import Array
from spectrawatch.errors import UserError

Cell: TypeAlias = str | float
"""Text, or a number that a workbook stores as one."""

_SPACERS = "\u00a0\u202f\u2009'\u2019"
_TO_ASCII = str.maketrans("\u2212\u2013\uff0d\uff0e", "---.", _SPACERS)
_OTHER = {".": ",", ",": "."}
_JSON = simdjson.Parser()
_ACCOUNTING = re.compile(r"\((\d[^()]*)\)|(\d[^-]*)-")


def _pattern(decimal: str, spacers: str) -> str:
    mark = "[.\uff0e]" if decimal == "." else ","
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{spacers}]\d{{3}})+)"
    return rf"[-+\u2212\u2013\uff0d]?(?:{whole}(?:{mark}\d*)?|{mark}\d+)(?:[eE][-+\u2212]?\d+)?"


_FORMS = {
    (decimal, grouped): re.compile(_pattern(decimal, _SPACERS + _OTHER[decimal] * grouped))
    for decimal in ".,"
    for grouped in (False, True)
}
_ANY = re.compile(f"{_FORMS['.', True].pattern}|{_FORMS[',', True].pattern}")


def _signed(cell: str) -> str:
    cell = cell.strip()
    negative = _ACCOUNTING.fullmatch(cell) if cell.endswith((")", "-")) else None
    return f"-{negative[1] or negative[2]}" if negative else cell


def is_number(cell: Cell) -> bool:
    """Whether the cell is a number under either decimal mark."""
    if not isinstance(cell, str) or cell.removeprefix("-").replace(".", "", 1).isdecimal():
        return True  # most cells end here, several times as fast as by the pattern
    return _ANY.fullmatch(_signed(cell)) is not None


@dataclass(frozen=True)
class Notation:
    """`grouped` says that the other mark stands between thousands."""

    decimal: str = "."
    grouped: bool = False

    def number(self, cell: Cell) -> float:
        """The cell's value, or NaN."""
        if not isinstance(cell, str):
            return cell
        cell = _signed(cell)
        if not _FORMS[self.decimal, self.grouped].fullmatch(cell):
            return math.nan
        if not cell.isascii() or "'" in cell:
            cell = cell.translate(_TO_ASCII)
        value = float(cell.replace(_OTHER[self.decimal], "").replace(",", "."))
        return value if math.isfinite(value) else math.nan

    def numbers(self, stretch: str, separator: str) -> Array | None:
        """The values of many cells at once, or None if any needs a closer look."""
        other = _OTHER[self.decimal]
        if "[" in stretch or "_" in stretch or (other != separator and other in stretch):
            return None
        if separator != ",":
            stretch = stretch.replace(",", ".").replace(separator, ",")
        # Most rows are a JSON array but for the brackets, and that parser is both exact and the fastest.
        with suppress(ValueError, TypeError, RuntimeError):
            array = _JSON.parse(f"[{stretch}]")
            assert isinstance(array, simdjson.Array)
            return np.frombuffer(array.as_buffer(of_type="d"))
        with suppress(ValueError):
            return np.array(stretch.split(","), dtype=float)
        return None

    def axis(self, cells: list[Cell]) -> list[float]:
        """Headers are text to a spreadsheet, so their mark may differ from that of the values."""
        marks = self.decimal, _OTHER[self.decimal]
        readings = [list(map(Notation(mark, grouped=True).number, cells)) for mark in marks]
        # No optical axis reaches 100,000, so 908.125 is not read as 908125.
        return max(readings, key=lambda values: sum(abs(value) < 1e5 for value in values))


def find_notation(cells: Iterable[Cell], separator: str) -> Notation:
    """The notation of these values. Refuses where `1,234` could be read either way."""
    texts = [_signed(cell) for cell in cells if isinstance(cell, str)]
    marked = [text for text in texts if "," in text]
    if not marked and separator != ";":
        return Notation()
    marked += [text for text in texts if "." in text and "," not in text]
    fits = {mark: {text for text in marked if _FORMS[mark, True].fullmatch(text)} for mark in ".,"}
    sure = {mark: fits[mark] - fits[_OTHER[mark]] for mark in ".,"}
    decimal = max(sure, key=lambda mark: len(sure[mark]))
    if sure[decimal]:
        # One cell such as 1,234 may be a slip of the hand; several, and none against them, are thousands.
        others = {text for text in marked if _OTHER[decimal] in text}
        is_habit = len(others) > 2 and others <= fits[decimal]
        return Notation(decimal, grouped=is_habit or bool(others & sure[decimal]))
    if not fits["."]:
        return Notation()
    example = min(fits["."])
    decimal = "," if "," in example else "."
    # Whole numbers beside them, or a comma that had to be quoted, hint at thousands.
    # So does a detector's range of counts, unless the separator goes with this decimal mark.
    is_counts = (decimal, separator) != (",", ";") and all(len(text.lstrip("+-")) < 7 for text in fits["."])
    if is_counts or decimal == separator or any(text.isdigit() and len(text) == 3 for text in texts):
        cause = f"the mark in {example!r} may be a decimal mark or stand between thousands"
        raise UserError(f"{cause}; give the decimal mark with --decimal . or --decimal ,")
    return Notation(decimal)
