"""`spectrawatch rollback`: puts a line's previous model back."""

import argparse
from pathlib import Path

from spectrawatch.commands.broker_options import positive


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the options, which `promote` shares."""
    add = parser.add_argument
    add("config", type=Path, metavar="CONFIG", help="the daemon's YAML file")
    add("line", metavar="LINE")
    add("--by", metavar="NAME", required=True, help="who decided it, for the journal")
    add("--why", metavar="TEXT", required=True, help="the reason, for the journal")
    add("--wait", metavar="SECONDS", type=positive, default=30, help="for the answer (default 30)")


def run(args: argparse.Namespace) -> None:
    """Print the daemon's answer, or raise UserError if it refused or did not answer."""
    from spectrawatch.api.models import rollback

    print(rollback(args.config, args.line, by=args.by, why=args.why, wait=args.wait))
