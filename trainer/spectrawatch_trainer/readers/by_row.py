"""Tables with a spectrum in each row, read a chunk at a time."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from statistics import median_low

import numpy as np

from spectrawatch.axis import Axis
from spectrawatch.errors import UserError
from spectrawatch_trainer.data.dataset import Dataset
from spectrawatch_trainer.data.text import listing
from spectrawatch_trainer.readers import column_names as names
from spectrawatch_trainer.readers.axis_shape import LONG, counts, monotonic
from spectrawatch_trainer.readers.header import AxisHeader, Header, axis_header
from spectrawatch_trainer.readers.layout import NO_SPECTRA, Table
from spectrawatch_trainer.readers.notation import Cell, is_number
from spectrawatch_trainer.readers.rows import Row, complaint, label, text
from spectrawatch_trainer.readers.spectra import checked, labelled, on_axis

CHUNK_ROWS, CHUNK_VALUES = 8192, 1 << 20
_OTHER_HEADER = "row {} is another header, unlike the first; give each table its own file"


class RowTable:
    """Gives each column its role, from the header and the first rows. Iterating reads the spectra."""

    def __init__(self, table: Table, header: Header | None) -> None:
        if header is None and table.options.header_row != 0:
            raise UserError(
                "no header row was found above the numbers; name it with --header-row N, give --header-row 0 "
                "to number the points from 1, or give --x-column N if a column is the axis"
            )
        self.table, self.body = table, table.head[header.stop if header else table.start :]
        if not (sample := self.body[:200]):
            raise UserError(NO_SPECTRA)
        points = {column: str(point) for point, column in enumerate(table.numeric, 1)}
        cells = header.cells if header else [points.get(column, "") for column in range(sample[0].width)]
        self.titles, self.labels = list(map(text, cells)), names.label_places(cells, table.options)
        taken = {*self.labels.values(), *names.ignored(cells, table.options)}
        free = ["" if column in taken else cell for column, cell in enumerate(cells)]
        if found := axis_header(free, table.notation):
            self._check_unbroken(found, taken)
            corner = names.unit_in(cells[0]) if found.columns[0] == 1 and 0 not in table.numeric else ""
            self.columns = found.columns
            self.axis = Axis(tuple(found.values.tolist()), unit=found.unit or corner)
        else:
            self.columns = _variables(free, sample, bool(table.options.orientation))
            self.axis = Axis(names=tuple(label(cells[column]) for column in self.columns))
        tally = Counter(self.axis.values or [name.casefold() for name in self.axis.names])
        if len(tally) < len(self.columns):
            raise UserError(f"two columns are headed {tally.most_common(1)[0][0]!r}; remove or rename one")
        if "id" not in self.labels and table.options.id_column is None and self._starts_with_ids(sample):
            self.labels["id"] = 0
        last, used = self.columns[-1], {*self.columns, *self.labels.values()}
        after = [c for c in range(last, len(cells))[:100] if any(is_number(r.cell(c)) for r in sample[:5])]
        self.fewest_cells = max([last, *after]) + 1
        self.most_cells = max(len(cells), median_low(row.count for row in sample))
        ignored = [title for column, title in enumerate(self.titles) if title and column not in used]
        self.notes = [f"Ignored columns: {listing(ignored, 30)}."] if ignored else []
        if header and (more := table.head[header.place + 1 : header.stop]):
            self.notes.append(f"Rows taken for part of the header: {listing(row.number for row in more)}.")

    def __iter__(self) -> Iterator[Dataset]:
        rows, size = self._spectrum_rows(), min(max(CHUNK_VALUES // len(self.titles), 1), CHUNK_ROWS)
        if not (following := list(islice(rows, 1))):
            raise UserError("it holds no spectra but calibration scans; rename any that is a sample")
        while block := following + list(islice(rows, size - 1)):
            following = list(islice(rows, 1))  # reaching the end may add a note
            yield self._parse(block)

    def _check_unbroken(self, axis: AxisHeader, taken: set[int]) -> None:
        """A spoilt header in or beside the axis would drop a point of every spectrum."""
        first, last, step = axis.columns[0], axis.columns[-1], np.median(np.abs(np.diff(axis.values)))
        nearby = set(range(first - 1, min(last + 2, len(self.titles)))) - {*axis.columns, *taken}
        for column in sorted(nearby.intersection(self.table.numeric)):
            title = self.titles[column]
            if number := re.search(r"\d+(?:\.\d+)?", title.removesuffix("/0!")):
                near = abs(axis.values[0 if column < first else -1] - float(number[0])) <= 1.5 * step
                is_spoilt = first < column < last or (near and not counts(axis.values))
            else:
                # Row names and map coordinates go without a header, but only at the left edge. Na is sodium.
                is_edge = not any(self.titles[: column + (column > 0)]) and not title.startswith("#")
                is_spoilt = names.key(title) in names.MISSING and title != "Na" and not is_edge
            if is_spoilt:
                cause = f"column {column + 1} is headed {title[:40]!r}, where the axis needs a number"
                raise UserError(f"{cause}; mend the header, or leave the column out with --ignore-columns")

    def _starts_with_ids(self, sample: list[Row]) -> bool:
        first, start, corner = [row.cell(0) for row in sample], self.columns[0], self.titles[0]
        if 0 in self.labels.values() or start == 0 or len(set(first)) < len(first):
            return False
        is_whole = len(first) > 2 and all(text(cell).isdecimal() for cell in first)
        is_only = start == 1 + len({column for column in self.labels.values() if column < start})
        is_ids = is_whole or not corner or bool(names.axis_kind(corner))
        return 0 not in self.table.numeric or (is_only and is_ids)

    def _spectrum_rows(self) -> Iterator[Row]:
        """Leaves out comments, repeats of the header, calibration scans, and totals at the foot."""
        held: list[Row] = []
        corner, id_column, scans = names.key(self.titles[0]), self.labels.get("id", 0), 0
        has_ids = "id" in self.labels or not (0 in self.labels.values() or self.table.options.id_column)
        for place, row in enumerate(chain(self.body, self.table.rest)):
            name, is_comment = names.key(row.cell(0)), row.count == 1 and text(row.cell(0))[:1] in ("#", "`")
            if is_comment or (name == corner and self._is_header(row)):
                continue
            if has_ids and names.is_calibration(own := text(row.cell(id_column))):
                if (scans := scans + 1) > max(place / 4, 5):
                    mend = "remove them if they are calibration scans; if not, give --id-column none"
                    raise UserError(f"many rows have names such as {own!r}; {mend}")
                note = f"Ignored rows named {own!r}, as calibration scans; rename any that is a sample."
                self.notes += [note] * (note not in self.notes)
                continue
            held.append(row)
            if place < 2 or len(held) > len(names.SUMMARIES) or name not in names.SUMMARIES:
                yield from held
                held.clear()
        if held:
            self.notes.append(f"Ignored rows that sum up the table: {listing(r.cell(0) for r in held)}.")

    def _is_header(self, row: Row) -> bool:
        """Whether a row that starts as the header does is one, as in files that were laid end to end."""
        if all(names.key(row.cell(column)) == names.key(title) for column, title in enumerate(self.titles)):
            return True
        cells = [row.cell(column) for column in self.columns[:LONG]]
        is_other = bool(self.axis.names and row.cell(0)) and all(map(names.is_word, cells))
        start = None if self.axis.names else axis_header(cells, self.table.notation)
        if start and len(start.values) == len(cells) and monotonic(start.values):
            axis = axis_header(row.cells, self.table.notation)
            if axis and tuple(axis.values) == self.axis.values:
                return True
            is_other = axis is not None and names.is_word(row.cell(0)) and monotonic(axis.values)
        if is_other:
            raise UserError(_OTHER_HEADER.format(row.number))
        return False

    def _has_moved(self, row: Row) -> bool:
        """Whether the row has lost or gained a cell, so that its values may be under the wrong headers."""
        if row.width > len(self.titles) or row.count < self.fewest_cells:
            return True
        if row.count > self.most_cells:
            return row.width > self.columns[-1] + 1
        is_short = row.count < len(self.titles) and self.fewest_cells > self.columns[-1] + 1
        return is_short and names.is_word(row.cell(self.fewest_cells - 1))

    def _parse(self, rows: list[Row]) -> Dataset:
        first, stop, notation = self.columns[0], self.columns[-1] + 1, self.table.notation
        values, faults = np.empty((len(rows), stop - first)), {}
        for place, row in enumerate(rows):
            if has_moved := self._has_moved(row):
                faults[place] = f"row {row.number} has {row.count} cells, but the header {len(self.titles)}"
            values[place] = np.nan if has_moved else row.numbers(first, stop, notation)
        if len(self.columns) < stop - first:
            values = values[:, np.array(self.columns) - first]
        for place in np.flatnonzero(~np.isfinite(values).all(axis=1)).tolist():
            row, column = rows[place], self.columns[int(np.isfinite(values[place]).argmin())]
            where = f"{row.place(column)} ({listing([self.titles[column]])})"
            faults.setdefault(place, f"{where}: {complaint(row.cell(column))}")
        labels = {role: [label(row.cell(column)) for row in rows] for role, column in self.labels.items()}
        for name in labels.keys() & {"sequence", "elapsed"}:
            labels[name] = [text(n) if np.isfinite(n := notation.number(c)) else c for c in labels[name]]
        if self.axis.names:
            return labelled(checked(values, self.axis), labels, faults, self.notes)
        x = np.array(self.axis.values)
        for place in np.flatnonzero(np.isclose(values[:, -1], x[-1], rtol=0.02)).tolist():
            if len(x) >= LONG and np.allclose(values[place], x, rtol=0.02):
                raise UserError(_OTHER_HEADER.format(rows[place].number))
        return labelled(on_axis(x, values, self.axis.unit), labels, faults, self.notes)


def _variables(cells: list[Cell], sample: list[Row], is_told: bool) -> list[int]:
    """The named columns that hold numbers."""
    columns, keys = [], list(map(names.key, cells))
    # `history` writes its results first, and ends them with the model.
    last = next((name for name in ("shadowmodel", "model") if name in keys and "verdict" in keys), None)
    for column in range(keys.index(last) + 1 if last else 0, len(cells)):
        if not text(cells[column]) or names.stem(cells[column]) in names.BOOKKEEPING:
            continue
        filled = [row.cells[column] for row in sample if column < row.width and text(row.cells[column])]
        numbers = sum(map(is_number, filled))
        is_counter = len(filled) >= LONG and list(map(text, filled)) == list(map(str, range(1, numbers + 1)))
        if numbers and 3 * numbers >= sum(map(names.is_word, filled)) and not is_counter:
            columns.append(column)
    if len(columns) < 2:
        cause = "no spectra found: the header has no axis, and fewer than two named columns hold numbers"
        raise UserError(f"{cause}; if a spectrum is a column, give --orientation columns")
    axes = [cells[c] for c in columns[:3] if text(cells[c]) == "variable" or names.names_axis(cells[c], True)]
    if len(columns) == 2 and axes and not is_told:
        raise UserError(f"if this is a long table, give --x-column {axes[0]!r}; if not, --orientation rows")
    return columns
