"""Users' text in a CSV cell: shown as text by a spreadsheet, and read back unchanged by our readers."""

import re

_FORMULA = re.compile(r"'*(?:[\t\r]|\s*[=+\-@])")


def as_text(cell: str) -> str:
    """Put an apostrophe before a cell that a spreadsheet would run as a formula."""
    return f"'{cell}" if _FORMULA.match(cell) else cell


def from_text(cell: str) -> str:
    """Undo `as_text`."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
