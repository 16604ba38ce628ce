"""The charts that set the classes of one model against each other."""

from collections.abc import Iterator
from itertools import cycle

import numpy as np

from spectrawatch_trainer.data.text import counted
from spectrawatch_trainer.report.class_figures import ratios_under
from spectrawatch_trainer.report.drawing import OTHERS, REFERENCE, Chart, chart
from spectrawatch_trainer.training.class_statistics import WELL_SEPARATED, ClassStatistics
from spectrawatch_trainer.training.results import TrainedModel

MOST_PAIRS = 6
STYLES = (REFERENCE, *OTHERS)


def between_classes(training: TrainedModel) -> Iterator[Chart]:
    """A Coomans plot and the discrimination power for each of the nearest pairs."""
    statistics = training.class_statistics
    for first, second in statistics.pairs()[:MOST_PAIRS]:
        yield _coomans(training, first, second)
        yield _discrimination(statistics, first, second)


def _coomans(training: TrainedModel, first: str, second: str) -> Chart:
    """A class's own rows are held out of its model, since fitted rows lie too close to it."""
    caption = (
        f"Top left only {first} accepts, bottom right only {second}; bottom left both, top right neither."
    )
    x, y = (f"Distance / limit of {name}" for name in (first, second))
    with chart(f"Coomans plot: {first} and {second}", caption, x, y) as c:
        for trained, style in zip(training.classes, cycle(STYLES)):
            named = trained.name in (first, second)
            if named or len(training.classes) <= len(STYLES):
                across, up = (ratios_under(training, name, trained) for name in (first, second))
                c.dots(across, up, style, trained.name, most=200, alpha=0.8 if named else 0.35)
        c.level(1)
        c.level(1, upright=True)
        c.logarithmic(x=True, y=True)
    return c


def _discrimination(statistics: ClassStatistics, first: str, second: str) -> Chart:
    caption = f"Points above the dashed line, at {WELL_SEPARATED}, tell the two classes apart well."
    with chart(f"Discrimination power: {first} and {second}", caption, y="Discrimination power") as c:
        c.curves(statistics.axis, statistics.discrimination_power(first, second), REFERENCE.colour)
        c.level(WELL_SEPARATED, dashed=True)
        c.along(statistics.axis)
        c.axes.set_ylim(bottom=0)
    return c


def modelling_power(statistics: ClassStatistics, name: str) -> Chart:
    """One class's modelling power along the axis."""
    caption = (
        f"For a PCA of this class with {counted(statistics.components[name], 'component')}. "
        "Near 1 it describes that point well; near 0 it leaves the point's variation unexplained."
    )
    with chart("Modelling power", caption, y="Modelling power", wide=True, height=2.2) as c:
        c.curves(statistics.axis, np.maximum(statistics.modelling_power(name), 0), REFERENCE.colour)
        c.along(statistics.axis)
        c.axes.set_ylim(0, 1)
    return c
