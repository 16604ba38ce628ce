"""The charts that depend on the method."""

from collections.abc import Iterator

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_hex
from matplotlib.ticker import MaxNLocator

from spectrawatch.base.arrays import Array
from spectrawatch_trainer.methods.diagnostics import Acceptance, MapFigures, Projection
from spectrawatch_trainer.report.class_figures import ClassFigures
from spectrawatch_trainer.report.class_plots import drawn_foreign, verdict_dots
from spectrawatch_trainer.report.drawing import BAND, FAULT, INK, MUTED, REFERENCE, Chart, Style, chart
from spectrawatch_trainer.report.method_figures import AcceptancePlane, excess, first_scores, projection_of

MOST_NUMBERED_CELLS = 64
SHADES = colormaps["Blues"]


def choice(figures: ClassFigures) -> Iterator[Chart]:
    """The figure that a rigorous choice of components rested on, if there was such a choice."""
    estimator = figures.estimator
    if (made := figures.diagnostics.choice) is None:
        return
    curve, press = made.values, made.figure == "press"
    if press:
        y, values = "PRESS, % of the first", 100 * curve / curve[0]
        caption = "The error with which each point of a held-out spectrum is predicted from the others."
    else:
        y, values = "Sensitivity, %", 100 * curve
        caption = "The share of held-out spectra that the published limit accepts; a fall shows overfitting."
    numbers, chosen = np.arange(1, len(values) + 1), estimator.chosen_["components"]
    with chart("Choosing the components", caption, "Components", y, height=2.8) as c:
        c.line(numbers, values, REFERENCE.colour, marker="o", markersize=5)
        if not press:
            c.level(100 * (1 - estimator.alpha), "Promised", dashed=True)
        star = Style(FAULT.colour, "*", "★")
        c.dots(numbers[numbers == chosen], values[numbers == chosen], star, "Chosen", markersize=14, alpha=1)
        c.axes.xaxis.set_major_locator(MaxNLocator(10, integer=True))
    yield c


def inside(figures: ClassFigures) -> Iterator[Chart]:
    """The charts of what the method's diagnostics hold, then scores and loadings."""
    parts, projection = figures.diagnostics, projection_of(figures)
    if parts.acceptance:
        yield _acceptance(figures, parts.acceptance)
    if parts.map:
        yield from _map(parts.map)
    yield _scores(figures, projection)
    yield _loadings(figures, projection, wide=parts.acceptance is not None)


def _acceptance(figures: ClassFigures, acceptance: Acceptance) -> Chart:
    view = AcceptancePlane(figures, acceptance)
    x, y = (f"ln(1 + {name} / {name}₀)" for name in view.names)
    caption = (
        "Across, the distance within the model's components; upwards, the residual that they leave. "
        "Spectra beyond the line are rejected. Each good spectrum was judged by a limit set without it"
    )
    caption += ", and by the range of the scores" if acceptance.score_box else ""
    caption += ", so a few may be marked otherwise than the line suggests."
    if figures.estimator.kinds_:
        caption += " Each kind of the product has its own line."
    with chart("Acceptance plot", caption, x, y) as c:
        for foreign, style in drawn_foreign(figures):
            c.dots(*view.place(foreign.spectra), style, foreign.name, most=150)
        verdict_dots(c, figures, *view.validation)
        right, top = (max(2.5, 1.05 * end) for end in c.axes.dataLim.max)
        # Denser near the origin, where the limit lies when foreign spectra stretch the axes.
        across, up = np.meshgrid(*(end * np.linspace(0.02, 1, 120) ** 2 for end in (right, top)))
        ratios = np.log(view.ratios(across, up))
        limits = np.log(figures.trained.validation.limits / figures.estimator.limit_.accept)
        # Each kind of the product has its own factor on the distance, and so its own line.
        for level in -np.log(figures.estimator.kind_factors_):
            if limits.min() < limits.max() < np.inf:
                ends = [level + limits.min(), level + limits.max()]
                c.axes.contourf(across, up, ratios, ends, colors=BAND, zorder=0)
                c.key("Limits that judged the good spectra", BAND, "■")
            if ratios.min() < level < ratios.max():
                c.axes.contour(across, up, ratios, [level], colors=INK, linewidths=0.9)
                c.key("Limit", INK, "──")
        c.axes.set(xlim=(0, right), ylim=(0, top))
    return c


