"""A table in aligned columns."""

from collections.abc import Sequence

from spectrawatch_trainer.data.text import printable


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """An indented line for each row: the first cell to the left, the others to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        printable("  ".join(["", first.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]))
        for first, *cells in rows
    ]
