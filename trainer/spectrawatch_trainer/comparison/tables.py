"""A comparison in words and tables, for the terminal, a spreadsheet and the report."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from spectrawatch_trainer.comparison.running import ComparedMethods, Result, Spread
from spectrawatch_trainer.comparison.trials import Key
from spectrawatch_trainer.data.splits import HELD_SHARE
from spectrawatch_trainer.data.text import listing

POOLED = ("sensitivity", "specificity", "efficiency", "auc", "accuracy")
HEADINGS = {
    "training_sensitivity": "Sens., training",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "efficiency": "Efficiency",
    "auc": "AUC",
    "microseconds": "µs a spectrum",
}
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
        f"{HELD_SHARE:.0%} of each class held out, {comparison.splitting}. "
        "Figures are mean (sd) on held-out spectra. Sensitivity is the share of good spectra accepted, "
        "specificity that of foreign ones rejected, and efficiency their geometric mean."
    )


def tables(comparison: ComparedMethods) -> list[Table]:
    """Those that have something to show."""
    results, foreign = comparison.results, comparison.foreign_classes
    found = [_table("Overall", results, {h: Key(figure) for figure, h in HEADINGS.items()})]
    stated = [[result.method, str(result.false_rejects)] for result in results if result.false_rejects]
    found.append(Table("Good spectra rejected, as train states it", ["Method", "Rejected"], stated))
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
    tested = {key.foreign for result in comparison.results for split in result.splits for key in split}
    if untested := [name for name in comparison.foreign_classes if name not in tested]:
        yield f"No split held out a spectrum of {listing(untested)}; more --repeats would test these."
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
