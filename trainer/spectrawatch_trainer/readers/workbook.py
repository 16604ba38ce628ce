"""The rows of a workbook's sheet."""

import re
import zipfile
from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import islice
from pathlib import Path

import python_calamine as calamine
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError

from spectrawatch.errors import UserError
from spectrawatch_trainer.readers import size_caps
from spectrawatch_trainer.readers.notation import Cell, is_number
from spectrawatch_trainer.readers.rows import Row

_EXTENT = re.compile(rb'<dimension ref="[A-Z]+\d+:([A-Z]{1,3})(\d{1,9})"')


def sheet_rows(path: Path, wanted: str | None) -> tuple[Iterator[Row], str]:
    """The rows that are not empty, and the name of their sheet."""
    try:
        if zipfile.is_zipfile(path):
            _check_size(path)
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in _names(book, wanted)]
    except (CalamineError, zipfile.BadZipFile) as error:
        raise UserError(f"it is not a workbook, or is cut short, damaged or locked ({error})") from error
    sheet = _with_spectra(sheets)
    return _rows(sheet), sheet.name


def _check_size(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        members = archive.infolist()
        size_caps.refuse_above(size_caps.FILE_BYTES, sum(m.file_size for m in members), "bytes unpacked")
        for member in members:
            if member.filename.startswith("xl/worksheets/") and not member.flag_bits & 1:
                with archive.open(member) as sheet:
                    extent = _EXTENT.search(sheet.read(4096))
                # One stray cell far from the table makes the library allocate all the cells between.
                if extent:
                    cells = int(extent[2]) * sum((c - 64) * 26**i for i, c in enumerate(extent[1][::-1]))
                    size_caps.refuse_above(size_caps.FILE_VALUES, cells, "cells in a sheet")


def _names(book: CalamineWorkbook, wanted: str | None) -> list[str]:
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == calamine.SheetTypeEnum.WorkSheet]
    visible = [sheet.name for sheet in sheets if sheet.visible == calamine.SheetVisibleEnum.Visible]
    names = visible if wanted is None else [s.name for s in sheets if s.name.casefold() == wanted.casefold()]
    if not names:
        raise UserError(f"choose one of its sheets with --sheet: {', '.join(book.sheet_names)}")
    return names


def _with_spectra(sheets: list[CalamineSheet]) -> CalamineSheet:
    """The one sheet that is full of numbers; notes and reference values hold far fewer."""
    if len(sheets) == 1:
        return sheets[0]
    counts = [sum(sum(map(is_number, row.cells)) for row in islice(_rows(s), 200)) for s in sheets]
    full = [sheet for sheet, count in zip(sheets, counts, strict=True) if count >= max(counts) / 5]
    if len(full) > 1 and max(counts):
        names = ", ".join(sheet.name for sheet in full)
        raise UserError(f"several sheets could hold the spectra ({names}); choose one with --sheet")
    return full[0]


def _rows(sheet: CalamineSheet) -> Iterator[Row]:
    if not sheet.start:
        return
    rows: Iterator[Sequence[object]] = sheet.iter_rows(preserve_errors=True)
    for number, cells in enumerate(rows, 1):
        row = Row(number, [cell if type(cell) is float else _cell(cell) for cell in cells], sheet.start[1])
        if row.width:
            yield row


def _cell(value: object) -> Cell:
    if type(value) is int:
        return float(value)
    if isinstance(value, datetime):
        return value.isoformat()
    return value.value if isinstance(value, CellError) else str(value)
