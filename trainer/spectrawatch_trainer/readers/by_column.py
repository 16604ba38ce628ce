"""Tables with an axis down the side: instruments' text exports, and spectra in columns."""

import re
from collections.abc import Iterator
from itertools import chain, islice

import numpy as np

from spectrawatch.base.arrays import Array
from spectrawatch.errors import UserError
from spectrawatch_trainer.data.dataset import Dataset
from spectrawatch_trainer.data.text import listing
from spectrawatch_trainer.progress import progress
from spectrawatch_trainer.readers import column_names, size_caps
from spectrawatch_trainer.readers.axis_header import LONG, counts, steady, strays
from spectrawatch_trainer.readers.layout import X_SETTING, Table, is_setting
from spectrawatch_trainer.readers.options import ReadOptions
from spectrawatch_trainer.readers.rows import Row, block_numbers, complaint, label, text
from spectrawatch_trainer.readers.spectra import on_axis

HEADER_ROWS, BATCH = 8, 128
# Up to this many columns may be one measurement's signals; more are taken for samples.
FEW = 3


def read(table: Table, options: ReadOptions) -> Iterator[Dataset]:
    start = max(table.start, 1) if options.header_row else table.start
    above = [row for row in table.head[:start][-HEADER_ROWS:] if table.spans(row)]
    titles = _titles(table, above, options)
    values, rows, complaints = _block(table, start, len(titles))
    filled = np.isfinite(values).sum(axis=0)
    remarks = [c for c in complaints if not filled[c]]
    columns = [c for c, title in enumerate(titles) if filled[c] or (title and c > table.numeric[0])]
    x = (
        column_names.find(titles, options.x_column, "--x-column")
        if options.x_column
        else _x(titles, values, columns)
    )
    axes = [c for c in columns if c == x or (titles[x] and titles[c] == titles[x]) or _alike(values, c, x)]
    ys = _ys(titles, values, [c for c in columns if c not in axes and c not in remarks], x, options)
    ignored = [titles[c] or f"column {c + 1}" for c in columns if c not in {*axes, *ys}]
    notes = [f"Ignored columns: {listing(ignored, 30)}."] if ignored else []
    if ignored:
        notes.append(f"The axis is {_named(titles, [x])}, and the spectrum is {_named(titles, ys)}.")
    unit = _unit(table.head[:start], above, titles, x, values[:, x])
    # Some instruments give each spectrum its own copy of the axis, to its left.
    pairs: dict[int, list[int]] = {}
    for y in ys:
        pairs.setdefault(max((c for c in axes if c < y), default=x), []).append(y)
    for axis, members in pairs.items():
        known = np.isfinite(values[:, axis])
        if axis in complaints:
            raise UserError(f"the axis is broken at {complaints[axis]}")
        odd = np.flatnonzero(known)[strays(values[known, axis])]
        for place in odd[np.isnan(values[odd][:, members]).all(axis=1)]:
            raise UserError(f"row {rows[place]} holds only part of a line; the file may be cut short")
        known[odd] = False
        notes += [f"Ignored row {row}, which does not continue the axis." for row in rows[odd]]
        spectra = values[known][:, members].T
        faults = {}
        for place in np.flatnonzero(~np.isfinite(spectra).all(axis=1)).tolist():
            row, y = rows[known][np.isfinite(spectra[place]).argmin()], members[place]
            faults[place] = complaints.get(y, f"row {row}, column {y + 1}: {complaint('')}")
        labels = _labels(above, titles, axis, members, len(ys) > 1, options)
        yield on_axis(values[known, axis], np.ascontiguousarray(spectra), unit, labels, faults, notes)


def _alike(values: Array, column: int, x: int) -> bool:
    """Whether the column is a copy of the axis, perhaps with another calibration."""
    return (
        len(values) >= LONG
        and np.allclose(values[:LONG, column], values[:LONG, x], rtol=0.01)
        and (steady(values[:, column]))
    )


def _named(titles: list[str], columns: list[int]) -> str:
    return listing([titles[column] or f"column {column + 1}" for column in columns])


