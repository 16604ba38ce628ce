"""What the commands that start from an existing model share."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

from spectrawatch_trainer.commands.data_options import add_data_arguments, print_in_utf8, read_options
from spectrawatch_trainer.commands.recipe_options import comma_separated


def add_model_arguments(parser: argparse.ArgumentParser) -> None:
    """Add MODEL, and the training data that a bundle of format 1 needs."""
    parser.add_argument("model", metavar="MODEL", type=Path, help="the model's folder")
    parser.add_argument(
        "--training-data",
        metavar="DATA",
        type=Path,
        action="append",
        help="what the model was trained on; needed only if its bundle does not hold its reference",
    )


def add_successor_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments that `update` and `transfer` both take."""
    add_model_arguments(parser)
    add = parser.add_argument
    add("--out", metavar="DIR", type=Path, required=True, help="the folder to write the new model to")
    add("--exclude", metavar="ID,...", type=comma_separated, action="extend", help="new spectra to leave out")
    add("--keep-all", action="store_true", help="leave out no new spectrum as faulty")
    add(
        "--force",
        action="store_true",
        help="write the model even if it is unfit, blunt, or of another product",
    )
    add("--no-report", dest="report", action="store_false", help="write no report.html")
    add_data_arguments(parser)


def read_option(args: argparse.Namespace, name: str) -> Any:
    """The spectra in the files of an option, or None if it was not given."""
    from spectrawatch_trainer.readers import read

    files = getattr(args, name)
    return read(files, read_options(args)) if files else None


def write_successor(args: argparse.Namespace, make: Callable[..., Any], **more: Any) -> None:
    """Call `update` or `transfer`, print old beside new, and save the result."""
    from spectrawatch_trainer.export.saving import require_replaceable
    from spectrawatch_trainer.progress import waiting
    from spectrawatch_trainer.terminal.successor_output import closing, summary

    require_replaceable(args.out)
    options = {
        "exclude": args.exclude or [],
        "keep_all": args.keep_all,
        "force": args.force,
        "report": args.report,
    }
    data, training_data = read_option(args, "data"), read_option(args, "training_data")
    with waiting("making the model"):
        successor = make(args.model, data, training_data=training_data, **options, **more)
    print_in_utf8()
    # The comparison comes first, since it explains a refusal too.
    print(*summary(successor), sep="\n", flush=True)
    with waiting("writing the model"):
        successor.save(args.out, force=args.force)
    print(*closing(successor, args.out), sep="\n")
