"""`spectrawatch reload`: makes a running daemon read its configuration again, with no signal."""

import argparse
from pathlib import Path

from spectrawatch.commands.broker_options import positive
from spectrawatch.errors import UserError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's options."""
    parser.add_argument("config", type=Path, metavar="CONFIG", help="the daemon's YAML file")
    parser.add_argument(
        "--wait", metavar="SECONDS", type=positive, default=30, help="for the answer (default 30)"
    )


def run(args: argparse.Namespace) -> None:
    """Print the daemon's answer, or raise UserError if it refused the file or did not answer."""
    from spectrawatch.config.loading import load_config
    from spectrawatch.daemon.reloading import request_reload

    config = load_config(args.config)
    answer = request_reload(config.state_dir, args.wait) if config.state_dir.is_dir() else None
    if answer is None:
        raise UserError(
            f"no answer from {config.name}. Check that it runs with the `state_dir` {config.state_dir}; "
            "a change of that setting needs a restart"
        )
    if not answer.accepted:
        raise UserError(answer.message)
    print(answer.message)
