"""The report of `compare`."""

import numpy as np

from spectrawatch_trainer.comparison import tables
from spectrawatch_trainer.comparison.ranking import advice, standings
from spectrawatch_trainer.comparison.running import ComparedMethods
from spectrawatch_trainer.comparison.trials import Key
from spectrawatch_trainer.report.drawing import INK, MUTED, OTHERS, REFERENCE, Chart, chart
from spectrawatch_trainer.report.page import render

CHARTS = {
    "sensitivity": ("Sensitivity", "The share of good spectra accepted. The dashed line is the promise."),
    "specificity": ("Specificity", "The share of foreign spectra rejected, all classes together."),
    "efficiency": ("Efficiency", "The geometric mean of sensitivity and specificity."),
    "auc": ("AUC", "How well the distances rank foreign spectra above good ones, whatever the limit."),
}
STYLES = {"one-class": REFERENCE, "discriminant": OTHERS[0]}


def comparison_page(comparison: ComparedMethods) -> str:
    """The whole page, as HTML."""
    return render(
        "comparison.html",
        comparison.data,
        comparison=comparison,
        introduction=tables.introduction(comparison),
        advice=advice(comparison),
        standings=standings(comparison),
        tables=tables.tables(comparison),
        remarks=list(tables.remarks(comparison)),
        charts=[_chart(comparison, f) for f in CHARTS if any(r.spread(f) for r in comparison.results)],
    )


def _chart(comparison: ComparedMethods, figure: str) -> Chart:
    key, (title, caption) = Key(figure), CHARTS[figure]
    results = [result for result in comparison.results if result.spread(figure)]
    values = [np.array([split[key] for split in result.splits if key in split]) for result in results]
    with chart(title, caption, f"{title}, held out", height=0.9 + 0.2 * len(results)) as c:
        for kind, style in STYLES.items():
            if rows := [row for row, result in enumerate(results) if result.kind == kind]:
                x = np.concatenate([values[row] for row in rows])
                y = np.repeat(rows, [len(values[row]) for row in rows])
                c.dots(x, y, style, f"A split, {kind}", alpha=0.4, markersize=5.5)
        c.axes.plot([v.mean() for v in values], range(len(values)), "|", color=INK, markersize=11, mew=1.3)
        c.key("Mean", INK, "┃")
        if figure == "sensitivity":
            c.level(1 - comparison.alpha, dashed=True, upright=True)
        c.rows([result.method for result in results])
        for row in np.flatnonzero(np.diff([result.kind == "one-class" for result in results])):
            c.axes.axhline(row + 0.5, color=MUTED.colour, linewidth=0.6)
        c.axes.grid(axis="y", color="#eceff3")
        c.axes.set_xlim(min(0.9, *(v.min() for v in values)) - 0.02, 1.01)
    return c
