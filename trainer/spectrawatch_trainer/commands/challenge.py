"""`spectrawatch challenge`"""

import argparse
import sys
from pathlib import Path

from spectrawatch_trainer.commands.data_options import add_reading_arguments, print_in_utf8
from spectrawatch_trainer.commands.loading import loading
from spectrawatch_trainer.commands.successor_options import add_model_arguments, read_option


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's options to its parser."""
    add_model_arguments(parser)
    add = parser.add_argument
    add("--with", dest="contaminants", metavar="DATA", type=Path, action="append", help="spectra to mix in")
    add(
        "--readings",
        metavar="N",
        type=int,
        default=10,
        help="the alarm must rise within so many (default 10)",
    )
    add(
        "--budget",
        metavar="N",
        type=int,
        default=100_000,
        help="good readings per false alarm (default 100000)",
    )
    add("--format", choices=["table", "csv"], default="table", help="default: table")
    add_reading_arguments(parser)


def run(args: argparse.Namespace) -> None:
    """Print the detection limits."""
    with loading():
        from spectrawatch_trainer.api.maintaining import challenge
        from spectrawatch_trainer.terminal.challenge_output import WRITERS

    found = challenge(
        args.model,
        read_option(args, "contaminants"),
        readings=args.readings,
        budget=args.budget,
        training_data=read_option(args, "training_data"),
    )
    print_in_utf8()
    WRITERS[args.format](found, args.readings, sys.stdout)
