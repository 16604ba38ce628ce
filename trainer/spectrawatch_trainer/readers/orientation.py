"""Whether a table's spectra are its rows or its columns.

Each of the top and side edges is weighed as the axis: by the shape of its numbers, by its names, and by the
smoothness of the values along it. Unless one clearly outweighs the other, the user is asked.
"""

import numpy as np

from spectrawatch.base.arrays import Array
from spectrawatch.errors import UserError
from spectrawatch_trainer.readers import axis_shape
from spectrawatch_trainer.readers import column_names as names
from spectrawatch_trainer.readers.axis_shape import LONG, axis_weight, counts, steady, strays, sweeps, varies
from spectrawatch_trainer.readers.header import Header, axis_header
from spectrawatch_trainer.readers.layout import Table

# On the scale of `axis_weight`: the lead that decides, any header, a name, labels in each row, smooth values.
CLEAR, HEADER, NAME, LABELLED, SMOOTH = 2, 2, 4, 3, 2


def in_columns(table: Table, header: Header | None) -> bool:
    """Whether the spectra are columns. Raises `UserError` where the evidence is split."""
    options = table.options
    if options.orientation or options.x_column or options.y_column:
        return options.orientation != "rows"
    if not (header and header.axis) and 0 not in table.numeric:
        worded = axis_header([row.cell(0) for row in table.head[table.start :]], table.notation)
        if worded and axis_weight(worded.values) > 4:
            cause = f"its first column ({table.head[table.start].cell(0)!r}, ...) looks like an axis"
            raise UserError(f"{cause}; leave only the numbers there, or give --orientation rows for ids")
    values = table.values[max(header.stop - table.start, 0) if header else 0 :]
    x = axis_column(table.titles, values)
    for c in range(table.numeric[0], values.shape[1])[:3] if not names.axis_kind(table.titles[x]) else ():
        if names.names_axis(table.titles[c], c not in table.numeric) and np.isnan(values[:, c]).all():
            raise UserError(f"the axis in column {c + 1} is empty, or has another decimal mark than the rest")
    down = values[sweeps(values[:, x])[0]]
    if (lead := _lead_of_side(table, header, x, side := down[~strays(down[:, x]), x])) is None:
        return False
    # Samples may be numbered like wavelengths, so between two bare axes the values must agree.
    top = header.axis if header and not names.is_word(table.titles[x]) else None
    edges = [side, top.values] if top and top.bare and x + 1 == top.columns[0] else []
    is_contested = bool(edges) and all(steady(e) and not axis_shape.starts_like_clock(e) for e in edges)
    if abs(lead) < CLEAR + SMOOTH or is_contested:
        block = down[:200, [column for column in table.numeric if column > x][:400]]
        smooth = max(_like_spectra(block.T) - (_like_spectra(block) > 0), -bool(header))
        lead = 0 if is_contested and lead * smooth <= 0 else lead + SMOOTH * smooth
    if abs(lead) < CLEAR:
        raise UserError("a spectrum could be a row or a column; give --orientation rows or columns")
    return lead > 0


