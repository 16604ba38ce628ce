"""The charts that every method's report has."""

from collections.abc import Iterator
from itertools import cycle

import numpy as np

from spectrawatch.axis import Axis
from spectrawatch.base.arrays import Array
from spectrawatch_trainer.data.sampling import evenly
from spectrawatch_trainer.report.class_figures import ClassFigures, Foreign, extremes, extremes_tolerance
from spectrawatch_trainer.report.drawing import (
    BAND,
    FAULT,
    INK,
    LEFT_OUT,
    MOST_DOTS,
    MUTED,
    OTHERS,
    REFERENCE,
    SUSPECT,
    Chart,
    Style,
    chart,
    positions,
)
from spectrawatch_trainer.report.labels import shortened, text_width
from spectrawatch_trainer.training.conclusion import UNDETECTED
from spectrawatch_trainer.training.selection import Candidate, Selection
from spectrawatch_trainer.training.wording import preprocessing_words

LINES, MOST_FLAGGED = 15, 20
NAMED_POINTS = 5
RATIO = "Distance / limit"


def drawn_foreign(figures: ClassFigures) -> list[tuple[Foreign, Style]]:
    """As many foreign classes as can be told apart in one chart. A class keeps its style in all of them."""
    return list(zip((f for f in figures.foreign if len(f.spectra)), OTHERS, strict=False))


def spectra(figures: ClassFigures, state: str) -> Iterator[Chart]:
    """The spectra in their `state`, such as "As measured", then after preprocessing and after centring."""
    means = [(f.name, style, f.spectra) for f, style in drawn_foreign(figures)]
    chain, shown = figures.estimator.chain_, evenly(len(figures.spectra), LINES)
    caption = f"{len(shown)} of the {len(figures.trained.reference)} reference spectra"
    caption += ", and the median of each foreign class." if means else "."
    yield _spectra(state, caption, figures.axis, figures.spectra[shown], means)
    axis, own = figures.prepared_axis, figures.prepared[shown]
    means = [(name, style, chain(rows)) for name, style, rows in means]
    if chain.steps:
        caption = f"The same spectra after {preprocessing_words(figures.estimator)}."
        yield _spectra("After preprocessing", caption, axis, own, means)
    centre = figures.prepared.mean(axis=0)
    means = [(name, style, rows - centre) for name, style, rows in means]
    caption = "Less the mean of the reference, which brings out the differences."
    yield _spectra("After centring", caption, axis, own - centre, means, wide=bool(chain.steps))


def _spectra(
    title: str,
    caption: str,
    axis: Axis,
    own: Array,
    others: list[tuple[str, Style, Array]],
    wide: bool = False,
) -> Chart:
    with chart(title, caption, y="Signal", wide=wide, height=2.6 if wide else 3) as c:
        c.curves(axis, own, REFERENCE.colour, "Reference", linewidth=0.6, alpha=0.45, zorder=3)
        for name, style, rows in others:
            c.curves(axis, np.median(rows, axis=0), style.colour, name, linewidth=0.9)
        c.along(axis)
    return c


def held_out(figures: ClassFigures) -> Chart:
    """Each good spectrum's held-out distance over its limit, in file order."""
    ratios, flagged = figures.held_out_ratios, figures.flagged
    caption = f"From {figures.trained.validation.source}. No spectrum is judged by a model fitted on it."
    if len(ratios) > MOST_DOTS:
        caption += " Of so many, a sample and the farthest are drawn."
    with chart("Held-out distances against the limit", caption, "Spectrum, in order", RATIO) as c:
        verdict_dots(c, figures, figures.numbers, ratios)
        marked = [] if figures.calibrated else [each for each in flagged if np.isfinite(each.ratio)]
        if left_out := [(each.number, each.ratio) for each in marked if each.left_out]:
            x, y = np.array(left_out).T
            c.outlines(x, y, LEFT_OUT, f"Left out ({len(left_out)})")
        c.level(1, "Limit")
        c.logarithmic(y=True)
        _name_points(c, [(each.id, each.number, each.ratio) for each in marked[:NAMED_POINTS]])
    return c


def verdict_dots(c: Chart, figures: ClassFigures, x: Array, y: Array) -> None:
    """Draw the validation spectra at `x` and `y`, marked as the stated rates and lists count them."""
    validation, suspects = figures.trained.validation, figures.trained.suspect_rows
    counted = np.ones(len(x), bool) if validation.unbiased is None else validation.unbiased
    accepted, rejected = counted & ~validation.rejected, counted & validation.rejected
    c.dots(x[~counted], y[~counted], MUTED, "Used for the choice", alpha=0.5)
    c.dots(x[accepted], y[accepted], REFERENCE, f"Good, accepted ({accepted.sum()})")
    c.dots(x[rejected], y[rejected], FAULT, f"Good, rejected ({rejected.sum()})", markersize=6)
    if not figures.calibrated:
        c.outlines(x[suspects], y[suspects], SUSPECT, f"Suspect ({len(suspects)})")


def _name_points(c: Chart, points: list[tuple[str, float, float]]) -> None:
    """Write each name beside its point, unless it would cover an earlier one."""
    taken: list[tuple[float, float, float]] = []
    for name, (_, x, y) in zip(shortened([name for name, *_ in points], 9), points, strict=True):
        across, up = (c.axes.transScale + c.axes.transLimits).transform((x, y))
        # The axes are about 24 times as wide as the font is large.
        length, rightwards = (text_width(name) + 1) / 24, across < 0.5
        start, end = (across, across + length) if rightwards else (across - length, across)
        if all(abs(up - height) > 0.09 or end < first or start > last for first, last, height in taken):
            taken.append((start, end, up))
            side, offset = ("left", 7) if rightwards else ("right", -7)
            c.axes.annotate(name, (x, y), (offset, 0), textcoords="offset points", ha=side, va="center")


