"""From matplotlib to a chart that sits in a page: one style, a bounded size, and users' text kept as text."""

import io
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import matplotlib.style
import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.axis import Axis as PlotAxis
from matplotlib.figure import Figure
from matplotlib.ticker import AutoLocator, FuncFormatter, LogLocator, MaxNLocator, NullLocator

from spectrawatch.axis import Axis
from spectrawatch.base.arrays import Array
from spectrawatch_trainer.data.sampling import evenly
from spectrawatch_trainer.data.text import printable
from spectrawatch_trainer.report.labels import shortened, text_width


class Style(NamedTuple):
    """A series' colour and marker, and the marker as text. Shapes differ too, for black-and-white print."""

    colour: str
    marker: str
    glyph: str


REFERENCE = Style("#1f5fa8", "o", "●")
FAULT = Style("#c0262d", "X", "✖")
MUTED = Style("#8a94a0", "o", "●")
SUSPECT, LEFT_OUT = Style("#6b2fb3", "o", "◯"), Style("#1c2733", "s", "□")
OTHERS = (
    Style("#d97b00", "^", "▲"),
    Style("#00896b", "s", "■"),
    Style("#a64d9b", "D", "◆"),
    Style("#7a5c2e", "v", "▼"),
    Style("#9aa61c", "P", "✚"),
    Style("#4cc0e0", "*", "★"),
)
INK, BAND = "#1c2733", "#dbe6f3"
MOST_DOTS, MOST_VERTICES, MOST_NAMED_POINTS = 600, 600, 14
# In points. A narrow chart fills a phone's width, where its text comes to 11 pixels or more.
NARROW, WIDE, FONT = 295, 620, 10
# The longest name beside an axis, in multiples of the font's size.
LONGEST_NAME = 10
STYLE = {
    "svg.fonttype": "none",
    "text.parse_math": False,
    "font.size": FONT,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": MUTED.colour,
    "axes.formatter.limits": (-3, 5),
    "axes.formatter.useoffset": False,
    "lines.linewidth": 1.1,
    "lines.markeredgewidth": 0,
    "path.simplify_threshold": 0.3,
    **dict.fromkeys(["text.color", "axes.labelcolor", "xtick.labelcolor", "ytick.labelcolor"], INK),
    **dict.fromkeys(["xtick.color", "ytick.color"], MUTED.colour),
}


