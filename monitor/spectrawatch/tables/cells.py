"""Users' text in a CSV cell: shown as text by a spreadsheet, and read back unchanged by our readers."""

import csv
import re
from collections.abc import Iterable
from typing import TextIO

_FORMULA = re.compile(r"'*(?:[\t\r]|\s*[=+\-@])")


def as_text(cell: str) -> str:
    """Put an apostrophe before a cell that a spreadsheet would run as a formula."""
    return f"'{cell}" if _FORMULA.match(cell) else cell


def from_text(cell: str) -> str:
    """Undo `as_text`."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def cell(value: object) -> object:
    """Any value as it goes into a cell."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, list):
        value = "; ".join(map(str, value))
    return as_text(value) if isinstance(value, str) else value


def write_rows(file: TextIO, columns: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    """Write a table, taking the rows as they come."""
    writer = csv.writer(file)
    writer.writerow(columns)
    writer.writerows(map(cell, row) for row in rows)