def flagged_spectra(figures: ClassFigures, state: str) -> Iterator[Chart]:
    """The suspect and left-out spectra against the reference: in their `state`, and less its median."""
    flagged = figures.flagged[:MOST_FLAGGED]
    if not flagged:
        return
    own, median = figures.spectra[evenly(len(figures.spectra), LINES)], np.median(figures.spectra, axis=0)
    which = f" Only the {len(flagged)} farthest are drawn." * (len(figures.flagged) > len(flagged))
    for title, caption, y, zero in (
        ("Suspect and left-out spectra", f"{state}.{which}", "Signal", 0),
        ("How they differ", "The same spectra, less the median of the reference.", "Difference", median),
    ):
        with chart(title, caption, y=y) as c:
            c.curves(figures.axis, own - zero, REFERENCE.colour, "Reference", linewidth=0.6, alpha=0.45)
            for each, style in zip(flagged, OTHERS, strict=False):
                c.curves(figures.axis, each.spectrum - zero, style.colour, each.id, linewidth=0.9, zorder=3)
            if rest := [each.spectrum for each in flagged[len(OTHERS) :]]:
                label = f"{len(rest)} more"
                c.curves(figures.axis, np.array(rest) - zero, MUTED.colour, label, linewidth=0.5, zorder=1)
            c.along(figures.axis)
        yield c


def extreme(figures: ClassFigures) -> Chart:
    """The share of good spectra rejected against the share promised, for every alpha."""
    held = figures.held_out_p()
    alphas = np.linspace(0, 1, min(len(held), 50) + 1)
    tolerance = extremes_tolerance(len(held), alphas)
    caption = (
        "The share of good spectra rejected at every alpha, against the share promised. Held-out points "
        "inside the band mean that the p-values hold; above it, the model rejects more than it says."
    )
    with chart("Extreme plot", caption, "Expected, % (alpha)", "Observed, %") as c:
        low, high = (100 * (alphas + sign * tolerance).clip(0, 1) for sign in (-1, 1))
        c.axes.fill_between(100 * alphas, low, high, color=BAND, linewidth=0)
        c.line([0, 100], [0, 100], INK, linewidth=0.6)
        c.dots(100 * alphas, 100 * extremes(held, alphas), REFERENCE, "Held out")
        c.line(
            100 * alphas, 100 * extremes(figures.training_p(), alphas), MUTED.colour, "Training", dashed=True
        )
        c.key("95% band", BAND, "■")
    return c


def foreign_classes(figures: ClassFigures) -> Iterator[Chart]:
    """The foreign classes' distances, and where their rejected spectra deviate."""
    if drawn_foreign(figures):
        yield _distances(figures)
        yield from _contributions(figures)


def _distances(figures: ClassFigures) -> Chart:
    foreign = [f for f in figures.foreign if len(f.ratios)]
    styles = [REFERENCE, *(style for _, style in zip(foreign, cycle(OTHERS), strict=False))]
    series = [figures.held_out_ratios, *(f.ratios for f in foreign)]
    caption = "Spectra to the left of the line are accepted. "
    caption += f"The first row is from {figures.trained.validation.source}."
    height = 0.8 + 0.33 * len(series)
    with chart("Distance of each class", caption, RATIO, wide=True, height=height) as c:
        for row, (ratios, style) in enumerate(zip(series, styles, strict=True)):
            c.dots(ratios, row + np.random.default_rng(0).uniform(-0.27, 0.27, len(ratios)), style, most=200)
        c.level(1, upright=True)
        c.rows([figures.trained.name, *(f.name for f in foreign)])
        c.logarithmic(x=True)
    return c


def _contributions(figures: ClassFigures) -> Iterator[Chart]:
    x = positions(figures.axis)
    explained = [(f, f.contributions, s) for f, s in drawn_foreign(figures) if f.contributions is not None]
    for number, (foreign, signed, style) in enumerate(explained, 1):
        alone = number == len(explained) and number % 2 == 1
        caption = "Above zero: higher than expected. Shaded: named in the table."
        title = f"Why {foreign.name} is rejected"
        if foreign.misses.value > UNDETECTED:
            title += ", when it is"
            caption += " Most of this class is accepted, so these spectra may not be typical of it."
        with chart(title, caption, y="Contribution, %", wide=alone, height=2.4) as c:
            for region in foreign.regions:
                half = (x[-1] - x[0]) / len(x) / 2
                c.axes.axvspan(x[region.first] - half, x[region.last] + half, color=BAND, linewidth=0)
            c.axes.axhline(0, color=MUTED.colour, linewidth=0.6)
            c.curves(figures.axis, 100 * signed / abs(signed).sum(), style.colour)
            c.along(figures.axis)
        yield c


def pareto(selection: Selection) -> Chart:
    """The settings that compliant selection tried, and their Pareto front."""

    def percent(candidates: list[Candidate]) -> tuple[Array, Array]:
        specificity, sensitivity = 100 * np.array([[c.specificity, c.sensitivity] for c in candidates]).T
        return specificity, sensitivity

    caption = "Each point is one setting, on the spectra used for the choice; top right is best."
    with chart("Pareto front", caption, "Specificity, %", "Sensitivity, %") as c:
        c.dots(*percent(selection.candidates), MUTED, "Tried")
        c.line(*percent(selection.front), REFERENCE.colour, linewidth=0.8)
        c.dots(*percent(selection.front), Style(REFERENCE.colour, "s", "■"), "Front", markersize=6, alpha=1)
        c.dots(*percent([selection.best]), Style(FAULT.colour, "*", "★"), "Chosen", markersize=14, alpha=1)
    return c
