"""Agilent .asp files, one number a line: the count, the first and last x, three codes, and the values."""

from collections.abc import Iterable, Iterator

import numpy as np

from spectrawatch.errors import UserError
from spectrawatch_trainer.data.dataset import Dataset
from spectrawatch_trainer.readers.notation import Notation
from spectrawatch_trainer.readers.spectra import on_axis


def read(lines: Iterable[str]) -> Iterator[Dataset]:
    """The file's one spectrum."""
    numbers = np.array([Notation().number(line.replace(",", ".")) for line in lines if line.strip()])
    if len(numbers) < 8 or numbers[0] != len(numbers) - 6:
        raise UserError("it is cut short or damaged: its first line is not the number of its values")
    yield on_axis(np.linspace(numbers[1], numbers[2], len(numbers) - 6), numbers[6:], "cm-1")
