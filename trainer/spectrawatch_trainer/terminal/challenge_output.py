"""What `challenge` prints: a table for each class, or CSV."""

import csv
from collections.abc import Sequence
from itertools import groupby
from typing import TextIO

from spectrawatch.tables.cells import as_text
from spectrawatch_trainer.data.text import printable
from spectrawatch_trainer.terminal.columns import aligned
from spectrawatch_trainer.training.maintenance.challenge import SHARE_OF_MIX, SHARE_OF_SIGNAL, FaultLimit


def write_table(found: Sequence[FaultLimit], readings: int, out: TextIO) -> None:
    """Aligned columns, for a person."""
    print("The smallest size of each fault that is caught 95 times in 100.", file=out)
    header = ["Fault", "One reading rejected", f"Alarm within {readings}", "Size is"]
    for product, limits in groupby(found, lambda each: each.product):
        rows = [[f.fault, _size(f.limit, f.unit), _size(f.alarm_limit, f.unit), f.unit] for f in limits]
        print("", printable(f"Class {product}"), *aligned([header, *rows]), sep="\n", file=out)
    print("\nThe faults are made up and added to good spectra; real ones may differ in shape.", file=out)


def write_csv(found: Sequence[FaultLimit], readings: int, out: TextIO) -> None:
    """A row for each class and fault. A limit is empty where no size that was tried is caught."""
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(["class", "fault", "limit", "alarm_limit", "alarm_readings", "unit"])
    for each in found:
        limits = ("" if size is None else f"{size:.4g}" for size in (each.limit, each.alarm_limit))
        writer.writerow([as_text(each.product), as_text(each.fault), *limits, readings, as_text(each.unit)])


def _size(size: float | None, unit: str) -> str:
    if size is None:
        return "not caught"
    return f"{100 * size:.3g}%" if unit in (SHARE_OF_MIX, SHARE_OF_SIGNAL) else f"{size:.3g}"


WRITERS = {"table": write_table, "csv": write_csv}