def _titles(table: Table, above: list[Row], options: ReadOptions) -> list[str]:
    """The name of each column, "" where it has none."""
    width = max(row.width for row in table.head[table.start :][:20])
    width = max(width, table.numeric[-1] + 1)
    if options.header_row is not None:
        above = table.head[: min(options.header_row, 1)]
    with_axis = [
        row for row in above if any(map(column_names.axis_kind, row.cells[:5])) and not is_setting(row)
    ]
    # A row of units, such as `[nm]`, may follow the names.
    worded = [row for row in with_axis if not text(row.cell(table.numeric[0])).startswith(("[", "("))]
    last = above[-1:]
    if last and not options.header_row:
        is_apart = last[0] is not table.head[table.start - 1] and last[0].width != width
        last = [] if is_apart or is_setting(last[0]) else last
    cells = [text(cell) for row in (worded or with_axis or last)[-1:] for cell in row.cells]
    if len(cells) > width and sum(map(bool, cells)) == width:
        cells = list(filter(None, cells))
    if last and last[0].count == len(cells) == width - 1 and not any(map(column_names.axis_kind, cells[:5])):
        # R writes no name above its row names.
        cells.insert(0, "")
    # More names than columns: either columns were left unfilled, or this is a title.
    if len(cells) > max(width, table.head[table.start].count):
        cells = cells[:width] if column_names.axis_kind(cells[table.numeric[0]]) else []
    return cells + [""] * (width - len(cells))


def _block(table: Table, start: int, width: int) -> tuple[Array, Array, dict[int, str]]:
    """The values [points, width], the row of each point, and the first cell of words in each column."""
    blocks: list[Array] = []
    numbers: list[int] = []
    complaints: dict[int, str] = {}
    first, full = table.numeric[0], len(table.numeric)
    sizes: list[int] = []
    footer: Row | None = None
    rows = iter(progress(chain(table.head[start:], table.rest), "reading", "rows"))
    while batch := list(islice(rows, BATCH)):
        values = block_numbers(batch, width, table.notation)
        finite = np.isfinite(values)
        kept = []
        tallies = zip(batch, finite[:, first].tolist(), finite.sum(axis=1).tolist(), strict=True)
        for place, (row, has_first, found) in enumerate(tallies):
            if footer and has_first and found >= full:
                raise UserError(
                    f"row {footer.number} ({text(footer.cell(first))[:40]!r}) breaks the numbers, which "
                    f"go on at row {row.number}; mend it, or give each block a file of its own"
                )
            if footer or (not has_first and (2 * found <= full or text(row.cell(first)))):
                footer = footer or row
                continue
            if row.width > width:
                raise UserError(f"row {row.number} has {row.width} cells, where the rows above have {width}")
            if found < row.width:
                for column in np.flatnonzero(~finite[place, : row.width]).tolist():
                    if column not in complaints and text(row.cells[column]):
                        complaints[column] = f"{row.place(column)}: {complaint(row.cells[column])}"
            kept.append(place)
            numbers.append(row.number)
            sizes.append(row.count)
            if len(sizes) > 1 and 1 < sizes[-2] < min(row.count, full):
                raise UserError(
                    f"row {numbers[-2]} has {sizes[-2]} cells, where the next has {row.count}, so its "
                    "values may be in the wrong columns; put back the missing cell, even if it is empty"
                )
        blocks.append(np.where(finite, values, np.nan)[kept])
        size_caps.refuse_above(size_caps.POINTS, len(numbers), "points in a spectrum")
        size_caps.refuse_above(size_caps.FILE_VALUES, len(numbers) * width, "values")
    if len(numbers) < 2:
        raise UserError(
            "no spectra found: fewer than two rows hold numbers; check --decimal and --orientation"
        )
    return np.concatenate(blocks), np.array(numbers), complaints


def _x(titles: list[str], values: Array, columns: list[int]) -> int:
    """The axis that says the most: a Raman shift before a wavelength, and that before a pixel number."""
    usable: dict[str, int] = {}
    for column in columns[:8] + columns[-1:]:
        if column == columns[0] or steady(values[:, column]):
            usable.setdefault(column_names.axis_kind(titles[column]), column)
    if "wavelength" in usable and "wavenumber" in usable:
        pair = usable["wavelength"], usable["wavenumber"]
        # A wavenumber that is not the wavelength's reciprocal is a Raman shift.
        if np.isclose(np.nanmedian(values[:, pair[0]] * values[:, pair[1]]), 1e7, rtol=0.01):
            del usable["wavenumber" if pair[0] < pair[1] else "wavelength"]
    for kind in ("shift", "wavenumber", "wavelength", "other"):
        if kind in usable:
            return usable[kind]
    first, *others = columns
    is_index = counts(values[:, first]) and len(others) > 1 and not titles[others[0]]
    return others[0] if is_index and len(values) > 20 and steady(values[:, others[0]]) else first


