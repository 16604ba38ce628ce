"""`spectrawatch lot`: the record of a lot, a shift or a day."""

import argparse
import io
import sys
from pathlib import Path

from spectrawatch.commands.selection import add_time_arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's options."""
    add = parser.add_argument
    add("config", type=Path, metavar="CONFIG", help="the daemon's YAML file")
    add("line", metavar="LINE")
    add("lot", metavar="LOT", nargs="?", help="without one, the record is of --since to --until")
    add_time_arguments(parser)
    add("--format", choices=["text", "json"], default="text", help="default: text")
    add(
        "--out", metavar="FILE.html", type=Path, help="also write a page with the chart and the worst spectra"
    )


def run(args: argparse.Namespace) -> None:
    """Print the record, and write its page if asked."""
    import json

    from spectrawatch.api.records import lot_record
    from spectrawatch.lots.page import save_page
    from spectrawatch.lots.text import as_text

    record = lot_record(args.config, args.line, args.lot, since=args.since, until=args.until)
    if args.out:
        save_page(record, args.out)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    print(json.dumps(record.as_dict(), indent=2) if args.format == "json" else as_text(record))