def _scores(figures: ClassFigures, projection: Projection) -> Chart:
    caption = (
        "The model's first two components. Classes that overlap here may still differ in the residual."
        if projection is figures.diagnostics.projection
        else "An overview: the first two principal components of the reference. The model uses more."
    )
    with chart("Scores", caption, f"{projection.kind} 1", f"{projection.kind} 2") as c:
        for foreign, style in drawn_foreign(figures):
            c.dots(
                *first_scores(projection, figures.estimator.chain_(foreign.spectra)),
                style,
                foreign.name,
                most=150,
            )
        c.dots(*first_scores(projection, figures.prepared), REFERENCE, "Reference")
    return c


def _loadings(figures: ClassFigures, projection: Projection, wide: bool) -> Chart:
    caption = "Where along the axis the reference spectra vary, after preprocessing."
    with chart("Loadings", caption, y="Loading", wide=wide) as c:
        for a, (loading, colour) in enumerate(
            zip(projection.loadings.T, (REFERENCE.colour, FAULT.colour, MUTED.colour), strict=False)
        ):
            c.curves(
                figures.prepared_axis,
                loading,
                colour,
                f"{projection.kind} {a + 1}",
                linewidth=0.9,
                zorder=9 - a,
            )
        c.along(figures.prepared_axis)
    return c


def members(figures: ClassFigures) -> dict[str, Array]:
    """For each foreign class, how far it lies beyond good product on each distance that the model joins."""
    foreign = figures.foreign if figures.diagnostics.members else []
    return {f.name: excess(figures, f.spectra) for f in foreign if len(f.spectra)}


def _map(som: MapFigures) -> Iterator[Chart]:
    caption = "The mean distance to the nearest unit in each epoch. After an early rise, it should level off."
    with chart("Training curve", caption, "Epoch", "Mean distance", wide=True, height=2.4) as c:
        c.line(np.arange(1, len(som.training_curve) + 1), som.training_curve, REFERENCE.colour)
    yield c
    for title, caption, values in (
        ("Hits", "How many reference spectra lie nearest each unit.", som.hits),
        (
            "U-matrix",
            "Each unit's distance to its neighbours, in % of the largest. A dark ridge parts clusters.",
            100 * som.u_matrix / som.u_matrix.max(),
        ),
    ):
        with chart(title, caption, "Column of the map", "Row of the map") as c:
            _cells(c, values)
            for axis in (c.axes.xaxis, c.axes.yaxis):
                axis.set_major_locator(MaxNLocator(8, integer=True))
        yield c


def _cells(c: Chart, values: Array) -> None:
    """Draw a table of shades, darker for more, with a scale. A small one also gets its numbers."""
    top = values.max()
    rows, columns = (np.arange(count + 1) + 0.5 for count in values.shape)
    c.axes.pcolormesh(columns, rows, values, cmap=SHADES, vmin=0, vmax=top, edgecolors="white", linewidth=1)
    c.axes.spines[:].set_visible(False)
    c.axes.tick_params(length=0)
    for value in np.unique(np.linspace(0, top, 5).round()):
        c.key(f"{value:.0f}", to_hex(SHADES(value / top)), "██")
    for (row, column), value in np.ndenumerate(values) if values.size <= MOST_NUMBERED_CELLS else ():
        colour = "white" if value > 0.55 * top else INK
        c.axes.text(column + 1, row + 1, f"{value:.0f}", color=colour, ha="center", va="center")