def _varies(values: Array) -> bool:
    finite = values[np.isfinite(values)]
    return len(finite) > 1 and bool(finite.min() < finite.max())


def _ys(titles: list[str], values: Array, columns: list[int], x: int, options: ReadOptions) -> list[int]:
    if options.y_column not in (None, "all"):
        return [column_names.find(titles, options.y_column, "--y-column")]
    ignored = set(map(column_names.key, options.ignore_columns))
    columns = [c for c in columns if column_names.key(titles[c]) not in ignored]
    columns = [
        c
        for c in columns
        if not (c < x and (counts(values[:, c]) or not _varies(values[:, c])))
        and not (column_names.axis_kind(titles[c]) and (steady(values[:, c]) or not _varies(values[:, c])))
    ]
    if not options.y_column:
        columns = [
            c for c in columns if column_names.stem(titles[c]) not in column_names.SUMMARIES
        ] or columns
    if not columns:
        raise UserError("it has an axis, but no column of values; name one with --y-column")
    kinds = {c: column_names.signal_kind(titles[c]) for c in columns}
    if options.y_column or len(columns) == 1:
        return columns
    unknown = [c for c in columns if not kinds[c]]
    order = list(column_names.SIGNALS[:-1])
    if column_names.axis_kind(titles[x]) == "shift":
        # Raman software fills these columns too, though they mean nothing there.
        order = [kind for kind in order if kind not in ("absorbance", "ratio")]
    live = {kinds[c] for c in columns if _varies(values[:, c])}
    best = next((kind for kind in order if kind in live), None)
    chosen = [c for c in columns if kinds[c] == best]
    # Several of a kind beside other names, such as TR1, TR2, CT1, are more likely samples.
    if len(chosen) > 1 and ((not unknown and best != "raw") or len(chosen) == len(columns)):
        return chosen
    if len(chosen) == 1 and (not unknown or (best not in ("raw", "intensity") and len(unknown) <= FEW)):
        return chosen
    all_samples = all(titles[c] and kinds[c] in ("", "raw") for c in columns)
    if all_samples or len(unknown) > FEW:
        return columns
    raise UserError(
        f"the spectrum could be any of {_named(titles, columns)}; choose with --y-column NAME or NUMBER, "
        "or give --y-column all if each is a spectrum"
    )


def _unit(preamble: list[Row], above: list[Row], titles: list[str], x: int, axis: Array) -> str:
    said = [titles[x], *(text(row.cell(x)) for row in above[-2:] if column_names.axis_kind(row.cell(x)))]
    for row in preamble:
        line = " ".join(map(text, row.cells[:3]))
        if X_SETTING.match(line) or (row.width == 1 and column_names.axis_kind(line)):
            said.append(line)
    unit = next(filter(None, map(column_names.unit_in, said)), "")
    is_wavelength = any(re.search("wavelength|^wvl", column_names.key(words)) for words in said)
    return unit or ("nm" if is_wavelength and np.nanmax(axis, initial=0) > 100 else "")


def _labels(
    above: list[Row], titles: list[str], x: int, ys: list[int], several: bool, options: ReadOptions
) -> dict[str, list[str]]:
    """Header rows are to spectra in columns what label columns are to spectra in rows."""
    if not several:
        # In an export of one spectrum, `Label` and `Name` are settings of the instrument.
        above = [row for row in above if column_names.key(row.cell(x)) in column_names.LABELS]
    places = column_names.label_places([row.cell(x) for row in above], options)
    labels = {
        role: [label(above[place].cells[y] if y < above[place].width else "") for y in ys]
        for role, place in places.items()
    }
    headings = [label(titles[y]) for y in ys]
    if "id" not in labels and several and options.id_column is None:
        if titles.count(titles[x]) > 1 and titles[x]:
            headings = [label(above[-2].cell(x)) if len(above) > 1 else ""] * len(ys)
        elif len(set(headings)) == 1:
            return labels
        labels["id"] = headings
    elif "class" not in labels and headings not in labels.values() and 1 < len(set(headings)) <= len(ys) / 2:
        labels["class"] = headings
    return labels