def axis_column(titles: list[str], values: Array) -> int:
    """The column most like an axis: a Raman shift before a wavelength, and that before a pixel number."""
    filled = np.flatnonzero(np.isfinite(values).any(axis=0)).tolist() or [0]
    named: dict[str, int] = {}
    for column in filled[:8] + filled[-1:]:
        kind = names.axis_kind(titles[column])
        if kind and (column == filled[0] or steady(values[sweeps(values[:, column])[0], column])):
            named.setdefault(kind, column)
    # A wavenumber that is not the wavelength's reciprocal is a Raman shift.
    pair = [named[kind] for kind in ("wavelength", "wavenumber") if kind in named]
    if len(pair) == 2 and np.isclose(values[:, pair].prod(axis=1), 1e7, rtol=0.01).any():
        return named.get("shift", min(pair))
    for kind in ("shift", "wavenumber", "wavelength", "other"):
        if kind in named:
            return named[kind]
    # An unnamed axis may follow an index, or the position and time of a long table.
    for place, column in enumerate(filled[1:-1][:4], 1):
        sweep = values[sweeps(values[:, column])[0]]
        # Only a very even run displaces an index that does not start at 0 or 1.
        shifted = sweep - sweep[:1] * steady(sweep[:, column], 1.05)
        before = [c for c in filled[:place] if names.axis_kind(titles[c]) or not counts(shifted[:, c])]
        is_backed = names.axis_kind(titles[column]) or _like_spectra(sweep[:, filled[place + 1 :][:50]].T) > 0
        is_even = len(sweep) < LONG and axis_shape.regular(sweep[:, column])
        least = 2 if is_backed or is_even else 4 if names.is_word(titles[column]) else 3
        if not any(varies(sweep[:, c]) for c in before) and axis_weight(sweep[:, column]) >= least:
            return column
    return filled[0]


def _lead_of_side(table: Table, header: Header | None, x: int, down: Array) -> int | None:
    """The weight of column `x` as the axis, less that of the top row. None if the column cannot be one."""
    axis, title, rows = header.axis if header else None, table.titles[x], table.head[table.start :][:20]
    has_words = 2 * sum(any(map(names.is_word, row.cells[:30])) for row in rows) > len(rows)
    above, is_steady = [title, *(row.cell(x) for row in table.above)], steady(down)
    is_named = any(names.names_axis(cell, surely=has_words or not is_steady) for cell in above)
    if not is_steady:
        return CLEAR + SMOOTH if is_named and varies(down) and not (axis and steady(axis.values)) else None
    # Rows of ids and then of classes or groups head spectra in columns.
    if table.start > 1 and names.key(table.head[table.start - 1].cell(x)) in ("class", "group"):
        is_named |= any(names.key(cell) in names.LABELS["id"] for cell in above)
    if len(table.numeric) == 2 and len(down) >= LONG and not has_words:
        return CLEAR + SMOOTH
    side = axis_weight(down)
    top = max(axis_weight(axis.values), HEADER) + NAME * bool(axis.unit) if axis else HEADER * bool(header)
    top += LABELLED * (has_words or bool(axis and axis.columns[0] > x + 1))
    if not header:
        return max(side, HEADER) - top
    if is_named or (axis and names.unit_in(title)):
        # The corner of a row of numbers may name either edge.
        return side + (NAME // 2 if axis and any(map(names.key, header.cells[x : x + 1])) else NAME) - top
    is_few = len(down) < LONG and not (axis and axis.values[0] == 0 and axis_shape.regular(down))
    is_point = axis and x in axis.columns and (is_few or axis_weight(axis.values) > 3)
    if is_point or names.stem(title) in names.CLOCKS:
        return None
    against = NAME if names.stem(title) in names.BOOKKEEPING else NAME // 2 * names.is_word(title)
    return side - (NAME + 1 if names.stem(title) in names.NUMBERINGS else against) - top


def _like_spectra(lines: Array) -> int:
    """1 if these lines are smooth and alike; -1 if they lie far apart, as process variables do; else 0."""
    lines = lines[np.isfinite(lines).all(axis=1)]
    if len(lines) < 2 or lines.shape[1] < LONG:
        return 0
    is_apart = np.median(np.abs(np.diff(lines.mean(axis=1)))) > 3 * np.median(np.ptp(lines, axis=1))
    # A common trend is no evidence. For noise, a step's variance is twice the line's.
    lines = lines - np.linspace(lines[:, 0], lines[:, -1], lines.shape[1], axis=1)
    with np.errstate(all="ignore"):
        roughness = np.median(np.diff(lines).var(axis=1) / lines.var(axis=1))
        likeness = np.median(np.corrcoef(lines)[np.triu_indices(len(lines), 1)])
    return 1 if roughness < 0.5 and likeness > 0.8 else -int(is_apart)
