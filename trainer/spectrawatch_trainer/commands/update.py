"""`spectrawatch update`"""

import argparse

from spectrawatch_trainer.commands.loading import loading
from spectrawatch_trainer.commands.successor_options import add_successor_arguments, write_successor


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's options to its parser."""
    add_successor_arguments(parser)


def run(args: argparse.Namespace) -> None:
    """Write the model's successor, and print old beside new."""
    with loading():
        from spectrawatch_trainer.api.maintaining import update

    write_successor(args, update)
