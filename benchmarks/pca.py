"""Fitting the methods that rest on one PCA, with ten folds."""

from functools import partial

from made_up import good
from measure import digits, heading, seconds, show
from spectrawatch_trainer import DDSimca, Simca, Uneq

POINTS, ROWS = 4096, (1250, 5000)


def run(_folder):
    references = [good(rows, POINTS, seed=1) for rows in ROWS]
    heading(*(f"{rows:,} x {POINTS:,}" for rows in ROWS))
    for method in (DDSimca, Simca, Uneq):
        times = [seconds(partial(method().fit, reference)) for reference in references]
        show(f"`{method.name}`", *(f"{digits(time)} s" for time in times))
