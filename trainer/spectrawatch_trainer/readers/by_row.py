"""Tables with a spectrum in each row, read a chunk at a time."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np

from spectrawatch.axis import Axis
from spectrawatch.errors import UserError
from spectrawatch_trainer.dataset import Dataset
from spectrawatch_trainer.readers import names
from spectrawatch_trainer.readers.axis_header import axis_header, counts
from spectrawatch_trainer.readers.layout import Header, Table
from spectrawatch_trainer.readers.notation import Cell, Notation, is_number
from spectrawatch_trainer.readers.options import ReadOptions
from spectrawatch_trainer.readers.rows import Row, complaint, label, text
from spectrawatch_trainer.readers.spectra import CHUNK_VALUES, chunk, on_axis

CHUNK_ROWS = 8192
_SUMMARIES = frozenset({"total", "totals", "sum", "mean", "average", "median", "std", "stdev", "min", "max"})
# What `alarms history` writes beside a reading.
_RESULTS = frozenset({"ratio", "pvalue", "z"})


@dataclass(frozen=True)
class _Plan:
    titles: list[str]
    columns: list[int]
    axis: Axis
    labels: dict[str, int]
    fewest_cells: int
    """A row with fewer has lost a cell, and its values may have moved."""
    notation: Notation


def read(table: Table, header: Header | None, options: ReadOptions) -> Iterator[Dataset]:
    if header is None and options.header_row != 0:
        raise UserError(
            "no header row was found above the numbers; name it with --header-row N, give --header-row 0 "
            "to number the points from 1, or give --orientation columns if a column is the axis"
        )
    body = table.head[header.place + 1 if header else table.start :]
    if not body:
        raise UserError("it has a header, but no spectra below it")
    cells = _aligned(table, header.place) if header else _numbered(table)
    plan = _plan(table, cells, body[:200], options)
    used = {*plan.columns, *plan.labels.values()}
    ignored = [title for column, title in enumerate(plan.titles) if title and column not in used]
    notes = [f"Ignored columns: {names.listed(ignored, 30)}."] if ignored else []
    heading = table.head[header.place] if header else None
    rows = _spectrum_rows(chain(body, table.rest), heading, plan, notes)
    size = min(max(CHUNK_VALUES // max(len(cells), 1), 1), CHUNK_ROWS)
    block = list(islice(rows, size))
    while block:
        following = list(islice(rows, 1))  # reaching the end may add a note
        yield _parse(block, plan, notes)
        block = following + list(islice(rows, size - 1))


def _numbered(table: Table) -> list[Cell]:
    points = {column: str(point) for point, column in enumerate(table.numeric, 1)}
    return [points.get(column, "") for column in range(table.head[table.start].width)]


def _aligned(table: Table, place: int) -> list[Cell]:
    """The header's cells. R leaves out the one above its row names."""
    cells, body = table.head[place].cells, table.head[place + 1 :]
    if all(row.width == len(cells) + 1 for row in body[:20]):
        has_names = 0 not in table.numeric and names.key(cells[0]) not in names.BOOKKEEPING
        if has_names or (len(body) > 1 and counts(table.column(0, place + 1))):
            return ["", *cells]
    return cells


def _plan(table: Table, cells: list[Cell], sample: list[Row], options: ReadOptions) -> _Plan:
    titles = [text(cell) for cell in cells]
    labels = names.label_places(cells, options)
    ignored = set(map(names.key, options.ignore_columns))
    free = [
        "" if column in labels.values() or (ignored and names.key(cell) in ignored) else cell
        for column, cell in enumerate(cells)
    ]
    if found := axis_header(free, table.notation):
        columns = found.columns
        unit = found.unit or (names.unit_in(cells[0]) if columns[0] == 1 and 0 not in table.numeric else "")
        axis = Axis(tuple(found.values.tolist()), unit=unit)
    else:
        columns = _variables(free, sample, is_history="timestamp" in map(names.key, cells) and "id" in labels)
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
    fewest_cells = min(table.numeric[-1] + 1, len(cells))
    return _Plan(titles, columns, axis, labels, fewest_cells, table.notation)


def _names_rows(
    cells: list[Cell], columns: list[int], labels: dict[str, int], table: Table, sample: list[Row]
) -> bool:
    """Whether the first column, though not under a usual name, holds ids."""
    is_only_one = columns[0] == 1 + sum(column < columns[0] for column in labels.values())
    is_words = 0 not in table.numeric or not text(cells[0]) or bool(names.axis_kind(cells[0]))
    distinct = len({row.cell(0) for row in sample}) == len(sample)
    return 0 not in labels.values() and columns[0] > 0 and is_only_one and is_words and distinct


def _variables(cells: list[Cell], sample: list[Row], is_history: bool) -> list[int]:
    """The named columns that hold numbers."""
    columns = []
    for column, cell in enumerate(cells):
        name = names.key(cell)
        if not text(cell) or name in names.BOOKKEEPING or (is_history and name in _RESULTS):
            continue
        filled = [row.cells[column] for row in sample if column < row.width and text(row.cells[column])]
        numbers = sum(map(is_number, filled))
        words = sum(not is_number(value) and names.key(value) not in names.MISSING for value in filled)
        if numbers and 3 * numbers >= words:
            columns.append(column)
    if len(columns) < 2:
        raise UserError(
            "no spectra found: the header has no axis, and fewer than two named columns hold numbers; "
            "if a spectrum is a column, give --orientation columns"
        )
    return columns


def _spectrum_rows(rows: Iterator[Row], header: Row | None, plan: _Plan, notes: list[str]) -> Iterator[Row]:
    """Leaves out comments, repeats of the header, and totals at the foot."""
    held: list[Row] = []
    seen = 0
    corner = header.cell(0) if header else None
    for row in rows:
        first = row.cell(0)
        if row.count == 1 and text(first).startswith(("#", "```")):
            continue
        if header and first == corner and row.cell(1) == header.cell(1) and row.cells == header.cells:
            continue
        if seen > 1 and len(held) < len(_SUMMARIES) and text(first).casefold().rstrip(":") in _SUMMARIES:
            held.append(row)
            continue
        yield from held
        held.clear()
        seen += 1
        yield row
    if held:
        notes.append(f"Ignored rows that sum up the table: {names.listed([text(r.cell(0)) for r in held])}.")


def _parse(rows: list[Row], plan: _Plan, notes: list[str]) -> Dataset:
    first, stop = plan.columns[0], plan.columns[-1] + 1
    values = np.empty((len(rows), stop - first))
    faults = {}
    for place, row in enumerate(rows):
        if row.width > len(plan.titles) or row.count < plan.fewest_cells:
            values[place] = np.nan
            count = min(row.width, row.count)
            faults[place] = f"row {row.number} has {count} cells, where the header has {len(plan.titles)}"
        else:
            values[place] = row.numbers(first, stop, plan.notation)
    if len(plan.columns) < stop - first:
        values = values[:, np.array(plan.columns) - first]
    finite = np.isfinite(values)
    for place in np.flatnonzero(~finite.all(axis=1)).tolist():
        row, column = rows[place], plan.columns[int(finite[place].argmin())]
        where = f"row {row.number}, column {column + 1} ({names.listed([plan.titles[column]])})"
        faults.setdefault(place, f"{where}: {complaint(row.cell(column))}")
    labels = {role: [label(row.cell(column)) for row in rows] for role, column in plan.labels.items()}
    if plan.axis.names:
        return chunk(values, plan.axis, labels, faults, notes)
    return on_axis(np.array(plan.axis.values), values, plan.axis.unit, labels, faults, notes)
