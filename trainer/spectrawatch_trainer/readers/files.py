"""The chunks of every file in turn, each row with an id and each fault with its file."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

import msgspec
import numpy as np

from spectrawatch.errors import UserError
from spectrawatch_trainer.data.dataset import Dataset
from spectrawatch_trainer.data.text import listing
from spectrawatch_trainer.readers import Paths, size_caps
from spectrawatch_trainer.readers.column_names import NONE
from spectrawatch_trainer.readers.folders import Source, sources
from spectrawatch_trainer.readers.formats import read_file
from spectrawatch_trainer.readers.labels import Labels
from spectrawatch_trainer.readers.options import ReadOptions


def chunks(paths: Paths, options: ReadOptions, *, held_whole: bool = False) -> Iterator[Dataset]:
    """The spectra of these files and folders. `held_whole` says that the caller keeps them all."""
    check_encoding(options)
    labels_path, labels = Path(options.labels) if options.labels else None, None
    if labels_path:
        with _naming(labels_path):
            labels = Labels(labels_path, options)
        # The column options were meant for the labels table.
        used = [n for n in ("id_column", "class_column", "group_column") if getattr(options, n) != NONE]
        options = msgspec.structs.replace(options, **dict.fromkeys(used))
    (files, notes), size = sources(paths, labels_path), 0
    for source in files if held_whole else ():
        size += source.path.stat().st_size
        with _naming(source.path):
            size_caps.refuse_above(size_caps.SET_BYTES, size, "bytes, with the files before it")
    examples: dict[str, str] = {}
    for source in files:
        with _naming(source.path):
            for chunk in _file_chunks(source, options):
                examples.setdefault(chunk.quantity, chunk.ids[0])
                if len(mix := [f"{name} is {kind}" for kind, name in examples.items() if kind]) > 1:
                    raise UserError(f"{listing(mix)}; export all as the quantity that the line will send")
                chunk = replace(chunk, notes=(*notes, *chunk.notes))
                yield labels.apply(chunk, source.path) if labels else chunk


def check_encoding(options: ReadOptions) -> None:
    """Refuse an encoding that Python does not know."""
    try:
        b" ".decode(options.encoding or "utf-8", "replace")
    except LookupError as error:
        raise UserError(f"--encoding {options.encoding} is not known; try cp1252 or utf-16") from error


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except (UserError, OSError) as error:
        raise UserError(f"{path}: {getattr(error, 'strerror', None) or error}") from error


def _file_chunks(source: Source, options: ReadOptions) -> Iterator[Dataset]:
    parts, done = read_file(source.path, options), 0
    # A lone spectrum is named after its file, so see whether another follows.
    first = [part := next(parts), *islice(parts, len(part[1]) == 1)]
    form = "{}" if len(first) == len(part[1]) == 1 else "{}:{}"
    for kind, chunk in chain(first, parts):
        ids = [name or form.format(source.id, number) for number, name in enumerate(chunk.ids, done + 1)]
        done += len(chunk)
        yield _placed(replace(chunk, ids=np.array(ids, dtype=object)), source, kind, options)


def _placed(chunk: Dataset, source: Source, kind: str, options: ReadOptions) -> Dataset:
    """Adds what the folders and the options know and the file does not."""
    unit = chunk.axis.unit
    if unit and options.axis_unit not in (None, unit):
        raise UserError(f"its axis is in {unit}, but --axis-unit is {options.axis_unit}")
    if options.class_column != NONE:
        unnamed = chunk.classes == ""
        chunk.classes[unnamed] = source.class_name or chunk.column("product")[unnamed]
    if options.group_column != NONE:
        chunk.groups[chunk.groups == ""] = source.group
    axis = msgspec.structs.replace(chunk.axis, unit="" if chunk.axis.names else options.axis_unit or unit)
    faults = {row: f"{source.path}: {fault}" for row, fault in chunk.faults.items()}
    return replace(chunk, axis=axis, faults=faults, files={str(source.path): kind})
