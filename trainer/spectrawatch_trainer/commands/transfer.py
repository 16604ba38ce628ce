"""`spectrawatch transfer`"""

import argparse
from pathlib import Path

from spectrawatch_trainer.commands.loading import loading
from spectrawatch_trainer.commands.successor_options import (
    add_successor_arguments,
    read_option,
    write_successor,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's options to its parser."""
    add_successor_arguments(parser)
    parser.add_argument(
        "--pairs",
        metavar="DATA",
        type=Path,
        action="append",
        help="the same samples, under the same ids, as the old instrument measured them",
    )


def run(args: argparse.Namespace) -> None:
    """Write the model for the new instrument, and print old beside new."""
    with loading():
        from spectrawatch_trainer.api.maintaining import transfer

    write_successor(args, transfer, pairs=read_option(args, "pairs"))
