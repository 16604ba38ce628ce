"""What each column holds, in a table whose spectra are rows."""

import re
from collections import Counter
from dataclasses import dataclass
from statistics import median_low

import numpy as np

from spectrawatch.axis import Axis
from spectrawatch.errors import UserError
from spectrawatch_trainer.readers import column_names
from spectrawatch_trainer.readers.axis_header import LONG, AxisHeader, axis_header, counts
from spectrawatch_trainer.readers.header import Header
from spectrawatch_trainer.readers.layout import Table
from spectrawatch_trainer.readers.notation import Cell, Notation, is_number
from spectrawatch_trainer.readers.options import ReadOptions
from spectrawatch_trainer.readers.rows import Row, label, text


@dataclass(frozen=True)
class Plan:
    titles: list[str]
    columns: list[int]
    axis: Axis
    labels: dict[str, int]
    fewest_cells: int
    most_cells: int
    notation: Notation

    def has_moved(self, row: Row) -> bool:
        """Whether the row has lost or gained a cell, so that its values may be under the wrong headers."""
        if row.width > len(self.titles) or row.count < self.fewest_cells:
            return True
        if row.count > self.most_cells:
            return row.width > self.columns[-1] + 1
        is_short = row.count < len(self.titles) and self.fewest_cells > self.columns[-1] + 1
        return is_short and column_names.is_word(row.cell(self.fewest_cells - 1))


def _numbered(table: Table) -> list[Cell]:
    points = {column: str(point) for point, column in enumerate(table.numeric, 1)}
    return [points.get(column, "") for column in range(table.head[table.start].width)]


def _aligned(table: Table, header: Header) -> list[Cell]:
    """The header's cells. R leaves out the one above its row names."""
    cells, body = header.cells, table.head[header.place + 1 :]
    if all(row.width == len(cells) + 1 for row in body[:20]):
        has_names = 0 not in table.numeric and column_names.key(cells[0]) not in column_names.BOOKKEEPING
        if has_names or (len(body) > 1 and counts(table.column(0, header.place + 1))):
            return ["", *cells]
    return cells


def make_plan(table: Table, header: Header | None, sample: list[Row], options: ReadOptions) -> Plan:
    cells = _aligned(table, header) if header else _numbered(table)
    titles = [text(cell) for cell in cells]
    labels = column_names.label_places(cells, options)
    ignored = set(map(column_names.key, options.ignore_columns))
    free = [
        "" if column in labels.values() or (ignored and column_names.key(cell) in ignored) else cell
        for column, cell in enumerate(cells)
    ]
    if found := axis_header(free, table.notation):
        _check_unbroken(found, table, titles, free)
        columns = found.columns
        unit = found.unit or (
            column_names.unit_in(cells[0]) if columns[0] == 1 and 0 not in table.numeric else ""
        )
        axis = Axis(tuple(found.values.tolist()), unit=unit)
    else:
        columns = _variables(free, sample)
        axis = Axis(names=tuple(label(cells[column]) for column in columns))
    tally = Counter(axis.values or [name.casefold() for name in axis.names])
    if len(tally) < len(columns):
        raise UserError(f"two columns are headed {tally.most_common(1)[0][0]!r}; remove or rename one")
    if (
        "id" not in labels
        and options.id_column is None
        and _names_rows(cells, columns, labels, table, sample)
    ):
        labels["id"] = 0
    trailing = [
        c for c in range(columns[-1], len(cells))[:100] if any(is_number(row.cell(c)) for row in sample[:5])
    ]
    fewest_cells = max([columns[-1], *trailing]) + 1
    most_cells = max(len(titles), median_low(row.count for row in sample))
    return Plan(titles, columns, axis, labels, fewest_cells, most_cells, table.notation)


def _check_unbroken(axis: AxisHeader, table: Table, titles: list[str], free: list[Cell]) -> None:
    """A spoilt header in or beside the axis would drop a point of every spectrum."""
    first, last = axis.columns[0], axis.columns[-1]
    step = np.median(np.abs(np.diff(axis.values)))
    for column in sorted(set(table.numeric).intersection(range(first - 1, last + 2)) - set(axis.columns)):
        if column >= len(titles) or (titles[column] and not free[column]):
            continue
        if not titles[column]:
            # Row names and map coordinates go without a header, but only at the left edge.
            is_spoilt = any(titles[:column])
        elif column_names.key(titles[column]) in column_names.MISSING:
            is_spoilt = titles[column] != "Na"  # sodium
        elif number := re.search(r"\d+(?:\.\d+)?", titles[column]):
            near = abs(axis.values - float(number[0])).min() <= 1.5 * step
            is_spoilt = first < column < last or (near and not counts(axis.values))
        else:
            is_spoilt = False
        if is_spoilt:
            raise UserError(
                f"column {column + 1} is headed {titles[column][:40]!r}, where the axis needs a number; "
                "mend the header, or leave the column out with --ignore-columns"
            )


def _names_rows(
    cells: list[Cell], columns: list[int], labels: dict[str, int], table: Table, sample: list[Row]
) -> bool:
    """Whether the first column, though not under a usual name, holds ids."""
    first = [row.cell(0) for row in sample]
    if 0 in labels.values() or columns[0] == 0 or len(set(first)) < len(first):
        return False
    if 0 not in table.numeric:
        return True
    is_only_one = columns[0] == 1 + sum(column < columns[0] for column in labels.values())
    is_whole = len(first) > 2 and all(text(cell).isdecimal() for cell in first)
    return is_only_one and (is_whole or not text(cells[0]) or bool(column_names.axis_kind(cells[0])))


def _variables(cells: list[Cell], sample: list[Row]) -> list[int]:
    """The named columns that hold numbers."""
    columns = []
    keys = list(map(column_names.key, cells))
    # `history` writes its results first, and ends them with the model.
    last = next((name for name in ("shadowmodel", "model") if name in keys and "verdict" in keys), None)
    results = keys.index(last) + 1 if last else 0
    for column, cell in enumerate(cells[results:], results):
        name = column_names.stem(cell)
        if not text(cell) or name in column_names.BOOKKEEPING:
            continue
        filled = [row.cells[column] for row in sample if column < row.width and text(row.cells[column])]
        numbers = sum(map(is_number, filled))
        words = sum(map(column_names.is_word, filled))
        is_counter = len(filled) >= LONG and list(map(text, filled)) == list(map(str, range(1, numbers + 1)))
        if numbers and 3 * numbers >= words and not is_counter:
            columns.append(column)
    if len(columns) < 2:
        raise UserError(
            "no spectra found: the header has no axis, and fewer than two named columns hold numbers; "
            "if a spectrum is a column, give --orientation columns"
        )
    return columns
