"""Reading plain tables."""

import csv
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from spectrawatch.axis import Axis
from spectrawatch_trainer.dataset import Dataset
from spectrawatch_trainer.readers.options import ReadOptions


def chunks(paths: list[Path], options: ReadOptions) -> Iterator[Dataset]:
    for path in paths:
        with path.open(newline="", encoding="utf-8-sig") as file:
            header, *rows = csv.reader(file)
        first = next(i for i, name in enumerate(header) if name[0] in "-0123456789")
        columns = {name.lower(): [row[i] for row in rows] for i, name in enumerate(header[:first])}
        ids = columns.get("id") or columns.get("sample_id") or columns.get("name")
        labels = [ids or [str(i + 1) for i in range(len(rows))], columns.get("class"), columns.get("group")]
        yield Dataset(
            np.array([row[first:] for row in rows], dtype=float),
            Axis(tuple(map(float, header[first:]))),
            *(np.array(column or [""] * len(rows), dtype=object) for column in labels),
        )
