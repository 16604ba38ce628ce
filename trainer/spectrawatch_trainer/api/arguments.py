"""The forms in which the public functions take spectra and recipes."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

from spectrawatch.base.arrays import Array
from spectrawatch.errors import UserError
from spectrawatch_trainer.data.dataset import Dataset
from spectrawatch_trainer.readers import read
from spectrawatch_trainer.readers.options import ReadOptions
from spectrawatch_trainer.training.recipe import Recipe

Data: TypeAlias = Dataset | Array | Path | str | Sequence[Path | str]
"""Spectra: a `Dataset`, an array or DataFrame, or one or more files or folders."""


def as_dataset(data: Any, options: ReadOptions | None = None) -> Dataset:
    """`data` in any form of `Data`. Files are read with `options`."""
    if isinstance(data, Dataset):
        return data
    paths = data if isinstance(data, list | tuple) and data else [data]
    return read(paths, options) if all(isinstance(p, str | PathLike) for p in paths) else Dataset.of(data)


def as_recipe(recipe: Recipe | Path | str | None, settings: Mapping[str, object]) -> Recipe:
    """The recipe, or the one in a file, with `settings` in place of its own."""
    if isinstance(recipe, str | PathLike):
        recipe = Recipe.load(recipe)
    if not isinstance(recipe, Recipe | None):
        raise UserError("`recipe` is a Recipe or the path of its file; give single settings as keywords")
    return (recipe or Recipe()).updated(settings)


def calibration_run(given: Data | None, recipe: Recipe) -> tuple[Recipe, Dataset | None]:
    """The run that was given, or else the recipe's; and the recipe, naming the files of that run."""
    source = recipe.calibrate if given is None else given
    if isinstance(source, list | tuple) and not source:
        return recipe.updated({"calibrate": []}), None
    run = as_dataset(source, recipe.read)
    return recipe if given is None else recipe.updated({"calibrate": list(run.files)}), run
