"""A record's control chart and worst spectra, as SVG."""

import math
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np

from spectrawatch.base.arrays import Array
from spectrawatch.lots.markup import tag
from spectrawatch.lots.record import Record, Tunnel
from spectrawatch.lots.rows import DATA, QUALITY, Reference
from spectrawatch.model.verdict import ACCEPT, REJECT

WIDTH, TOP, BOTTOM = 700, 8, 22
DAY = 86_400
TIME_STEPS = (1, 2, 5, 15, 30, 60, 120, 300, 900, 1800, 3600, 7200, 10_800, 21_600, 43_200, DAY)
MOST_TICKS, MOST_ON_PHONE = 7, 3
MOST_POINTS = 1400

Ticks = Iterable[tuple[float, str]]


class _Plot:
    """A frame with ticks, in which `x` and `y` give the place of a value.

    The drawing stretches to the page's width. The labels lie outside it, and so keep their size.
    """

    def __init__(self, height: int, across: tuple[float, float], up: tuple[float, float], label: str) -> None:
        self._drawing = tag("svg", viewBox=f"0 0 {WIDTH} {height}", preserveAspectRatio="none")
        self.svg = tag("svg", self._drawing, height=height, role="img", aria_label=label)
        self.bottom = float(height - BOTTOM)
        self.x, self.y = _scale(across, 0, WIDTH), _scale(up, self.bottom, TOP)

    def add(self, name: str, **attributes: object) -> None:
        self._drawing.append(tag(name, **attributes))

    def ticks(self, across: Ticks, up: Ticks) -> None:
        across = list(across)
        for number, (value, text) in enumerate(across):
            self.add("path", d=f"M{self.x(value):.1f} {self.bottom}v4", class_="frame")
            kind = "x minor" if number % math.ceil(len(across) / MOST_ON_PHONE) else "x"
            self.svg.append(
                tag("text", text, x=f"{self.x(value) / WIDTH:.2%}", y=self.bottom + 16, class_=kind)
            )
        for value, text in up:
            self.add("path", d=f"M0 {self.y(value):.1f}H{WIDTH}", class_="grid")
            self.svg.append(tag("text", text, x=-6, y=self.y(value) + 4, class_="y"))
        self.add("path", d=f"M0 {TOP}V{self.bottom}H{WIDTH}", class_="frame")

    def shade(self, first: float, last: float, kind: str) -> None:
        left, right = np.clip([self.x(first), self.x(last)], 0, WIDTH)
        self.add("rect", x=left, y=TOP, width=max(right - left, 1.5), height=self.bottom - TOP, class_=kind)

    def points(self, xs: Array, ys: Array) -> str:
        return " ".join(f"{x:.1f},{y:.1f}" for x, y in zip(self.x(xs), self.y(ys), strict=True))


def control_chart(record: Record) -> Element:
    """Each reading's ratio on a log scale. A point that joins several is a bar over their range."""
    points, gaps = record.chart, record.tally.gaps
    valid = points[np.isfinite(points["high"])]
    low, high = (np.log10(np.clip(valid[end], 0.01, None)) for end in ("low", "high"))
    first = min([points["first"].min(), *(gap.first for gap in gaps)])
    last = max([points["last"].max(), *(gap.last for gap in gaps)])
    margin, up = 0.01 * (last - first) or 1, (low.min(initial=-0.3) - 0.15, high.max(initial=0.3) + 0.1)
    plot = _Plot(158, (first - margin, last + margin), up, "Control chart")
    for gap in gaps:
        plot.shade(gap.first, gap.last, "gap")
    for flag, kind in ((DATA, "gap"), (QUALITY, "alarm")):
        edges = np.flatnonzero(np.diff(points["flags"] & flag > 0, prepend=False, append=False))
        for start, end in edges.reshape(-1, 2):
            plot.shade(points["first"][start], points["last"][end - 1], kind)
    across = _time_ticks(first, last) if record.dated else _round_ticks(first, last, smallest=1)
    plot.ticks(across, _log_ticks(*up))
    plot.add("path", d=f"M0 {plot.y(0):.1f}H{WIDTH}", class_="limit")
    xs = plot.x((valid["first"] + valid["last"]) / 2)
    parts = {"accept": (low <= 0, low, np.minimum(high, 0)), "reject": (high > 0, np.maximum(low, 0), high)}
    for kind, (chosen, bottom, top) in parts.items():
        bars = zip(xs[chosen], plot.y(bottom[chosen]), plot.y(top[chosen]), strict=True)
        width = 3.2 if len(points) <= 300 else 1.8
        plot.add(
            "path",
            d="".join(f"M{x:.1f} {a:.1f}V{b:.1f}" for x, a, b in bars),
            class_=kind,
            stroke_width=width,
        )
    invalid = plot.x(points["first"][points["invalid"] > 0])
    plot.add("path", d="".join(f"M{x:.1f} {plot.bottom}v-8" for x in invalid), class_="invalid")
    return plot.svg


