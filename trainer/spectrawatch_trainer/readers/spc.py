"""Galactic (Thermo GRAMS) SPC files: the current layout through spc-io, and the old one that it lacks."""

import io
import logging
import struct
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from spectrawatch.base.arrays import Array
from spectrawatch.errors import UserError
from spectrawatch_trainer.data.dataset import Dataset
from spectrawatch_trainer.readers.spectra import on_axis

_OLD = 0x4D
_SHORT_VALUES, _SEVERAL, _ANY_ORDER, _OWN_AXES = 0x01, 0x04, 0x08, 0x40
_UNITS = {1: "cm-1", 2: "um", 3: "nm", 13: "cm-1"}
_QUANTITIES = {2: "absorbance", 10: "absorbance", 128: "transmittance", 129: "reflectance"}


def read(path: Path) -> Iterator[Dataset]:
    """Every spectrum in the file."""
    content = bytearray(path.read_bytes())
    is_old = content[1] == _OLD
    x_type, y_type = content[16:18] if is_old else content[28:30]
    for x, y in _read_old(content) if is_old else _read_current(content):
        yield on_axis(x, y, _UNITS.get(x_type, ""), y_name=_QUANTITIES.get(y_type, ""))


def _read_current(content: bytearray) -> Iterator[tuple[Array, Array]]:
    from spc_io import SpcRaw  # slow to import

    logging.getLogger("spc_io").setLevel(logging.ERROR)
    flags = content[0]
    # The library fails on many logs, directories and time orders, none of which we need.
    content[0] &= ~_ANY_ORDER
    struct.pack_into("<I", content, 248, 0)
    if flags & _OWN_AXES:
        struct.pack_into("<I", content, 4, 0)
    if not flags & _SEVERAL:
        struct.pack_into("<I", content, 24, 1)
    file = SpcRaw.from_bytes_io(io.BytesIO(content))
    header = file.main_header
    if not flags & _SEVERAL:
        # A lone spectrum is scaled by the main header's exponent, which the library overlooks.
        file.subs[0].header.subexp = header.fexp
    if flags & _OWN_AXES:
        yield from ((sub.xarray, sub.yarray) for sub in file.subs)
    else:
        x = np.linspace(header.ffirst, header.flast, header.fnpts) if file.xarray is None else file.xarray
        yield x, np.array([sub.yarray for sub in file.subs])


def _read_old(content: bytearray) -> Iterator[tuple[Array, Array]]:
    flags, _, exponent, count, first, last = struct.unpack_from("<BBhfff", content)
    points, bits = int(count), 16 if flags & _SHORT_VALUES else 32
    size = 32 + points * bits // 8
    spectra, spare = divmod(len(content) - 224, size) if flags & _SEVERAL else (1, 0)
    if points < 2 or spare or len(content) < 224 + size:
        raise UserError("it is cut short or damaged: its size does not fit its number of points")
    rows = []
    for start in range(224, 224 + spectra * size, size):
        power = struct.unpack_from("b", content, start + 1)[0] if flags & _SEVERAL else exponent
        words = np.frombuffer(content, "<i2", points * bits // 16, start + 32)
        # A long value has its high word first.
        values = words if bits == 16 else words[::2] * 65536.0 + words[1::2].view("<u2")
        rows.append(values * 2.0 ** (power - bits))
    yield np.linspace(first, last, points), np.array(rows)
