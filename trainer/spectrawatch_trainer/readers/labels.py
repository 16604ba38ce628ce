"""A table that gives each id its class and group."""

from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np

from spectrawatch.errors import UserError
from spectrawatch_trainer.data.dataset import Dataset
from spectrawatch_trainer.readers import column_names
from spectrawatch_trainer.readers.formats import table_rows
from spectrawatch_trainer.readers.options import ReadOptions
from spectrawatch_trainer.readers.rows import Row, label


class Labels:
    """The classes and groups of a labels table, by id."""

    def __init__(self, path: Path, options: ReadOptions) -> None:
        self._path = path
        rows, places = self._table(options)
        id_column = places.pop("id")
        self._by_id: dict[str, dict[str, str]] = {}
        for row in rows:
            name = label(row.cell(id_column))
            given = {role: label(row.cell(column)) for role, column in places.items()}
            if name and self._by_id.setdefault(name, given) != given:
                raise UserError(f"row {row.number} gives {name!r} other labels than an earlier row")

    def _table(self, options: ReadOptions) -> tuple[list[Row], dict[str, int]]:
        """The rows below the header. With no numbers to go by, the header's names show the separator."""
        for separator in (",", ";", "tab", "|"):
            with self._path.open("rb") as file:
                reading = ReadOptions(separator=separator, encoding=options.encoding)
                rows, _, _ = table_rows(self._path, file, reading)
                for header in islice(rows, 20):
                    try:
                        places = column_names.label_places(header.cells, options)
                    except UserError:
                        continue
                    if "id" in places and places.keys() & {"class", "group"}:
                        return list(rows), places
        mend = "name them with --id-column, --class-column or --group-column"
        raise UserError(f"a labels table needs a column of ids and one of classes or groups; {mend}")

    def apply(self, chunk: Dataset, file: Path) -> Dataset:
        """A spectrum is found by its id, or else by the name of its file."""
        found = []
        for name in chunk.ids:
            key = next((k for k in (name, label(file.name), label(file.stem)) if k in self._by_id), None)
            if key is None:
                raise UserError(f"{self._path} has no row for {name!r}; add one, or leave the spectrum out")
            found.append(self._by_id[key])
        classes, groups = (
            np.array([row.get(role) or old for row, old in zip(found, own, strict=True)], dtype=object)
            for role, own in (("class", chunk.classes), ("group", chunk.groups))
        )
        return replace(chunk, classes=classes, groups=groups)
