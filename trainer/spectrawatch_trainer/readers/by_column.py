"""Tables with an axis down the side: instruments' text exports, spectra in columns, and long tables."""

import re
from bisect import bisect
from collections.abc import Iterator
from itertools import chain, groupby, islice

import numpy as np

from spectrawatch.base.arrays import Array
from spectrawatch.errors import UserError
from spectrawatch_trainer.data.dataset import Dataset
from spectrawatch_trainer.data.text import listing
from spectrawatch_trainer.progress import progress
from spectrawatch_trainer.readers import axis_shape, signals, size_caps
from spectrawatch_trainer.readers import column_names as names
from spectrawatch_trainer.readers.axis_shape import LONG, counts, monotonic, steady, strays, sweeps, varies
from spectrawatch_trainer.readers.layout import Table
from spectrawatch_trainer.readers.orientation import axis_column
from spectrawatch_trainer.readers.rows import Row, block_numbers, complaint, label, text
from spectrawatch_trainer.readers.spectra import labelled, on_axis

BATCH = 128


class ColumnTable:
    """Reads all `values` [points, columns] and gives each column its role. Iterating gives the spectra."""

    def __init__(self, table: Table) -> None:
        self.table, self.titles, options = table, table.titles, table.options
        start = max(table.start, bool(options.header_row))
        if not start and table.values[0, 0] == 0 and strays(table.values[:, 0])[0]:
            start, self.titles = 1, ["", *(text(table.head[0].cell(c)) for c in range(1, len(self.titles)))]
        # Each point's row and, for a long table, its labels; and the first cell of words in each column.
        self.rows: list[int] = []
        self.keys = {c: list[str]() for c, title in enumerate(self.titles[:8]) if names.has_label([title])}
        self.complaints: dict[int, str] = {}
        self.foot: Row | None = None
        titles, values = self.titles, np.concatenate([np.empty((0, len(self.titles))), *self._blocks(start)])
        if len(values) < 2:
            raise UserError("no spectra found: too few rows hold numbers; check --decimal and --orientation")
        x = names.find(titles, options.x_column, "x") if options.x_column else axis_column(titles, values)
        self.values, self.x = values, x
        self.sweeps = self._by_sample() or sweeps(values[:, x])
        if not (options.x_column or names.axis_kind(titles[x])):
            self._check_sole_axis()
        filled = np.isfinite(values).any(axis=0)
        used = [c for c, title in enumerate(titles) if filled[c] or (title and c > table.numeric[0])]
        is_close = np.isclose(values[:LONG], values[:LONG, [x]], rtol=0.01).sum(axis=0) == LONG
        copies = {c for c in used if is_close[c] and steady(values[:, c])}
        axes = [c for c in used if c == x or c in copies or (titles[x] and titles[c] == titles[x])]
        # Some instruments give each scan its own copy of the axis, to its left, and its name above that.
        self.axis_of = {c: axes[bisect(axes, c) - 1] if c > axes[0] else x for c in sorted({*used} - {*axes})}
        are_scans = len(set(self.axis_of.values())) == len(self.axis_of) > 1 and len(table.above) > 1
        scans = {c: text(table.above[-2].cell(axis)) for c, axis in self.axis_of.items() if are_scans}
        self.headings = [scans.get(c) or title for c, title in enumerate(titles)]
        self.ys = self._spectra([c for c in self.axis_of if filled[c] or c not in self.complaints], are_scans)
        # A spoilt cell at either end of the axis would pass for a heading or a footer.
        for row, end in ((table.head[start - 1] if start else None, values[:5]), (self.foot, values[:-6:-1])):
            if row and (names.key(row.cell(x)) in names.MISSING or re.search(r"\d[\d.]", text(row.cell(x)))):
                found, end = row.numbers(0, len(titles), table.notation)[self.ys], end[:, self.ys]
                reach = np.fmin(2 * np.ptp(end, axis=0), 0.3 * abs(end[0]))
                reach = np.inf if len(values) < LONG and names.axis_kind(titles[x]) else reach  # too coarse
                if (abs(found - end[0]) <= reach).all() and not counts(found):
                    self.complaints.setdefault(x, f"{row.place(x)}: {complaint(row.cell(x))}")

    def __iter__(self) -> Iterator[Dataset]:
        shown = [heading or f"column {c + 1}" for c, heading in enumerate(self.headings)]
        ignored, chosen = sorted({*self.axis_of} - {*self.ys}), listing(shown[y] for y in self.ys)
        notes = [f"Ignored columns: {listing((shown[c] for c in ignored), 30)}."] if ignored else []
        notes += [f"The axis is {listing([shown[self.x]])}, and the spectrum is {chosen}."] if ignored else []
        said = f"{self.titles[self.x]} {self.table.setting('x', self.x)}"
        is_nm = re.search("wavelength|^wvl", names.key(said)) and (self.values[:, self.x] > 100).any()
        unit = names.unit_in(self.titles[self.x]) or names.unit_in(said) or ("nm" if is_nm else "")
        labels, kinds = self._labels(), {y: names.signal_kind(self.titles[y]) for y in self.ys}
        for sweep in self.sweeps:
            if len(sweep) != len(self.sweeps[0]):
                row = self.rows[sweep[0]]
                raise UserError(f"the spectrum from row {row} on differs in length; is it cut short?")
            for (x, _), run in groupby(self.ys, lambda y: (self.axis_of.get(y, self.x), kinds[y])):
                ys = list(run)
                points = sweep if x == self.x else np.flatnonzero(np.isfinite(self.values[:, x]))
                given = {role: [label(cells[y]) for y in ys] for role, cells in labels.items()}
                for c in self.keys.keys() - {*ys} if len(self.sweeps) > len(self.ys) == 1 else ():
                    given[names.ROLES[names.key(self.titles[c])]] = [label(self.keys[c][sweep[0]])]
                if self.sweeps[1:] and names.is_calibration(name := given.get("id", [""])[0]):
                    raise UserError(f"the rows of {name!r} seem a calibration scan; remove or rename them")
                yield labelled(self._chunk(points, x, ys, unit), given, {}, notes)

    def _blocks(self, start: int) -> Iterator[Array]:
        """Reads to the foot of the table, or on past each heading that is the same as the first."""
        table, width, last_count = self.table, len(self.titles), 0
        first, full = table.numeric[0], len(table.numeric)
        gap: list[Row] = []
        rows = iter(progress(chain(table.head[start:], table.rest), "reading", "rows"))
        while batch := list(islice(rows, BATCH)):
            values = block_numbers(batch, 0, width, table.notation)
            finite, kept = np.isfinite(values), []
            tallies = zip(batch, finite[:, first].tolist(), finite.sum(axis=1).tolist(), strict=True)
            for place, (row, has_first, found) in enumerate(tallies):
                if gap and has_first and found >= full:
                    _check_same_heading(table.head[:start], gap, row)
                    gap = []
                if gap or (not has_first and (2 * found <= full or text(row.cell(first)))):
                    gap[100:] = [row]
                    self.foot = self.foot or row
                    continue
                if row.width > width:
                    raise UserError(f"row {row.number} has {row.width} cells, where those above have {width}")
                if 1 < last_count < min(row.count, full):
                    raise UserError(
                        f"row {self.rows[-1]} has {last_count} cells, where the next has {row.count}, so its "
                        "values may be in the wrong columns; put back the missing cell, even if it is empty"
                    )
                for c in np.flatnonzero(~finite[place, : row.width]).tolist() if found < row.width else ():
                    if c not in self.complaints and text(row.cells[c]):
                        self.complaints[c] = f"{row.place(c)}: {complaint(row.cells[c])}"
                for c, cells in self.keys.items():
                    cells.append(text(row.cell(c)))
                kept.append(place)
                self.rows.append(row.number)
                last_count = row.count
            size_caps.refuse_above(size_caps.FILE_VALUES, len(self.rows) * width, "values")
            yield np.where(finite, values, np.nan)[kept]

    def _check_sole_axis(self) -> None:
        """In a long table that is sorted by its axis, the samples' numbers repeat as an axis would."""
        first, starts = self.values[self.sweeps[0]], self.values[[sweep[0] for sweep in self.sweeps]]
        least = max(axis_shape.axis_weight(first[:, self.x]) - 1, 1)
        for c, column in enumerate(starts.T[:8]):
            if not varies(first[:, c]) and axis_shape.axis_weight(column) >= least:
                raise UserError(f"the axis could be column {c + 1} or {self.x + 1}; choose with --x-column")

    def _by_sample(self) -> list[Array]:
        """The rows of each spectrum in a long table that is sorted by its axis, told by a column of keys."""
        count = len(x := self.values[:, self.x]) // len(np.unique(x))
        for key in (*self.keys.values(), *self.values.T[:8]) if count > 1 and x[0] == x[1] else ():
            _, firsts, sample = np.unique(key, return_index=True, return_inverse=True)
            if len(firsts) == count and len(x) % count == 0:
                parts = np.argsort(firsts[sample], kind="stable").reshape(count, -1)
                if (x[parts] == x[parts[0]]).all() and (sample[parts] == sample[parts[:, :1]]).all():
                    return list(parts)
        return []

    def _spectra(self, columns: list[int], are_scans: bool) -> list[int]:
        """The columns of spectra: no index, no second axis, and no position or time of a long table."""
        options, is_long = self.table.options, len(self.sweeps) > 1
        if options.y_column not in (None, "all"):
            return [names.find(self.titles, options.y_column, "y")]
        values, left = self.values[self.sweeps[0]] if is_long else self.values, {}
        ignored = names.ignored(self.titles, options) | names.ignored(self.headings, options)
        for c in sorted({*columns} - ignored):
            column, is_axis = values[:, c], names.axis_kind(self.titles[c])
            is_key = c < self.x or is_long or is_axis or names.key(self.titles[c]) in names.NUMBERINGS
            is_index = c < self.x and not (column % 1).any() and monotonic(column)
            if not ((is_key and not varies(column)) or is_index or (is_axis and steady(column))):
                left[c] = self.headings[c]
        if not left:
            raise UserError("it has an axis, but no column of values; name one with --y-column")
        samples = list(left) if options.y_column else signals.without_support(left, values)
        if options.y_column or are_scans or len(samples) == 1:
            return samples
        return signals.finished({c: left[c] for c in samples}, values, names.axis_kind(self.titles[self.x]))

    def _labels(self) -> dict[str, list[str]]:
        """Header rows are to spectra in columns what label columns are to spectra in rows."""
        # In an export of one spectrum, `Label` and `Name` are settings of the instrument.
        above = [r for r in self.table.above[-8:] if self.ys[1:] or names.key(r.cell(self.x)) in names.LABELS]
        places = names.label_places([row.cell(self.x) for row in above], self.table.options)
        columns = range(len(self.titles))
        labels = {role: [text(above[place].cell(c)) for c in columns] for role, place in places.items()}
        variety = len({self.headings[y] for y in self.ys})
        if variety > 1 and "id" not in labels and self.table.options.id_column is None:
            labels["id"] = self.headings
        elif self.headings not in labels.values() and 1 < variety <= len(self.ys) / 2:
            labels.setdefault("class", self.headings)
        return labels

    def _chunk(self, points: Array, x: int, ys: list[int], unit: str) -> Dataset:
        if x in self.complaints:
            raise UserError(f"the axis is broken at {self.complaints[x]}")
        odd, notes = strays(self.values[points, x]), []
        for point in points[odd]:
            if np.isnan(self.values[point, ys]).all():
                raise UserError(f"row {self.rows[point]} holds only part of a line; is the file cut short?")
            notes.append(f"Ignored row {self.rows[point]}, which does not continue the axis.")
        points, faults = points[~odd], {}
        spectra = np.ascontiguousarray(self.values[points[:, None], ys].T)
        for place in np.flatnonzero(np.isnan(spectra).any(axis=1)).tolist():
            row, y = self.rows[points[np.isnan(spectra[place]).argmax()]], ys[place]
            faults[place] = self.complaints.get(y, f"row {row}, column {y + 1}: {complaint('')}")
        name = self.titles[ys[0]] or self.table.setting("y")
        return labelled(on_axis(self.values[points, x], spectra, unit, name), {}, faults, notes)


def _check_same_heading(top: list[Row], gap: list[Row], row: Row) -> None:
    """A later block is another sample only under the first one's heading, with no word of a dark scan."""
    words = {word for each in top + gap for word in re.findall(r"[^\W\d]+", " ".join(map(text, each.cells)))}
    if not top or top[-1].cells != gap[-1].cells or "support" in map(names.signal_kind, words):
        cause = f"row {gap[0].number} ({text(gap[0].cell(0))[:40]!r}) breaks the numbers, which go on at"
        raise UserError(f"{cause} row {row.number}; mend it, or give each block a file of its own")
