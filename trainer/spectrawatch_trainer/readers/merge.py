"""Chunks of spectra as one set, on one axis."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace
from itertools import accumulate

import numpy as np

from spectrawatch.axis import SAME_POINT, Axis, AxisMismatchError, align
from spectrawatch.base.arrays import Array
from spectrawatch.errors import UserError
from spectrawatch_trainer.data.dataset import Dataset, joined_columns
from spectrawatch_trainer.data.text import listing
from spectrawatch_trainer.progress import progress

# Files that share less of the axis than this were not measured in the same way.
LEAST_SHARED = 0.5


def merge(parts: Iterable[Dataset]) -> Dataset:
    """The chunks end to end, on the grid that most spectra have."""
    # Thousands of files on one grid share one copy of it.
    grids: dict[Axis, Axis] = {}
    chunks = [replace(c, axis=grids.setdefault(c.axis, c.axis)) for c in progress(parts, "reading", "blocks")]
    if not chunks:
        raise UserError("no data files were given")
    notes = [note for chunk in chunks for note in chunk.notes]
    axis = chunks[0].axis if len(grids) == 1 else _common_axis(chunks, notes)
    ids = np.concatenate([chunk.ids for chunk in chunks])
    # Short class codes, such as Aa and AA, may differ in case alone.
    classes = _one_spelling(np.concatenate([chunk.classes for chunk in chunks]), 3, notes)
    groups = _one_spelling(np.concatenate([chunk.groups for chunk in chunks]), 1, notes)
    files = {path: kind for chunk in chunks for path, kind in chunk.files.items()}
    columns, quantity = joined_columns(chunks), max(chunk.quantity for chunk in chunks)
    firsts = dict(zip((min(c.files) for c in chunks), accumulate(map(len, chunks), initial=0), strict=False))
    spectra, done = np.empty((len(ids), len(axis))), 0
    faults: dict[int, str] = {}
    chunks.reverse()
    while chunks:
        chunk = chunks.pop()  # let go of each as it is copied
        try:
            aligned = spectra[done : done + len(chunk)] = align(chunk.spectra, chunk.axis, axis)
        except AxisMismatchError as error:
            raise UserError(f"{min(chunk.files)} does not fit the other files: {error}") from error
        faults |= {done + row: fault for row, fault in chunk.faults.items() if np.isnan(aligned[row]).any()}
        done += len(chunk)
    if len(firsts) > 1 and axis.values:
        _check_one_quantity(spectra, list(firsts.values()), list(firsts))
    said = tuple(dict.fromkeys(notes))
    return Dataset(spectra, axis, ids, classes, groups, faults, said, files, columns, quantity)


def _check_one_quantity(spectra: Array, rows: list[int], files: list[str]) -> None:
    """Where files do not name their quantity, a spectrum of each can still show a mix."""
    peaks, spectra = np.fmax.reduce(spectra, axis=1)[rows], spectra[rows, :: spectra.shape[1] // 200 + 1]
    first, is_percent = spectra[0], (peaks > 15) & (peaks < 120)
    is_other = (is_percent != is_percent[0]) & (is_percent | (peaks <= 3)).all()
    with np.errstate(all="ignore"):
        # Transmittance is ten to the minus absorbance, so its bands point the other way.
        pairs = (spectra, first), (first, spectra)
        miss = np.fmin(*(abs(10**-a - b).mean(axis=1) / abs(b).mean(axis=-1) for a, b in pairs))
        is_other |= (miss < 0.25) & [np.corrcoef(first, each)[0, 1] < -0.8 for each in spectra]
    if is_other.any():
        raise UserError(
            f"{files[0]} and {files[is_other.argmax()]} seem to mix absorbance with transmittance, or "
            "percent with fractions; export all as the quantity that the line will send, or as one table"
        )


def _common_axis(chunks: list[Dataset], notes: list[str]) -> Axis:
    """The grid of the most spectra, cut to the range that every file covers."""
    rows: Counter[Axis] = Counter()
    examples: dict[Axis, str] = {}
    for chunk in chunks:
        rows[chunk.axis] += len(chunk)
        examples.setdefault(chunk.axis, min(chunk.files))
    main = rows.most_common(1)[0][0]
    for axis, file in examples.items():
        if bool(axis.names) != bool(main.names):
            raise UserError(f"of {file} and {examples[main]}, one has an axis and the other named columns")
        if odd := {name.casefold() for name in axis.names} ^ {name.casefold() for name in main.names}:
            differing = f"only one of {file} and {examples[main]} has {listing(sorted(odd))}"
            raise UserError(f"{differing}; leave such columns out with --ignore-columns")
    if main.names:
        return main
    units = {axis.unit: file for axis, file in examples.items() if axis.unit}
    if len(units) > 1:
        mixed = " and ".join(f"{file} is in {unit}" for unit, file in units.items())
        raise UserError(f"{mixed}; export them all in one unit")
    values = np.array(main.values)
    slack = SAME_POINT * np.abs(np.diff(values)).min() / 2
    kept = np.ones(len(values), dtype=bool)
    for axis, file in examples.items():
        kept &= (values >= min(axis.values) - slack) & (values <= max(axis.values) + slack)
        if kept.sum() < max(LEAST_SHARED * len(values), 2):
            spans = f"{file} covers {axis.span()}, but {examples[main]} covers {main.span()}"
            raise UserError(f"{spans}; they share too little of the axis to be read as one set")
    common = Axis(tuple(values[kept].tolist()), unit=next(iter(units), ""))
    grids = {tuple(sorted(axis.values)) for axis in examples}
    if len(grids) > 1:
        notes.append(
            f"The spectra lie on {len(grids)} different grids. They were interpolated to their common range, "
            f"{common.span()} ({len(common)} points)."
        )
    return common


def _one_spelling(labels: Array, shortest: int, notes: list[str]) -> Array:
    """`Good`, `good` and `good.` are one label, spelt as most rows have it."""
    spellings = defaultdict(list)
    for name, _ in Counter(labels.tolist()).most_common():
        folded = unicodedata.normalize("NFKC", name).casefold().rstrip(".")
        if len(folded) >= shortest:
            spellings[folded].append(name)
    for usual, *others in spellings.values():
        for other in others:
            labels[labels == other] = usual
            notes.append(f"The label {other!r} was read as {usual!r}.")
    return labels
