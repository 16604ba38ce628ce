"""The spectra that a file has gained since it was last read, and whether it looks whole."""

import hashlib
import re
from contextlib import suppress
from dataclasses import dataclass, field
from io import BufferedReader
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal, NamedTuple

import msgspec

from spectrawatch.errors import UserError
from spectrawatch_trainer.data.dataset import Dataset
from spectrawatch_trainer.readers import size_caps
from spectrawatch_trainer.readers.formats import TEXT, read_file
from spectrawatch_trainer.readers.options import ReadOptions

# The lines from the top of a growing table that are read again with its new rows, to settle its layout.
LEAD_LINES = 60
EDGE_BYTES = 4096
_IN_ROWS = f"{TEXT}, spectra in rows"
_CUT_NUMBER = "its last number looks cut short; if it is whole, end the file with a line break"


class Place(msgspec.Struct, frozen=True):
    """How far a file has been read: to the byte `offset`, which gave `count` spectra.

    `digest` is of the bytes at both ends, and `marks` are of the last two spectra. A file that was there
    before the first start has its `offset` alone.
    """

    offset: int = 0
    count: int = 0
    digest: str = ""
    marks: tuple[str, ...] = ()


class UsualFile(msgspec.Struct):
    """The numbers of points in the instrument's whole files, whether they end a line, and their quantity."""

    points: list[int] = []
    ends_line: bool | None = None
    quantity: str = ""


class Spectrum(NamedTuple):
    """One row of a chunk, with its number in the file."""

    data: Dataset
    row: int
    number: int

    @property
    def mark(self) -> str:
        """A digest by which the spectrum is found again."""
        return _digest(self.data.spectra[self.row].tobytes() + self.data.ids[self.row].encode())


@dataclass
class Found:
    """The outcome of reading a file once."""

    place: Place
    spectra: list[Spectrum] = field(default_factory=list)
    error: str = ""
    is_text: bool = False
    in_rows: bool = False
    is_header: bool = False
    """It is a table with no row yet."""
    looks_cut: bool = False
    """It is empty, ends within a line, or has fewer points than usual. An unfinished line is left out."""
    ends_line: bool | None = None

    def update_usual(self, usual: UsualFile) -> None:
        """Learn from this file, as a whole one. The first quantity that a file names stays."""
        usual.quantity = usual.quantity or next(
            (s.data.quantity for s in self.spectra if s.data.quantity), ""
        )
        for spectrum in self.spectra[-1:]:
            usual.points = list(dict.fromkeys([len(spectrum.data.axis), *usual.points]))[:20]
            if self.ends_line is not None and spectrum.row not in spectrum.data.faults:
                usual.ends_line = self.ends_line


class _Appended(NamedTuple):
    """A table's top lines and the spectra in them; the byte where its new rows start; the spectra between."""

    lead: bytes = b""
    known: int = 0
    start: int = 0
    skipped: int = 0


def new_spectra(file: Path, place: Place, usual: UsualFile, options: ReadOptions, is_final: bool) -> Found:
    """Read on from `place`. Raises only `OSError`.

    With `is_final`, an unfinished last line counts too, but one that ends within a number is an error.
    """
    found, size = Found(place), 0
    try:
        with file.open("rb") as stream:
            lead, known, start, skipped = _appended_to(stream, file.name, place, options)
            size = file.stat().st_size
            size_caps.refuse_above(size_caps.FILE_BYTES, size - start, "bytes")
            stream.seek(start)
            content = lead + stream.read(max(size - start, 0))
            whole_lines = content[: content.rfind(b"\n") + 1]
            is_plain = b"\0" not in content[-EDGE_BYTES:] and bool(whole_lines)
            found.ends_line = content.endswith((b"\n", b"\r", b"\x1a")) if is_plain else None
            ending = _ending(content, usual) if found.ends_line is False else "whole"
            found.looks_cut = not is_final and ending != "whole"
            found.error = _CUT_NUMBER if is_final and ending == "cut_number" else ""
            if found.looks_cut or found.error:
                content, found.ends_line = whole_lines, None
            offset = start + len(content) - len(lead)
            digest = _edges(stream, offset)
        found.place = place if lead else Place(0, place.count, digest, place.marks)
        is_one_line = is_plain and not found.error and content.count(b"\n") == 1
        found.is_header = is_one_line and len(re.findall(b"[,;\t]", content)) > 2
        found.looks_cut |= not is_final and not content
        spectra, kind = _parse(content, file.name, options)
        found.is_text, found.in_rows = kind.startswith(TEXT), kind == _IN_ROWS
    except UserError as error:
        found.error = found.error or str(error)
        found.looks_cut &= found.is_header or not size
        return found
    if lead and not found.in_rows:  # its first few lines only looked like spectra in rows
        return new_spectra(file, Place(count=place.count, marks=place.marks), usual, options, is_final)
    if found.error and not found.in_rows:
        return found
    first = known if lead else _after_marks(spectra, place)
    found.spectra = [each._replace(number=each.number + skipped) for each in spectra[first:]]
    marks = place.marks * bool(lead) + tuple(each.mark for each in (found.spectra if lead else spectra)[-2:])
    found.place = Place(offset, len(spectra) + skipped, digest, marks[-2:])
    points = len(spectra[-1].data.axis)
    if not (lead or is_final) and points not in usual.points and points < max(usual.points, default=0):
        found.looks_cut, found.in_rows = True, False
    return found


