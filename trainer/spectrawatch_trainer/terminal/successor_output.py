"""What `update` and `transfer` print: old beside new."""

from collections.abc import Iterator
from pathlib import Path

from spectrawatch.model.bundle import REPORT
from spectrawatch_trainer.api.maintaining import Successor
from spectrawatch_trainer.data.sampling import FEWEST_ROWS
from spectrawatch_trainer.data.text import listing, printable
from spectrawatch_trainer.terminal.columns import aligned
from spectrawatch_trainer.training.conclusion import conclude
from spectrawatch_trainer.training.maintenance.change_words import remarks, side_by_side


def summary(successor: Successor) -> list[str]:
    """The lines that compare the old model with the new one."""
    return [printable(line) for line in _lines(successor)]


def closing(successor: Successor, out: Path) -> list[str]:
    """The lines to print once the model is saved to `out`."""
    lines = ["", f"Wrote model {successor.model.id} to {out}."]
    lines += [f"Report: {out / REPORT}"] * successor.recipe.report
    return [*map(printable, lines), "Next: try it as the line's `shadow`, then `spectrawatch promote` it."]


def _lines(successor: Successor) -> Iterator[str]:
    data = successor.data
    yield f"Read {len(data)} new spectra; the model takes {len(data.axis)} points, {data.axis.span()}."
    yield from data.notes
    if successor.recipe.exclude:
        yield f"Excluded as asked: {listing(successor.recipe.exclude)}."
    for change in successor.changes:
        yield ""
        yield f"Class {change.parent.name}"
        yield from aligned([("", "Old model", "New model"), *side_by_side(change)])
        yield from (f"  {remark}" for remark in remarks(change))
        yield from (f"  {finding}" for _, finding in conclude(change.successor).findings)
    if successor.unchanged:
        yield ""
        yield f"Unchanged, with fewer than {FEWEST_ROWS} new spectra: {listing(successor.unchanged)}."
