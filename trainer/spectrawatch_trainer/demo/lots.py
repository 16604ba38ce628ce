"""The demo's training data and its five lots, all cut from one real fermentation."""

from typing import NamedTuple

import numpy as np

from spectrawatch_trainer.data.dataset import Dataset, joined

GOOD, FOREIGN = "fresh", "spent broth"
# Rows of the run: once the probe has settled and while little sugar is used, and some hours later.
FRESH, SPENT = np.arange(60, 460), np.arange(900, 1000)
LOST = range(12, 20)
NOISE = 0.01


class Lot(NamedTuple):
    """A lot's readings, and what the demo says of them."""

    name: str
    description: str
    readings: Dataset


def training_data(run: Dataset) -> Dataset:
    """Every second spectrum of fresh and of spent broth, each as a class. The lots get the others."""
    rows = np.r_[FRESH[::2], SPENT[::2]]
    classes = np.where(np.isin(rows, FRESH), GOOD, FOREIGN)
    return Dataset.of(run.spectra[rows], run.axis, ids=run.ids[rows], classes=classes)


def lots(run: Dataset) -> list[Lot]:
    """Two good lots, one with a gap, one with a fault of the instrument and one of the wrong product."""
    first, second, third, fourth = np.split(FRESH[1::2][-150:], [40, 80, 105])
    plan = (
        ("fresh broth. One reject now and then is expected, and raises no alarm.", first, (), 0.0),
        (
            f"fresh broth, but {len(LOST)} readings are withheld, as if the network lost them.",
            second,
            LOST,
            0.0,
        ),
        ("fresh broth with noise added, as if the lamp were failing.", third, (), NOISE),
        ("fresh broth, with the lamp mended.", fourth, (), 0.0),
        ("spent broth, from much later in the fermentation.", SPENT[1::2][:25], (), 0.0),
    )
    rng, made, count = np.random.default_rng(0), [], 0
    for number, (description, rows, lost, noise) in enumerate(plan, 1):
        name, spectra = f"L{number}", run.spectra[rows] + rng.normal(0, noise, (len(rows), len(run.axis)))
        sequence = range(count, count := count + len(rows))
        readings = Dataset.of(spectra, run.axis, ids=run.ids[rows], lot=[name] * len(rows), sequence=sequence)
        made.append(Lot(name, description, readings.take(~np.isin(np.arange(len(rows)), lost))))
    return made


def all_readings(run: Dataset) -> Dataset:
    """The readings of all lots, in their order."""
    return joined([lot.readings for lot in lots(run)])
