"""Preprocessing steps that the reference spectra call for."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.signal import find_peaks

from spectrawatch.base.arrays import Array
from spectrawatch.model.signal_faults import FEWEST_POINTS, find_spike
from spectrawatch_trainer.data.dataset import Dataset
from spectrawatch_trainer.data.sampling import evenly
from spectrawatch_trainer.limits.causes import MOST_ROWS, usual_bends
from spectrawatch_trainer.preprocessing.raman import Baseline
from spectrawatch_trainer.training.results import TrainedClass

# Spikes are routine from this share of the spectra.
ROUTINE_SHARE, FEWEST_SPIKED = 0.02, 3
# A detector's last points are often erratic. That is for `cut`, and no sign of cosmic rays.
ERRATIC_ENDS = 4
# A spectrum of lines has half of its points below this share of the tallest, once its baseline is gone.
LINE_FLOOR = 0.15
# Its tallest line is no wider at half height than this share of the axis.
LINE_WIDTH = 0.04
# Fluorescence matters when it varies this many times as much as the lines do.
BACKGROUND_FACTOR = 2.0


def with_suggestions(trained: TrainedClass, data: Dataset) -> TrainedClass:
    """With a note for each step that its rows in `data` call for, the rows that were left out included."""
    reference = data.take(data.classes == trained.reference.classes[0])
    return replace(trained, notes=[*trained.notes, *_suggestions(reference, trained.estimator.preprocess_)])


def _suggestions(reference: Dataset, steps: str) -> Iterator[str]:
    if reference.axis.names or len(reference.axis) < FEWEST_POINTS:
        return
    spectra = reference.spectra[evenly(len(reference), MOST_ROWS)]
    usual, steps = usual_bends(spectra), steps.lower()
    inner = slice(ERRATIC_ENDS, -ERRATIC_ENDS)
    spiked = np.array([find_spike(spectrum[inner], usual[inner]) is not None for spectrum in spectra])
    if "despike" not in steps and spiked.sum() >= max(ROUTINE_SHARE * len(spectra), FEWEST_SPIKED):
        yield (
            f"{spiked.mean():.0%} of the reference spectra have a spike, and such readings will be invalid. "
            "To judge them too, make despike the first step of --preprocess."
        )
    if "baseline" not in steps and not spiked.all() and _fluorescent(spectra[~spiked]):
        yield (
            "The reference spectra have narrow lines on a broad background that varies more than they do, "
            "as fluorescence does. To ignore it, add the step baseline to --preprocess."
        )


def _fluorescent(spectra: Array) -> bool:
    lines = Baseline().fit_transform(spectra)
    typical, background = np.median(lines, axis=0), spectra - lines
    # An offset alone is no fluorescence, and most methods cope with it.
    background -= background.mean(axis=1, keepdims=True)
    varies = background.var(axis=0).sum() > BACKGROUND_FACTOR**2 * lines.var(axis=0).sum()
    # An end of the axis is no line: a polynomial often leaves its largest error there.
    peaks = find_peaks(typical, prominence=0, width=0)[1]
    if not len(peaks["widths"]):
        return False
    width, height = peaks["widths"][peaks["prominences"].argmax()], peaks["prominences"].max()
    narrow = width < LINE_WIDTH * len(typical)
    return bool(varies and narrow and np.median(np.abs(typical)) < LINE_FLOOR * height)
