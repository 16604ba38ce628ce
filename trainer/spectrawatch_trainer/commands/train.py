"""`spectrawatch train`"""

import argparse
from pathlib import Path

from spectrawatch_trainer.commands.data_options import add_data_arguments
from spectrawatch_trainer.commands.loading import loading
from spectrawatch_trainer.commands.recipe_options import add_recipe_arguments, recipe_from
from spectrawatch_trainer.methods import DEFAULT_METHOD, METHODS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's options to its parser."""
    add = parser.add_argument
    add("--out", metavar="DIR", type=Path, required=True, help="the folder to write the model to")
    add("--method", choices=METHODS, type=str.lower, help=f"default {DEFAULT_METHOD}")
    add_recipe_arguments(parser)
    add("--each-class", action="store_true", default=None, help="make one model for each class")
    add("--trajectory", action="store_true", default=None, help="judge a batch against good ones of its age")
    add("--components", metavar="N", type=int, help="chosen from the reference spectra unless given")
    add("--set", dest="parameters", metavar="NAME=VALUE", action="append", help="any parameter of the method")
    add(
        "--approach", choices=["rigorous", "compliant"], help="compliant also learns from the foreign spectra"
    )
    add("--drop-outliers", action="store_true", default=None, help="leave out suspect and doubtful spectra")
    add(
        "--keep-all", action="store_true", default=None, help="all reference spectra are good: leave none out"
    )
    add(
        "--calibrate", metavar="FILE", action="append", help="set limit and alarm on this run of good product"
    )
    add(
        "--force",
        action="store_true",
        help="allow a blunting calibration, or replacing a fit model by an unfit one",
    )
    add_data_arguments(parser)


def run(args: argparse.Namespace) -> None:
    """Train, save the model and print its summary."""
    from spectrawatch_trainer.export.saving import require_replaceable
    from spectrawatch_trainer.progress import waiting
    from spectrawatch_trainer.readers import read

    recipe = recipe_from(args)
    require_replaceable(args.out)
    data = read(args.data, recipe.read)

    # Imported last: a mistake above is reported without the wait for scikit-learn.
    with waiting("making the model"):
        with loading():
            from spectrawatch_trainer.api.training import train
            from spectrawatch_trainer.terminal.train_output import summary

        training = train(data, recipe=recipe, force=args.force)
        lines = summary(training, args.out)
        training.save(args.out, force=args.force)
    print(*lines, sep="\n")
