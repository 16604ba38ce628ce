"""Tells a file's format from its first bytes, and hands it to that format's reader."""

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path

from spectrawatch.errors import UserError
from spectrawatch_trainer.data.dataset import Dataset
from spectrawatch_trainer.readers import agilent, delimited, jcamp, size_caps
from spectrawatch_trainer.readers.by_column import ColumnTable
from spectrawatch_trainer.readers.by_row import RowTable
from spectrawatch_trainer.readers.header import find_header
from spectrawatch_trainer.readers.layout import NO_SPECTRA, survey
from spectrawatch_trainer.readers.options import ReadOptions
from spectrawatch_trainer.readers.orientation import in_columns
from spectrawatch_trainer.readers.rows import Row

TEXT, JCAMP, WORKBOOK, AGILENT = "text table", "JCAMP-DX", "workbook", "Agilent ASP"
OPUS, SPC, OMNIC = "Bruker OPUS", "Galactic SPC", "Thermo OMNIC"
_BINARY = {OPUS: "opus", SPC: "spc", OMNIC: "omnic"}
_UTF16 = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x19]")
_JCAMP = re.compile(r"(?im)^\s*##\s*(?:JCAMP[-_ ]?DX|XYDATA|XYPOINTS)\s*=")
_OLE, _GZIP = b"\xd0\xcf\x11\xe0", b"\x1f\x8b"


def read_file(path: Path, options: ReadOptions) -> Iterator[tuple[str, Dataset]]:
    """The file's chunks, one or more, each with the name of its format."""
    with _opened(path) as file:
        kind = _format(path, file.peek()[:4096], options)
        if kind != TEXT:
            size_caps.refuse_above(size_caps.FILE_BYTES, path.stat().st_size, "bytes")
        if kind in (TEXT, WORKBOOK):
            rows, separator, kind = table_rows(path, file, options)
            table = survey(rows, separator, options)
            header = find_header(table)
            is_side = in_columns(table, header)
            chunks = iter(ColumnTable(table) if is_side else RowTable(table, header))
            kind = f"{kind}, spectra in {'columns' if is_side else 'rows'}"
        elif kind in (JCAMP, AGILENT):
            lines = _lines(file, options)
            chunks = jcamp.read(lines, options.block) if kind == JCAMP else agilent.read(lines)
        else:
            chunks = _binary(path, kind, options)
        if (first := next(chunks, None)) is None:
            raise UserError(NO_SPECTRA)
        yield kind, first
        yield from ((kind, chunk) for chunk in chunks)


@contextmanager
def _opened(path: Path) -> Iterator[io.BufferedReader]:
    """The file's bytes, unpacked if it is compressed with gzip."""
    with path.open("rb") as file:
        try:
            yield io.BufferedReader(gzip.GzipFile(fileobj=file)) if file.peek(2)[:2] == _GZIP else file
        except (EOFError, zlib.error) as error:
            raise UserError(f"it is cut short or damaged ({error})") from error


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
    # A field of fixed size may pad its line with zeros.
    unpadded = b"".join(line.rstrip(b"\0") for line in start.splitlines())
    if is_wide_text or len(_CONTROL.findall(unpadded)) <= max(len(unpadded) // 50, 2):
        if path.suffix.lower() == ".asp":
            return AGILENT
        return JCAMP if _JCAMP.search(start.decode(_encoding(start, options), "replace")) else TEXT
    if start[1:2] in (b"K", b"M") and path.suffix.lower() == ".spc":
        return SPC
    known = "text tables, Excel workbooks, JCAMP-DX, Bruker OPUS, Galactic .spc and OMNIC .spa"
    raise UserError(f"this format is not read. SpectraWatch reads {known}; export it as one of those")


def _encoding(start: bytes, options: ReadOptions) -> str:
    return options.encoding or ("utf-16" if start.startswith(_UTF16) else "utf-8-sig")


def _lines(file: io.BufferedReader, options: ReadOptions) -> Iterator[str]:
    # A stray byte in an instrument's settings does no harm; one in a label is refused where labels are read.
    with io.TextIOWrapper(file, _encoding(file.peek(), options), errors="replace") as text:
        text._CHUNK_SIZE = 1 << 16  # type: ignore[attr-defined]  # the default is less than one spectrum
        while line := text.readline(size_caps.LINE_CHARACTERS + 1):
            size_caps.refuse_above(size_caps.LINE_CHARACTERS, len(line), "characters on a line")
            yield line


def _binary(path: Path, kind: str, options: ReadOptions) -> Iterator[Dataset]:
    # Each of these formats has a library that is slow to import.
    reader = import_module(f"{__package__}.{_BINARY[kind]}")
    try:
        yield from reader.read(path, options.block) if kind == OPUS else reader.read(path)
    except (UserError, ImportError, OSError):
        raise
    except Exception as error:  # the libraries fail on a damaged file in every way
        raise UserError(f"this {kind} file is cut short or damaged ({error})") from error
