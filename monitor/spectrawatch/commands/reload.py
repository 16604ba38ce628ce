"""`spectrawatch reload`: makes a running daemon read its configuration again, with no signal."""

import argparse
from pathlib import Path

from spectrawatch.commands.broker_options import positive


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's options."""
    parser.add_argument("config", type=Path, metavar="CONFIG", help="the daemon's YAML file")
    parser.add_argument(
        "--wait", metavar="SECONDS", type=positive, default=30, help="for the answer (default 30)"
    )


def run(args: argparse.Namespace) -> None:
    """Print the daemon's answer, or raise UserError if it refused the file or did not answer."""
    from spectrawatch.config.loading import load_config
    from spectrawatch.daemon.requests import Reload, ask

    print(ask(load_config(args.config), Reload(), args.wait))
