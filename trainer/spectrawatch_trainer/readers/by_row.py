"""Tables with a spectrum in each row, read a chunk at a time."""

from collections.abc import Iterator
from itertools import chain, islice

import numpy as np

from spectrawatch.errors import UserError
from spectrawatch_trainer.data.dataset import Dataset
from spectrawatch_trainer.data.text import listing
from spectrawatch_trainer.readers import column_names
from spectrawatch_trainer.readers.axis_header import LONG, axis_header, monotonic
from spectrawatch_trainer.readers.header import Header
from spectrawatch_trainer.readers.layout import Table
from spectrawatch_trainer.readers.notation import is_number
from spectrawatch_trainer.readers.options import ReadOptions
from spectrawatch_trainer.readers.plan import Plan, make_plan
from spectrawatch_trainer.readers.rows import Row, complaint, label, text
from spectrawatch_trainer.readers.spectra import CHUNK_VALUES, chunk, on_axis

CHUNK_ROWS = 8192


def read(table: Table, header: Header | None, options: ReadOptions) -> Iterator[Dataset]:
    if header is None and options.header_row != 0:
        raise UserError(
            "no header row was found above the numbers; name it with --header-row N, give --header-row 0 "
            "to number the points from 1, or give --orientation columns if a column is the axis"
        )
    body = table.head[header.place + 1 if header else table.start :]
    if not body:
        raise UserError("it has a header, but no spectra below it")
    plan = make_plan(table, header, body[:200], options)
    used = {*plan.columns, *plan.labels.values()}
    ignored = [title for column, title in enumerate(plan.titles) if title and column not in used]
    notes = [f"Ignored columns: {listing(ignored, 30)}."] if ignored else []
    if len(body) > 1 and _is_units(body[0], plan):
        notes.append(f"Row {body.pop(0).number} was taken for units.")
    rows = _spectrum_rows(chain(body, table.rest), plan, notes)
    size = min(max(CHUNK_VALUES // len(plan.titles), 1), CHUNK_ROWS)
    block = list(islice(rows, size))
    while block:
        following = list(islice(rows, 1))  # reaching the end may add a note
        yield _parse(block, plan, notes)
        block = following + list(islice(rows, size - 1))


def _is_units(row: Row, plan: Plan) -> bool:
    """Whether the row below the header holds units, as a data logger writes them."""
    cells = [text(row.cell(column)) for column in plan.columns[:50]]
    is_data = any(
        is_number(cell) or (column_names.key(cell) and column_names.key(cell) in column_names.MISSING)
        for cell in cells
    )
    return (
        any(cells)
        and not is_data
        and not ("id" in plan.labels and column_names.key(row.cell(plan.labels["id"])))
    )


def _is_header(row: Row, plan: Plan) -> bool:
    """Whether a row that starts as the header does is one, as in files that were laid end to end."""
    if all(
        column_names.key(row.cell(column)) == column_names.key(title)
        for column, title in enumerate(plan.titles)
    ):
        return True
    ends = [row.cell(column) for column in plan.columns[:LONG]]
    if plan.axis.names:
        is_other = bool(row.cell(0)) and all(map(column_names.is_word, ends))
    else:
        start = axis_header(ends, plan.notation)
        if not start or len(start.values) < min(LONG, len(ends)) or not monotonic(start.values):
            return False
        axis = axis_header(row.cells, plan.notation)
        if axis and tuple(axis.values) == plan.axis.values:
            return True
        is_other = axis is not None and column_names.is_word(row.cell(0)) and monotonic(axis.values)
    if is_other:
        raise _another_header(row)
    return False


def _another_header(row: Row) -> UserError:
    return UserError(f"row {row.number} is another header, unlike the first; give each table its own file")


def _spectrum_rows(rows: Iterator[Row], plan: Plan, notes: list[str]) -> Iterator[Row]:
    """Leaves out comments, repeats of the header, and totals at the foot."""
    held: list[Row] = []
    seen = 0
    corner = column_names.key(plan.titles[0])
    for row in rows:
        first = row.cell(0)
        if row.count == 1 and text(first).startswith(("#", "```")):
            continue
        name = column_names.key(first)
        if name == corner and _is_header(row, plan):
            continue
        if seen > 1 and len(held) < len(column_names.SUMMARIES) and name in column_names.SUMMARIES:
            held.append(row)
            continue
        yield from held
        held.clear()
        seen += 1
        yield row
    if held:
        notes.append(f"Ignored rows that sum up the table: {listing([text(r.cell(0)) for r in held])}.")


def _parse(rows: list[Row], plan: Plan, notes: list[str]) -> Dataset:
    first, stop = plan.columns[0], plan.columns[-1] + 1
    values = np.empty((len(rows), stop - first))
    faults = {}
    for place, row in enumerate(rows):
        if plan.has_moved(row):
            values[place] = np.nan
            faults[place] = f"row {row.number} has {row.count} cells, where the header has {len(plan.titles)}"
        else:
            values[place] = row.numbers(first, stop, plan.notation)
    if len(plan.columns) < stop - first:
        values = values[:, np.array(plan.columns) - first]
    finite = np.isfinite(values)
    for place in np.flatnonzero(~finite.all(axis=1)).tolist():
        row, column = rows[place], plan.columns[int(finite[place].argmin())]
        where = f"{row.place(column)} ({listing([plan.titles[column]])})"
        faults.setdefault(place, f"{where}: {complaint(row.cell(column))}")
    labels = {role: [label(row.cell(column)) for row in rows] for role, column in plan.labels.items()}
    for name in labels.keys() & {"sequence", "elapsed"}:
        labels[name] = [text(n) if np.isfinite(n := plan.notation.number(c)) else c for c in labels[name]]
    if plan.axis.names:
        return chunk(values, plan.axis, labels, faults, notes)
    x = np.array(plan.axis.values)
    for place in np.flatnonzero(np.isclose(values[:, -1], x[-1], rtol=0.02)).tolist():
        if len(x) >= LONG and np.allclose(values[place], x, rtol=0.02):
            raise _another_header(rows[place])
    return on_axis(x, values, plan.axis.unit, labels, faults, notes)