def _appended_to(stream: BufferedReader, name: str, place: Place, options: ReadOptions) -> _Appended:
    """How to read only the new rows of a table that has grown. Any other file is read whole."""
    start, lines = place.offset, 0
    if not 0 < start < stream.seek(0, 2) or place.digest not in ("", _edges(stream, start)):
        return _Appended()
    if not place.digest:
        # It was there before the first start: count its rows, of which the last may have been unfinished.
        start = stream.seek(0)
        while (line := stream.readline(size_caps.LINE_CHARACTERS)) and start + len(
            line.rstrip()
        ) <= place.offset:
            start, lines = start + len(line), lines + 1
    stream.seek(max(start - 1, 0))
    is_between_rows = re.search(rb"[\r\n]", stream.read(2))
    stream.seek(0)
    lead = b"".join(stream.readline(size_caps.LINE_CHARACTERS) for _ in range(LEAD_LINES))[:start]
    with suppress(UserError):
        spectra, kind = _parse(lead, name, options) if is_between_rows and b"\0" not in lead else ([], "")
        if kind == _IN_ROWS:
            skipped = place.count - len(spectra) if place.digest else lines - lead.count(b"\n")
            return _Appended(lead, len(spectra), start, skipped)
    return _Appended()


def _after_marks(spectra: list[Spectrum], place: Place) -> int:
    """Where the new spectra start in a file that was written anew. It may have dropped its oldest ones."""
    for back, mark in enumerate(reversed(place.marks)):
        for index in range(min(place.count - back, len(spectra)), 0, -1):
            if spectra[index - 1].mark == mark:
                return index
    return 0


def _ending(content: bytes, usual: UsualFile) -> Literal["whole", "doubtful", "cut_number"]:
    """How text with no last line end seems to end. Some programs never write that line end."""
    lines = content[-200_000:].splitlines()[-20:]
    if len(lines) < 2 or not re.match(rb"[\d,;.\s]", content[-1:]):
        return "doubtful" if usual.ends_line else "whole"
    if re.search(rb"[;\t]", lines[-2]):  # then a comma is the decimal mark
        lines = [line.replace(b",", b".") for line in lines]
    *above, last = (re.split(rb"[,;\s]+", line.lstrip()) for line in lines)
    if len(last) < len(above[-1]):
        return "doubtful"
    # The last number is compared with its column, or in a table's only row with the points before it.
    others = [cells[-1] for cells in above[1:]] or last[1:-1][-20:] * above[0][-1][:1].isdigit()
    digits = {_digits(cell) for cell in others}
    is_fixed = len(digits) == 1 and any(re.search(rb"\.\d*(0$|[eE])", cell) for cell in others)
    if digits and _digits(last[-1]) < min(digits) and (is_fixed or usual.ends_line is not False):
        return "cut_number"
    return "doubtful" if usual.ends_line else "whole"


def _digits(number: bytes) -> tuple[bool, int]:
    """Whether it has a decimal point, and its length after that."""
    return b"." in number, len(number.lstrip(b"+-").rpartition(b".")[2])


def _parse(content: bytes, name: str, options: ReadOptions) -> tuple[list[Spectrum], str]:
    """Reads a copy, so that the instrument's file is open only for a moment and no library touches it."""
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        (copy := Path(folder, name)).write_bytes(content)
        try:
            parts = list(read_file(copy, options))
        except (UserError, OSError, ImportError):
            raise
        except Exception as error:  # one odd file must not stop the files behind it
            raise UserError(f"it cannot be read ({error!r})") from error
    rows = [(chunk, row) for _, chunk in parts for row in range(len(chunk))]
    return [Spectrum(*each, number) for number, each in enumerate(rows, 1)], parts[0][0]


def _edges(stream: BufferedReader, offset: int) -> str:
    stream.seek(0)
    top = stream.read(min(offset, EDGE_BYTES))
    stream.seek(max(offset - EDGE_BYTES, 0))
    return _digest(top + stream.read(min(offset, EDGE_BYTES)))


def _digest(content: bytes) -> str:
    return hashlib.blake2b(content, digest_size=8).hexdigest()