def tunnel_chart(tunnel: Tunnel) -> Element:
    """Each reading's progress against its age, over the band of good batches."""
    good, rows = tunnel
    ages, progress = np.array([(row.elapsed, row.progress) for row in rows], float).T
    # A wild spectrum must not flatten the tunnel.
    progress = np.clip(progress, min(good.low) - 1, max(good.high) + 1)
    up = min(*good.low, progress.min()) - 0.05, max(*good.high, progress.max()) + 0.05
    across = 0.0, 1.01 * max(good.ages[-1], ages.max())
    plot = _Plot(190, across, up, "Trajectory")
    outline = np.array([*good.ages, *good.ages[::-1]]), np.array([*good.low, *good.high[::-1]])
    plot.add("polygon", points=plot.points(*outline), class_="band")
    plot.ticks(_round_ticks(*across), _round_ticks(*up, most=5))
    for kind in (ACCEPT, REJECT):
        own = np.array([row.verdict == kind for row in rows])
        dots = zip(plot.x(ages[own]), plot.y(progress[own]), strict=True)
        plot.add("path", d="".join(f"M{x:.1f} {y:.1f}h0" for x, y in dots), class_=kind, stroke_width=3.2)
    return plot.svg


def spectra_charts(record: Record, reference: Reference) -> list[Element]:
    """The worst spectra over the reference band, and then their differences from its middle."""
    band = reference.bands.get(record.worst[0][0].product or "") or next(iter(reference.bands.values()))
    curves = np.array([band.low, band.high, *(spectrum for _, spectrum in record.worst)], float)
    differences = curves - curves[:2].mean(axis=0)
    # Of a long spectrum, each few points are drawn as the one that differs most.
    groups = np.array_split(np.arange(curves.shape[1]), min(curves.shape[1], MOST_POINTS))
    size = np.abs(differences).max(axis=0)
    drawn = [group[size[group].argmax()] for group in groups]
    axis = reference.axis
    xs = np.array(axis.values or range(len(axis)), float)[drawn]
    named = [(place, axis.names[place][:14]) for place in range(0, len(axis.names), len(axis.names) // 8 + 1)]
    charts = []
    for label, values in (("Worst spectra", curves), ("Differences from the reference", differences)):
        values = values[:, drawn]
        margin = 0.05 * np.ptp(values) or 1
        up = values.min() - margin, values.max() + margin
        plot = _Plot(108, (xs[0], xs[-1]), up, label)
        plot.ticks(named or _round_ticks(xs.min(), xs.max()), _round_ticks(*up, most=5))
        plot.add(
            "polygon",
            points=plot.points(np.r_[xs, xs[::-1]], np.r_[values[0], values[1, ::-1]]),
            class_="band",
        )
        for rank, curve in reversed(list(enumerate(values[2:]))):
            plot.add("polyline", points=plot.points(xs, curve), class_=f"rank{rank}")
        charts.append(plot.svg)
    return charts


def _scale(span: tuple[float, float], start: float, end: float) -> Callable[[Any], Any]:
    return lambda value: start + (value - span[0]) * (end - start) / (float(span[1] - span[0]) or 1)


def _round_step(span: float, most: int) -> float:
    unit = 10.0 ** math.floor(math.log10(span / most or 1))
    return next(unit * factor for factor in (1, 2, 5, 10) if span <= most * unit * factor)


def _multiples(first: float, last: float, step: float) -> list[float]:
    return [k * step for k in range(math.ceil(first / step), math.floor(last / step) + 1)]


def _round_ticks(first: float, last: float, most: int = MOST_TICKS, smallest: float = 0) -> Ticks:
    return [
        (value, f"{value:.7g}")
        for value in _multiples(first, last, max(_round_step(last - first, most), smallest))
    ]


def _time_ticks(first: float, last: float) -> Ticks:
    span = last - first
    step = next((s for s in TIME_STEPS if span <= MOST_TICKS * s), 0) or DAY * _round_step(
        span / DAY, MOST_TICKS
    )
    form = (
        "%Y-%m-%d" if step >= DAY else "%b %d %H:%M" if span > DAY else "%H:%M" if step >= 60 else "%H:%M:%S"
    )
    return [(time, f"{datetime.fromtimestamp(time, UTC):{form}}") for time in _multiples(first, last, step)]


def _log_ticks(low: float, high: float) -> Ticks:
    factors = (1, 2, 5) if high - low < 3 else (1,)
    powers = _multiples(math.floor(low), high, math.ceil((high - low) / MOST_TICKS))
    ratios = [factor * 10.0**power for power in powers for factor in factors]
    return [(math.log10(ratio), f"{ratio:g}") for ratio in ratios if low <= math.log10(ratio) <= high]
