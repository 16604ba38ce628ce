"""Filling a template. Every value is escaped, but for the charts that `drawing` made."""

import math
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from spectrawatch_trainer.data.classes import class_counts
from spectrawatch_trainer.data.dataset import Dataset
from spectrawatch_trainer.data.text import listing, printable
from spectrawatch_trainer.data.values import rounded
from spectrawatch_trainer.preprocessing.steps import describe
from spectrawatch_trainer.training.wording import steps_words


class Contents:
    """The sections of a page, numbered in the order in which its template opens them."""

    def __init__(self) -> None:
        self.titles: list[str] = []

    def add(self, title: str) -> int:
        """Enter a section, and give its number."""
        self.titles.append(title)
        return len(self.titles)


def render(template: str, data: Dataset, **values: Any) -> str:
    """Fill `template` with `values` and the provenance of `data`."""
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.filters |= {"percent": lambda share: f"{share:.1%}", "listing": listing, "short": _short}
    environment.filters["steps"] = lambda steps: steps_words(describe(steps))
    # The report is handed on, and the folders of whoever made it are no part of the evidence.
    environment.filters["file_name"] = lambda path: Path(path).name
    environment.globals["contents"] = Contents()
    return environment.get_template(template).render(
        data=data,
        class_counts=class_counts(data),
        made=f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC",
        version=version("spectrawatch"),
        **values,
    )


def _short(number: float) -> str:
    """Three digits, and no exponent where a reader would not expect one."""
    return f"{rounded(number, 3):,g}" if math.isfinite(number) else "-"
