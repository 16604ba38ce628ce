"""`spectrawatch inspect`: what was understood of data files, or what a model holds."""

import argparse
import sys

from spectrawatch.errors import UserError
from spectrawatch_trainer.commands.data_options import add_data_arguments, print_in_utf8, read_options
from spectrawatch_trainer.readers import read


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's options to its parser."""
    add_data_arguments(parser)
    parser.epilog = "DATA may also be the folder of a model."
    parser.add_argument(
        "--format",
        choices=("table", "csv"),
        default="table",
        help="table: a summary (the default); csv: the spectra as a clean table",
    )


def run(args: argparse.Namespace) -> None:
    """Print what was understood of the files or the model."""
    from spectrawatch_trainer.terminal import inspect_output

    print_in_utf8()
    if len(args.data) == 1 and args.data[0].is_dir() and (facts := inspect_output.of_model(args.data[0])):
        if args.format == "csv":
            raise UserError("--format csv is for data files; a model's figures are in its limits.json")
        inspect_output.print_facts(facts)
        return
    data = read(args.data, read_options(args))
    if args.format == "table":
        inspect_output.print_facts(inspect_output.of_data(data))
        return
    inspect_output.print_csv(data)
    for note in (*data.notes, *inspect_output.bad_rows(data)):
        print(note, file=sys.stderr)
