"""What `inspect` prints: facts, as pairs of a name and a line of text, or the spectra as CSV."""

import csv
import hashlib
import io
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import msgspec
import numpy as np

from spectrawatch.axis import Axis
from spectrawatch.base.arrays import Array
from spectrawatch.tables.cells import as_text
from spectrawatch_trainer.data.dataset import Dataset
from spectrawatch_trainer.data.text import counted, listing, printable
from spectrawatch_trainer.progress import progress

Facts = Iterator[tuple[str, str]]
MOST = 10


def print_facts(facts: Iterable[tuple[str, str]]) -> None:
    """In two columns; a name that repeats is shown once."""
    previous = ""
    for name, value in facts:
        print(f"{'' if name == previous else name:<14}{value}".rstrip())
        previous = name


def print_csv(data: Dataset) -> None:
    """The spectra as a clean table. A value that is no number is an empty cell."""

    def cells(*texts: str) -> str:
        line = io.StringIO()
        csv.writer(line).writerow(map(as_text, texts))
        return line.getvalue().removesuffix("\r\n")

    points = cells(*data.axis.names) or ",".join(repr(x).removesuffix(".0") for x in data.axis.values)
    print(f"id,class,group,{points}")
    rows = zip(data.ids, data.classes, data.groups, data.spectra, strict=True)
    for *labels, spectrum in rows if sys.stdout.isatty() else progress(rows, "writing", "spectra", len(data)):
        # As exact as repr, and several times as fast.
        values = msgspec.json.encode(spectrum.tolist())[1:-1].decode().replace("null", "")
        print(f"{cells(*labels)},{values}")


def of_data(data: Dataset) -> Facts:
    """What was read, as pairs of a heading and a line."""
    for kind, count in Counter(data.files.values()).items():
        yield "Format", f"{kind}: {counted(count, 'file')}"
    yield "Spectra", str(len(data))
    yield "Axis", _axis(data.axis)
    if not np.isnan(data.spectra).all():
        known = f", {data.quantity}" if data.quantity else ""
        yield "Values", f"{np.nanmin(data.spectra):.6g} to {np.nanmax(data.spectra):.6g}{known}"
    yield "Ids", listing(data.ids.tolist(), 5)
    yield "Classes", _tally(data.classes)
    yield "Groups", _tally(data.groups)
    yield from (("Duplicates", line) for line in list(_duplicates(data)) or ["none"])
    yield from (("Bad rows", line) for line in bad_rows(data) or ["none"])
    yield from (("Notes", note) for note in data.notes)


def bad_rows(data: Dataset) -> list[str]:
    """The first rows that hold a value that is no number, each with its place."""
    faults = list(data.faults.values())
    return faults[:MOST] + [f"and {len(faults) - MOST} more bad rows"] * (len(faults) > MOST)


def of_model(folder: Path) -> list[tuple[str, str]]:
    """Empty if the folder holds no model."""
    from spectrawatch.model import Model
    from spectrawatch.model.limit_file import GRADES
    from spectrawatch.model.scorer import bundle_folders

    if not bundle_folders(folder):
        return []
    model = Model.open(folder)
    facts = [("Model", model.id), ("Axis", _axis(model.axis))]
    for bundle in model.bundles.values():
        file, limits = bundle.file, bundle.file.limits
        facts += [
            ("", ""),
            ("Class", listing([file.class_name]) if file.class_name else "(not named)"),
            ("Bundle", f"{bundle.id}, format version {file.format_version}; digests and self-test hold"),
            ("Grade", GRADES[file.grade] if file.grade else "not recorded"),
            ("Limits", f"{limits.kind}, alpha {limits.alpha:g}"),
            ("Limits", f"accept up to {limits.accept:.6g}; gross outlier beyond {limits.outlier:.6g}"),
        ]
        if lineage := file.lineage:
            facts.append(
                ("Made by", f"{lineage.made_by} of {lineage.parent}; first ancestor {lineage.first}")
            )
        sections = {"Settings": file.settings, "Training": file.training, "Held out": file.held_out}
        for title, entries in sections.items():
            facts += [
                (title, f"{name.replace('_', ' ')}: {_plain(value)}") for name, value in entries.items()
            ]
        facts.append(("Libraries", _plain(file.libraries)))
    return facts


def _axis(axis: Axis) -> str:
    if axis.names:
        return f"{len(axis)} named variables: {listing(axis.names)}"
    direction = "rising" if axis.values[0] <= axis.values[-1] else "falling"
    return f"{len(axis)} points, {axis.span()}, {direction}{'' if axis.unit else ', unit not stated'}"


def _tally(labels: Array) -> str:
    counts = Counter(labels.tolist())
    unlabelled = counts.pop("", 0)
    if not counts:
        return "none"
    named = listing([f"{name[:45]} ({count})" for name, count in counts.items()])
    return f"{len(counts)}: {named}" + (f"; {unlabelled} without one" if unlabelled else "")


def _duplicates(data: Dataset) -> Iterator[str]:
    if repeated := [name for name, count in Counter(data.ids.tolist()).items() if count > 1]:
        yield f"ids used more than once: {listing(repeated)}"
    by_values = defaultdict(list)
    for row, (name, spectrum) in enumerate(zip(data.ids, data.spectra, strict=True)):
        if row not in data.faults:
            by_values[hashlib.sha256(spectrum.tobytes()).digest()].append(name)
    same = [ids for ids in by_values.values() if len(ids) > 1]
    yield from (f"identical spectra: {listing(ids)}" for ids in same[:MOST])
    if len(same) > MOST:
        yield f"and {len(same) - MOST} more sets of identical spectra"


def _plain(value: object) -> str:
    if isinstance(value, Mapping):
        return ", ".join(f"{name} {_plain(item)}" for name, item in value.items()) or "none"
    if isinstance(value, list):
        items = [f"({_plain(item)})" if isinstance(item, Mapping | list) else _plain(item) for item in value]
        return ", ".join(items[:MOST]) + f" and {len(items) - MOST} more" * (len(items) > MOST) or "none"
    if isinstance(value, float):
        return f"{value:.4g}"
    return "none" if value is None else printable(str(value))
