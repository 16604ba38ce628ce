"""The chart of a trajectory model: the batches inside the tunnel of good ones."""

import numpy as np

from spectrawatch_trainer.data.sampling import evenly
from spectrawatch_trainer.report.drawing import BAND, MOST_VERTICES, OTHERS, REFERENCE, Chart, chart
from spectrawatch_trainer.training.trajectory.fitting import TrajectoryFit

MOST_BATCHES = 20


def tunnel_plot(fit: TrajectoryFit) -> Chart:
    """Each batch's progress against its age."""
    data, good = fit.data, fit.exported.reference.classes[0]
    tunnel = fit.exported.bundle.file.trajectory
    assert tunnel
    caption = (
        "Progress is the direction in which the spectra change most clearly with age. A batch below a rising "
        "tunnel is behind. One inside it can still be rejected for a change in another direction. "
        "All other charts show the spectra with this path taken off."
    )
    styles = zip((name for name in dict.fromkeys(data.classes) if name != good), OTHERS, strict=False)
    with chart("Batches in their tunnel", caption, "Age of the batch", "Progress", wide=True) as c:
        c.axes.fill_between(tunnel.ages, tunnel.low, tunnel.high, color=BAND, linewidth=0)
        c.key("Tunnel of 99% of good batches", BAND, "█")
        for name, style in [(good, REFERENCE), *styles]:
            lots = np.unique(data.groups[data.classes == name])
            for lot in lots[evenly(len(lots), MOST_BATCHES)]:
                rows = np.flatnonzero((data.groups == lot) & (data.classes == name))
                rows = rows[np.argsort(fit.ages[rows])][evenly(len(rows), MOST_VERTICES // 4)]
                c.line(fit.ages[rows], fit.progress[rows], style.colour, linewidth=0.7, alpha=0.7)
            c.key("Good batches" if name == good else name, style.colour, "━━")
    return c
