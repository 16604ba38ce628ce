"""Tells a file's format from its first bytes, and hands it to that format's reader."""

import codecs
import io
import re
from collections.abc import Iterator
from pathlib import Path

from spectrawatch.errors import UserError
from spectrawatch_trainer.data.dataset import Dataset
from spectrawatch_trainer.readers import by_column, by_row, delimited, size_caps
from spectrawatch_trainer.readers.header import find_header
from spectrawatch_trainer.readers.layout import survey
from spectrawatch_trainer.readers.options import ReadOptions
from spectrawatch_trainer.readers.orientation import in_columns
from spectrawatch_trainer.readers.rows import Row

TEXT, JCAMP, WORKBOOK = "text table", "JCAMP-DX", "workbook"
OPUS, SPC, OMNIC = "Bruker OPUS", "Galactic SPC", "Thermo OMNIC"

_UTF16 = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x19]")
_JCAMP = re.compile(r"(?im)^\s*##\s*(?:JCAMP[-_ ]?DX|XYDATA|XYPOINTS)\s*=")
_OLE = b"\xd0\xcf\x11\xe0"


def read_file(path: Path, options: ReadOptions) -> Iterator[tuple[str, Dataset]]:
    """The file's chunks, each with the name of its format."""
    with path.open("rb") as file:
        kind = _format(path, file.peek()[:4096], options)
        if kind != TEXT:
            size_caps.refuse_above(size_caps.FILE_BYTES, path.stat().st_size, "bytes")
        if kind in (TEXT, WORKBOOK):
            rows, separator, kind = table_rows(path, file, options)
            table = survey(rows, separator, options)
            header = find_header(table, options)
            if in_columns(table, header, options):
                kind, chunks = f"{kind}, spectra in columns", by_column.read(table, options)
            else:
                kind, chunks = f"{kind}, spectra in rows", by_row.read(table, header, options)
        elif kind == JCAMP:
            from spectrawatch_trainer.readers import jcamp

            chunks = jcamp.read(_lines(file, options), options.block)
        else:
            chunks = _binary(path, kind, options)
        for chunk in chunks:
            yield kind, chunk


def table_rows(path: Path, file: io.BufferedReader, options: ReadOptions) -> tuple[Iterator[Row], str, str]:
    """The rows of a text file or a workbook, their separator, and the name of the format."""
    if _format(path, file.peek()[:4096], options) == WORKBOOK:
        from spectrawatch_trainer.readers.workbook import sheet_rows

        rows, sheet = sheet_rows(path, options.sheet)
        return rows, "", f"{WORKBOOK} (sheet {sheet!r})"
    return *delimited.split(_lines(file, options), options.separator), TEXT


def _format(path: Path, start: bytes, options: ReadOptions) -> str:
    if start.startswith(b"PK\x03\x04") or (start.startswith(_OLE) and path.suffix.lower().startswith(".xls")):
        return WORKBOOK
    if start.startswith(b"\n\n\xfe\xfe"):
        return OPUS
    if start.startswith(b"Spectral Data File") and b"\0" in start:
        return OMNIC
    is_wide_text = start.startswith(_UTF16) or "16" in (options.encoding or "")
    if is_wide_text or len(_CONTROL.findall(start)) <= max(len(start) // 50, 2):
        return JCAMP if _JCAMP.search(start.decode(_encoding(start, options), "replace")) else TEXT
    if start[1:2] in (b"K", b"M") and path.suffix.lower() == ".spc":
        return SPC
    raise UserError(
        "this format is not read. SpectraWatch reads text tables, Excel workbooks, JCAMP-DX, Bruker OPUS, "
        "Galactic .spc and OMNIC .spa; export the spectra as one of those"
    )


def _encoding(start: bytes, options: ReadOptions) -> str:
    return options.encoding or ("utf-16" if start.startswith(_UTF16) else "utf-8-sig")


def _lines(file: io.BufferedReader, options: ReadOptions) -> Iterator[str]:
    # A stray byte in an instrument's settings does no harm; one in a label is refused where labels are read.
    with io.TextIOWrapper(file, _encoding(file.peek(), options), errors="replace", newline="") as text:
        yield from delimited.lines_of(text)


def _binary(path: Path, kind: str, options: ReadOptions) -> Iterator[Dataset]:
    if kind == OPUS:
        from spectrawatch_trainer.readers import opus

        chunks = opus.read(path, options.block)
    elif kind == SPC:
        from spectrawatch_trainer.readers import spc

        chunks = spc.read(path)
    else:
        from spectrawatch_trainer.readers import omnic

        chunks = omnic.read(path)
    try:
        yield from chunks
    except (UserError, ImportError, OSError):
        raise
    except Exception as error:  # the libraries fail on a damaged file in every way
        raise UserError(f"this {kind} file is cut short or damaged ({error})") from error
