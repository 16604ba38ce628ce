"""Thermo OMNIC .spa files, through spectrochempy-omnic."""

import logging
import struct
from collections.abc import Iterator
from pathlib import Path

from spectrochempy_omnic import OMNICReader

from spectrawatch.errors import UserError
from spectrawatch_trainer.data.dataset import Dataset
from spectrawatch_trainer.readers.column_names import unit_in
from spectrawatch_trainer.readers.spectra import on_axis

_DIRECTORY, _ENTRY = 304, struct.Struct("<BxII6x")
_HEADER_KEY, _VALUES_KEY = 2, 3

logging.getLogger("spectrochempy-omnic").setLevel(logging.WARNING)


def read(path: Path) -> Iterator[Dataset]:
    """The file's one spectrum."""
    if path.suffix.lower() == ".spg":
        raise UserError("OMNIC groups are not read; save its spectra as .spa or CSV")
    content = path.read_bytes()
    _check_whole(content)
    # The library looks for the end of a text without end, unless it meets a zero.
    file = OMNICReader(content + bytes(256), suffix=".spa")
    yield on_axis(file.x, file.data, unit_in(file.x_units or ""), y_name=file.title or "")


def _check_whole(content: bytes) -> None:
    for place in range(_DIRECTORY, len(content), _ENTRY.size):
        key, start, size = _ENTRY.unpack_from(content, place)
        if key < _HEADER_KEY:
            return
        if key in (_HEADER_KEY, _VALUES_KEY) and start + size > len(content):
            break
    raise UserError("it is cut short: its directory lists data past the end of the file")
