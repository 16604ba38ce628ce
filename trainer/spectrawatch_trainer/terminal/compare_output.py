"""What `compare` prints: tables for the terminal, or CSV."""

import csv
import textwrap
from typing import TextIO

from spectrawatch.tables.cells import as_text
from spectrawatch_trainer.comparison.ranking import advice
from spectrawatch_trainer.comparison.running import ComparedMethods
from spectrawatch_trainer.comparison.tables import POOLED, introduction, remarks, tables
from spectrawatch_trainer.comparison.trials import Key
from spectrawatch_trainer.data.text import printable
from spectrawatch_trainer.terminal.columns import aligned

WIDTH = 100


def write_table(comparison: ComparedMethods, out: TextIO) -> None:
    """Aligned tables and the conclusion, for a person."""
    _paragraph(introduction(comparison), out)
    for title, header, rows in tables(comparison):
        print("", printable(title), *aligned([header, *rows]), sep="\n", file=out)
    headline, reasons, _ = advice(comparison)
    for paragraphs in (remarks(comparison), [headline, *reasons]):
        print(file=out)
        for text in paragraphs:
            _paragraph(text, out)


def _paragraph(text: str, out: TextIO) -> None:
    print(textwrap.fill(printable(text), WIDTH, break_on_hyphens=False), file=out)


def write_csv(comparison: ComparedMethods, out: TextIO) -> None:
    """A row a method. Each figure has four columns: its mean, its sd and two percentiles."""
    keys = [Key(prefix + figure) for prefix in ("", "training_") for figure in POOLED] + [Key("microseconds")]
    keys += [Key(f, name) for f in ("specificity", "unseen_accepted") for name in comparison.foreign_classes]
    names = [
        key.figure + part + (key.foreign and f":{key.foreign}")
        for key in keys
        for part in ("", "_sd", "_p2.5", "_p97.5")
    ]
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(["method", "kind", "splits", *names, "train_false_rejects", "note"])
    for result in comparison.results:
        values = [value for key in keys for value in result.spread(*key) or [None] * 4]
        values.append(result.false_rejects.value if result.false_rejects else None)
        cells = ["" if value is None else f"{value:.6g}" for value in values]
        writer.writerow([result.method, result.kind, len(result.splits), *cells, as_text(result.note)])


WRITERS = {"table": write_table, "csv": write_csv}
