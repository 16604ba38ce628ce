"""The command-line form of a recipe."""

import argparse
from pathlib import Path

from spectrawatch.errors import UserError
from spectrawatch_trainer.commands.data_options import read_options
from spectrawatch_trainer.training.recipe import Recipe, parameter_value

STEPS = (
    "none, cut:START:END[:START:END...], despike, absorbance, snv, msc, emsc, smooth, derivative, "
    "derivative2, detrend, baseline, normalise, autoscale"
)


def comma_separated(text: str) -> list[str]:
    """The items of a list such as `a, b,c`."""
    return [item.strip() for item in text.split(",") if item.strip()]


def add_recipe_arguments(parser: argparse.ArgumentParser) -> None:
    """The settings that mean the same for every method."""
    add = parser.add_argument
    add("--reference", metavar="CLASS", help="the class that is good product; the others are foreign")
    add("--alpha", type=float, help="the share of good readings to reject (default 0.05)")
    add("--preprocess", metavar="STEP,...", help=f"replaces the method's own steps: {STEPS}")
    add(
        "--limits",
        choices=["held-out", "percentile", "training"],
        help="the kind of limit (default held-out)",
    )
    add("--exclude", metavar="ID,...", type=comma_separated, action="extend", help="spectra to leave out")
    add("--recipe", metavar="FILE.yaml", type=Path, help="the same settings in a file; options override it")
    add("--no-report", dest="report", action="store_false", default=None, help="write no report.html")


def recipe_from(args: argparse.Namespace) -> Recipe:
    """The recipe file, if there is one, with the options that were given in place of its settings."""
    base = Recipe.load(args.recipe) if args.recipe else Recipe()
    given = {name: getattr(args, name, None) for name in Recipe.__struct_fields__}
    given["parameters"] = base.parameters | dict(map(_parameter, given["parameters"] or []))
    given["read"] = read_options(args, base.read)
    return base.updated({name: value for name, value in given.items() if value is not None})


def _parameter(text: str) -> tuple[str, object]:
    name, equals, value = text.partition("=")
    if not equals:
        raise UserError(f"write --set {text} as NAME=VALUE")
    return name.replace("-", "_"), parameter_value(value)
