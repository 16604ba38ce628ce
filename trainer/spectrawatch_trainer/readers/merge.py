"""Chunks of spectra as one set."""

import numpy as np

from spectrawatch.axis import align
from spectrawatch_trainer.dataset import Dataset


def merge(chunks: list[Dataset]) -> Dataset:
    axis = chunks[0].axis
    labels = (np.concatenate([getattr(c, name) for c in chunks]) for name in ("ids", "classes", "groups"))
    return Dataset(np.concatenate([align(c.spectra, c.axis, axis) for c in chunks]), axis, *labels)
