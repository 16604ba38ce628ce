"""`compare`, and its result."""

from collections.abc import Sequence
from typing import Any

from spectrawatch.base.arrays import Array
from spectrawatch_trainer.comparison import DEFAULT_REPEATS
from spectrawatch_trainer.comparison.running import ComparedMethods, compare_methods
from spectrawatch_trainer.data.dataset import Dataset
from spectrawatch_trainer.readers import read
from spectrawatch_trainer.training.recipe import Recipe


class Comparison(ComparedMethods):
    """The result of `compare`: each method's `results`, and their report."""

    def report(self) -> str:
        """The comparison, as one HTML page."""
        from spectrawatch_trainer.report.comparison_page import comparison_page  # matplotlib is slow to load

        return comparison_page(self)


def compare(
    data: Dataset | Array,
    methods: Sequence[str] | None = None,
    repeats: int = DEFAULT_REPEATS,
    recipe: Recipe | None = None,
    **settings: Any,
) -> Comparison:
    """Train and judge `methods` on the same `repeats` splits of `data`. `settings` are those of a recipe.

    By default every one-class method runs, and with foreign classes every discriminant baseline too.
    """
    recipe = (recipe or Recipe()).updated(settings)
    run = read(recipe.calibrate, recipe.read) if recipe.calibrate else None
    data = data if isinstance(data, Dataset) else Dataset.of(data)
    return Comparison(**vars(compare_methods(data, recipe, methods, repeats, run)))
