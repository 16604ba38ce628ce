"""`spectrawatch history`: the stored readings as CSV."""

import argparse
import io
import sys
from pathlib import Path

from spectrawatch.commands.selection import add_time_arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's options."""
    add = parser.add_argument
    add("config", type=Path, metavar="CONFIG", help="the daemon's YAML file")
    add("--line", metavar="LINE")
    add("--lot", metavar="LOT")
    add_time_arguments(parser)
    add("--verdict", choices=["accept", "reject", "invalid"])
    add(
        "--disputed", action="store_true", help="only readings to which the shadow model gave another verdict"
    )
    add("--spectra", action="store_true", help="with the spectra, for `score`, `train` and `replay`")


def run(args: argparse.Namespace) -> None:
    """Print a row for each chosen reading, in the order of arrival."""
    from spectrawatch.api.records import export_history

    names = ("line", "lot", "since", "until", "verdict", "disputed", "spectra")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="")
    for note in export_history(args.config, sys.stdout, **{name: getattr(args, name) for name in names}):
        print(note, file=sys.stderr)