class Chart:
    """Draw on `axes` inside `chart(...)`.

    The page sets the axes' titles `x` and `y` and the `legend` as text, where long names can wrap.
    A `wide` chart has a `wide_svg` for paper and large screens, beside the narrow `svg`.
    """

    def __init__(self, title: str, caption: str, wide: bool, axes: Axes) -> None:
        self.title, self.caption, self.wide, self.axes = title, caption, wide, axes
        self.legend: list[tuple[str, str, str]] = []
        self.x = self.y = ""
        self.svg = self.wide_svg = Markup()

    def key(self, label: str, colour: str, glyph: str) -> None:
        """Add an entry to the legend, unless `label` is empty or the entry is there."""
        if label and (label, colour, glyph) not in self.legend:
            self.legend.append((label, colour, glyph))

    def dots(
        self, x: Array, y: Array, style: Style, label: str = "", most: int = MOST_DOTS, **how: Any
    ) -> None:
        """Draw points: of more than `most`, an even sample and the highest."""
        if len(x):
            shown = np.union1d(evenly(len(x), most), np.argsort(y)[-1 - most // 20 :]).astype(int)
            how = {"markersize": 4.5 if len(shown) < 150 else 3.5, "alpha": 0.8} | how
            self.axes.plot(x[shown], y[shown], style.marker, color=style.colour, **how)
            self.key(label, style.colour, style.glyph)

    def outlines(self, x: Array, y: Array, style: Style, label: str) -> None:
        """Draw hollow markers, which leave the points beneath them in view."""
        size = 9 if len(x) <= 10 else 6
        self.dots(x, y, style, label, markersize=size, markerfacecolor="none", markeredgewidth=0.9, alpha=1)

    def line(self, x: Any, y: Any, colour: str, label: str = "", dashed: bool = False, **how: Any) -> None:
        """Draw a line through the points."""
        self.axes.plot(x, y, color=colour, linestyle="--" if dashed else "-", **how)
        self.key(label, colour, "- - -" if dashed else "━━")

    def level(self, value: float, label: str = "", dashed: bool = False, upright: bool = False) -> None:
        """Draw a horizontal line across the chart, or an `upright` one."""
        draw = self.axes.axvline if upright else self.axes.axhline
        draw(value, color=INK, linewidth=0.9, linestyle="--" if dashed else "-")
        self.key(label, INK, "- - -" if dashed else "──")

    def curves(self, axis: Axis, rows: Array, colour: str, label: str = "", **how: Any) -> None:
        """Draw rows [n, points] along the axis. Of many points, each stretch keeps its lowest and highest."""
        x, rows = positions(axis), np.atleast_2d(rows)
        step = -(-2 * len(x) // MOST_VERTICES) if len(x) > MOST_VERTICES else 1
        starts = np.arange(0, len(x), step)
        stretches = np.minimum(starts[:, None] + np.arange(step), len(x) - 1)
        for row in rows:
            kept = np.union1d(starts + row[stretches].argmin(axis=1), starts + row[stretches].argmax(axis=1))
            self.axes.plot(x[kept], row[kept], color=colour, **how)
        self.key(label, colour, "━━")

    def along(self, axis: Axis) -> None:
        """Make the horizontal axis that of the spectra, running the way that the instrument gave it."""
        x = positions(axis)
        self.axes.set_xlim(x[0], x[-1])
        titles = {"nm": "Wavelength, nm", "um": "Wavelength, µm", "cm-1": "Wavenumber, cm⁻¹"}
        self.axes.set_xlabel(
            "Variable" if axis.names else titles.get(axis.unit, axis.unit or "Spectral axis")
        )
        if axis.names:
            named = evenly(len(x), MOST_NAMED_POINTS)
            names = shortened([axis.names[i] for i in named], LONGEST_NAME)
            self.axes.set_xticks(x[named], names, rotation=90)

    def rows(self, names: Sequence[str]) -> None:
        """Make the vertical axis a list of names, from the top down, at 0, 1, 2 and so on."""
        short = shortened(names, LONGEST_NAME)
        for cut, name in zip(short, names, strict=True):
            if cut != printable(name):
                self.key(name, INK, f"{cut} =")
        self.axes.set_yticks(range(len(names)), short)
        self.axes.set_ylim(len(names) - 0.4, -0.6)
        self.axes.tick_params(axis="y", length=0)

    def logarithmic(self, x: bool = False, y: bool = False) -> None:
        """Make axes logarithmic. Call it after drawing: the ticks depend on the range."""
        if x:
            self.axes.set_xscale("log")
            _plain_log_ticks(self.axes.xaxis, *self.axes.get_xlim())
        if y:
            self.axes.set_yscale("log")
            _plain_log_ticks(self.axes.yaxis, *self.axes.get_ylim())


@contextmanager
def chart(
    title: str, caption: str, x: str = "", y: str = "", wide: bool = False, height: float = 3
) -> Iterator[Chart]:
    """A chart to draw on, whose SVG is made on leaving. `height` is in inches, with the axes' titles."""
    with matplotlib.style.context(["default", STYLE]), warnings.catch_warnings():
        # The browser draws the text, in whichever of its fonts has the script.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure()
        made = Chart(title, caption, wide, figure.add_axes((0, 0, 1, 1), xlabel=x, ylabel=y))
        made.axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
        yield made
        made.x, made.y = made.axes.get_xlabel(), made.axes.get_ylabel()
        made.axes.set(xlabel="", ylabel="")
        automatic = isinstance(made.axes.xaxis.get_major_locator(), AutoLocator)
        drawn = []
        for width in (NARROW, WIDE) if wide else (NARROW,):
            if automatic:
                made.axes.xaxis.set_major_locator(MaxNLocator(width // 58, steps=[1, 2, 5, 10]))
            _fit(figure, made.axes, width, 72 * (height - 0.7))
            drawn.append(_svg(figure))
        made.svg, made.wide_svg = drawn[0], drawn[-1]
        del made.axes


def _fit(figure: Figure, axes: Axes, width: float, height: float) -> None:
    """Size the figure in points, with margins for its tick labels. `height` is that of the axes.

    The labels' lengths are estimated: matplotlib's own layout would double the time.
    """
    across, up = (FONT * _longest_label(axis) for axis in (axes.xaxis, axes.yaxis))
    upright = any(label.get_rotation() for label in axes.get_xticklabels())
    side = FONT if upright else across / 2 + 1
    left, top = max(up + 9, side), FONT * (1.8 if axes.yaxis.get_major_formatter().get_offset() else 0.8)
    bottom = (
        across if upright else FONT * (2.4 if axes.xaxis.get_major_formatter().get_offset() else 1.2)
    ) + 9
    total = bottom + height + top
    figure.set_size_inches(width / 72, total / 72)
    axes.set_position((left / width, bottom / total, 1 - (left + side) / width, height / total))


def _longest_label(axis: PlotAxis) -> float:
    labels = axis.get_major_formatter().format_ticks(list(axis.get_majorticklocs()))
    return max(map(text_width, labels), default=0)


def positions(axis: Axis) -> Array:
    """Where each point of the axis is drawn."""
    return np.arange(len(axis)) if axis.names else np.array(axis.values)


def _plain_log_ticks(axis: PlotAxis, low: float, high: float) -> None:
    decades = np.log10(high / low)
    if decades < 0.7:
        axis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    else:
        axis.set_major_locator(LogLocator(subs=(1, 2, 5) if decades < 2 else (1,), numticks=6))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))


def _svg(figure: Figure) -> Markup:
    out = io.StringIO()
    figure.savefig(out, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    svg = out.getvalue()
    # matplotlib escapes `<` in text, so these patterns meet only its own tags.
    svg = re.sub(r'<g id="[^"]*"', "<g", svg[svg.index("<svg") :])
    svg = re.sub(r"<(?:path|use) [^>]*", lambda tag: re.sub(r"(\.\d\d)\d+", r"\1", tag[0]), svg)
    return Markup(re.sub(r"\s*\n\s*", " ", svg))
