"""`compare`, and its result."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from spectrawatch.errors import UserError
from spectrawatch_trainer.api.arguments import Data, as_dataset, as_recipe, calibration_run
from spectrawatch_trainer.comparison import DEFAULT_REPEATS
from spectrawatch_trainer.comparison.running import ComparedMethods, compare_methods
from spectrawatch_trainer.data.time_order import in_time_order
from spectrawatch_trainer.training.recipe import Recipe


class Comparison(ComparedMethods):
    """The result of `compare`: each method's `results`, and their report."""

    def report(self) -> str:
        """The comparison, as one HTML page."""
        from spectrawatch_trainer.report.comparison_page import comparison_page  # matplotlib is slow to load

        return comparison_page(self)


def compare(
    data: Data,
    methods: Sequence[str] | str | None = None,
    repeats: int = DEFAULT_REPEATS,
    recipe: Recipe | Path | str | None = None,
    *,
    calibrate: Data | None = None,
    **settings: Any,
) -> Comparison:
    """Train and judge `methods` on the same `repeats` splits of `data`. `settings` are those of a recipe.

    By default every one-class method runs, and with foreign classes every discriminant baseline too.
    The other arguments are those of `train`. Raises UserError if no method can be fitted.
    """
    if settings.get("each_class"):
        raise UserError("compare judges one class against the others; name it with `reference`")
    if "method" in settings and "parameters" not in settings:
        raise UserError("`method` only says whose the `parameters` are; choose what runs with `methods`")
    if not isinstance(repeats, int | np.integer):
        raise UserError(f"`repeats` must be a whole number, not {repeats!r}")
    recipe, run = calibration_run(calibrate, as_recipe(recipe, settings))
    methods = [methods] if isinstance(methods, str) else methods
    data = in_time_order(as_dataset(data, recipe.read))
    run = None if run is None else in_time_order(run)
    return Comparison(**vars(compare_methods(data, recipe, methods, repeats, run)))
