"""A comparison in words and tables, for the terminal, a spreadsheet and the report."""

from collections.abc import Iterator, Sequence
from statistics import fmean, stdev
from typing import NamedTuple

from spectrawatch_trainer.comparison.running import ComparedMethods, Result, Spread
from spectrawatch_trainer.comparison.trials import Key
from spectrawatch_trainer.data.splits import HELD_SHARE
from spectrawatch_trainer.methods import DEFAULT_METHOD
from spectrawatch_trainer.training.conclusion import UNDETECTED

POOLED = ("sensitivity", "specificity", "efficiency", "auc", "accuracy")
HEADINGS = {
    "training_sensitivity": "Sens., training",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "efficiency": "Efficiency",
    "auc": "AUC",
    "microseconds": "µs a spectrum",
}
# A method keeps its promise if it rejects at most this many times alpha: a few splits cannot tell closer.
PROMISE_MARGIN = 2
MOST_CLASS_COLUMNS = 6


class Table(NamedTuple):
    """A table whose cells are formatted already."""

    title: str
    header: list[str]
    rows: list[list[str]]


def introduction(comparison: ComparedMethods) -> str:
    """How the figures were measured, and what they mean."""
    splits = "1 split" if comparison.repeats == 1 else f"the same {comparison.repeats} splits"
    return (
        f"Reference {comparison.reference or 'spectra'}, alpha {comparison.alpha:g}, on {splits}: about "
        f"{HELD_SHARE:.0%} of each class held out, groups kept whole. "
        "Figures are mean (sd) on held-out spectra. Sensitivity is the share of good spectra accepted, "
        "specificity that of foreign ones rejected, and efficiency their geometric mean."
    )


def conclusion(comparison: ComparedMethods) -> tuple[str, str]:
    """A headline, and what it rests on."""
    fitted = [r for r in comparison.results if r.kind == "one-class" and r.splits and not r.refusals]
    if not fitted:
        return "No one-class method has a result on every split.", "So none can be recommended from this run."
    most = PROMISE_MARGIN * comparison.alpha
    keeping = [r for r in fitted if 1 - _mean(r, "sensitivity") <= most + 1e-9]
    if not keeping:
        best = max(fitted, key=lambda r: _mean(r, "sensitivity"))
        return (
            f"No method keeps false rejects within {100 * most:g}% on these splits.",
            f"The nearest is {best.method}, at {1 - _mean(best, 'sensitivity'):.1%}. Held-out spectra differ "
            "from the training ones more than those differ among themselves: add spectra of more batches.",
        )
    if not comparison.foreign_classes:
        return (
            "Without foreign spectra the methods cannot be ranked.",
            f"False rejects stay within {100 * most:g}% with {', '.join(r.method for r in keeping)}.",
        )
    best = max(keeping, key=lambda r: _mean(r, "efficiency"))
    if (missed := 1 - _mean(best, "specificity")) > UNDETECTED:
        return (
            "No method both keeps its promise and detects most foreign spectra.",
            f"With false rejects within {100 * most:g}%, the most efficient is {best.method}, and it "
            f"misses {missed:.1%}. Try other preprocessing, or train with --approach compliant.",
        )
    close = [r.method for r in keeping if r is not best and not _behind(r, best)]
    advice = f" Not shown to be worse: {', '.join(close)}." if close else ""
    if DEFAULT_METHOD in close:
        advice += f" So this is no reason to leave the default, {DEFAULT_METHOD}."
    return (
        f"No clear winner; first by efficiency: {best.method}"
        if close
        else f"Best one-class method on this data: {best.method}",
        f"Of the methods with false rejects within {100 * most:g}%, none is more efficient: it rejects "
        f"{1 - _mean(best, 'sensitivity'):.1%} of good spectra and misses "
        f"{1 - _mean(best, 'specificity'):.1%} of foreign ones."
        + advice
        + " The ranking holds for these foreign classes; other faults may rank the methods otherwise.",
    )


def _behind(result: Result, best: Result) -> bool:
    """Whether the lead in efficiency is larger than its own variation from split to split."""
    key = Key("efficiency")
    leads = [a[key] - b[key] for a, b in zip(best.splits, result.splits, strict=True) if key in a]
    return len(leads) > 1 and fmean(leads) > stdev(leads)


def tables(comparison: ComparedMethods) -> list[Table]:
    """Those that have something to show."""
    results, foreign = comparison.results, comparison.foreign_classes
    found = [_table("Overall", results, {h: Key(figure) for figure, h in HEADINGS.items()})]
    for title, figure in (
        ("Specificity for each foreign class", "specificity"),
        ("A class that the method never saw: the share accepted as reference", "unseen_accepted"),
    ):
        for start in range(0, len(foreign), MOST_CLASS_COLUMNS):
            names = foreign[start : start + MOST_CLASS_COLUMNS]
            found.append(_table(title, results, {name: Key(figure, name) for name in names}))
    columns = {"Training": Key("training_accuracy"), "Held out": Key("accuracy")}
    found.append(_table("Discriminants: the share given the right label", results, columns))
    return [table for table in found if table.rows]


def remarks(comparison: ComparedMethods) -> Iterator[str]:
    """What a reader must know to judge the tables."""
    yield from comparison.notes
    yield from (f"{result.method}: {result.note}" for result in comparison.results if result.note)
    if any(result.kind == "discriminant" for result in comparison.results):
        yield "The discriminants were trained on the foreign classes too, and cannot say 'none of these'."
        if len(comparison.foreign_classes) == 1:
            yield "With one foreign class, none can be withheld to see how they label an unknown class."


def _table(title: str, results: Sequence[Result], columns: dict[str, Key]) -> Table:
    columns = {name: key for name, key in columns.items() if any(r.spread(*key) for r in results)}
    rows = [
        [result.method, *(_cell(result.spread(*key), key) for key in columns.values())]
        for result in results
        if any(result.spread(*key) for key in columns.values())
    ]
    return Table(title, ["Method", *columns], rows)


def _cell(spread: Spread | None, key: Key) -> str:
    if spread is None:
        return "-"
    if key.figure == "microseconds":
        return f"{spread.mean:.1f}"
    return f"{spread.mean:.3f}" + ("" if spread.sd is None else f" ({spread.sd:.3f})")


def _mean(result: Result, figure: str) -> float:
    spread = result.spread(figure)
    return spread.mean if spread else 0
