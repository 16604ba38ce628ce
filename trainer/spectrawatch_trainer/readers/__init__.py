"""Spectra from the files that instruments and spreadsheets write."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from spectrawatch_trainer.readers.options import ReadOptions

if TYPE_CHECKING:
    from spectrawatch_trainer.data.dataset import Dataset

__all__ = ["ReadOptions", "read", "read_chunks"]

Paths = Path | str | Sequence[Path | str]

# The imports are inside the functions so that `--help`, which needs the options, does not wait for numpy.


def read(paths: Paths, options: ReadOptions | None = None) -> "Dataset":
    """Every spectrum in these files and folders, on one axis."""
    from spectrawatch_trainer.readers.files import chunks
    from spectrawatch_trainer.readers.merge import merge

    return merge(chunks(paths, options or ReadOptions(), held_whole=True))


def read_chunks(paths: Paths, options: ReadOptions | None = None) -> Iterator["Dataset"]:
    """The same spectra in the same order, a bounded number at a time, each on its own file's axis."""
    from spectrawatch_trainer.readers.files import chunks

    return chunks(paths, options or ReadOptions())
