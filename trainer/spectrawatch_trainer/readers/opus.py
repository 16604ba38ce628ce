"""Bruker OPUS files, through brukeropus."""

from collections.abc import Iterator
from pathlib import Path

from brukeropus.file import read_opus

from spectrawatch.errors import UserError
from spectrawatch_trainer.data.dataset import Dataset
from spectrawatch_trainer.readers.spectra import on_axis

# The library's keys for results, in order of preference, and last for the sample's single beam.
_PREFERRED = ("a", "logr", "atr", "km", "r", "t", "ra", "e", "pas", "arit", "aria", "sm")
_UNITS = {"WN": "cm-1", "MI": "um"}


def read(path: Path, wanted: int | None) -> Iterator[Dataset]:
    """The block numbered `wanted`, or else the most finished result."""
    file = read_opus(str(path))
    size = path.stat().st_size
    if any(entry["start"] + entry["size"] > size for entry in file.directory.toc):
        raise UserError("it is cut short: its directory lists data past the end of the file")
    blocks = list(file.iter_all_data())
    choices = "; ".join(f"{number} {block.label}" for number, block in enumerate(blocks, 1))
    if wanted:
        chosen = blocks[wanted - 1 : wanted]
    else:
        # Of two blocks of one kind, the library lists first the one that OPUS wrote last.
        chosen = [block for kind in _PREFERRED for block in blocks if block.key.split("_")[0] == kind]
    if not chosen:
        raise UserError(f"no spectrum found; choose a block with --block N: {choices or 'it has none'}")
    block = chosen[0]
    note = f"Read the OPUS block {block.label}. For --block: {choices}."
    yield on_axis(block.x, block.y, _UNITS.get(block.params.dxu, ""), block.label, [note] * (len(blocks) > 1))
