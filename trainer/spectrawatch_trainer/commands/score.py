"""`spectrawatch score`"""

import argparse
import sys
from pathlib import Path

import msgspec

from spectrawatch.commands.broker_options import positive
from spectrawatch.errors import UserError
from spectrawatch_trainer.commands.data_options import add_data_arguments, print_in_utf8, read_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's options to its parser."""
    add = parser.add_argument
    add("model", metavar="MODEL", type=Path, help="the folder that `train` wrote")
    add("--format", choices=["table", "csv", "jsonl"], default="table", help="default: table")
    add("--explain", action="store_true", help="give the cause and the regions of each rejected spectrum")
    add(
        "--product",
        metavar="CLASS",
        help="of several classes, the one that must accept where no product column names one (default any)",
    )
    add("--report", metavar="FILE.html", type=Path, help="also draw the run, with its lots, as one page")
    add("--end-point", action="store_true", help="say when each lot has become an even blend of this product")
    add(
        "--end-point-seconds", metavar="N", type=positive, help="the same, and alarm after N s (default 3600)"
    )
    alarm = parser.add_argument_group("quality alarm, as in a line's `quality` settings").add_argument
    alarm("--budget", metavar="N", type=int, help="good readings per false alarm (default 100000)")
    alarm("--rejects", metavar="M", type=int, help="instead of a budget: alarm at M rejects ...")
    alarm("--of-last", metavar="N", type=int, help="... among the last N readings")
    add_data_arguments(parser)


def run(args: argparse.Namespace) -> None:
    """Print a verdict for each spectrum, then a summary."""
    from spectrawatch.alarms.quality_rule import QualitySettings
    from spectrawatch.batches.end_point import DEFAULT_SECONDS
    from spectrawatch.lots.page import check_page_name, save_page
    from spectrawatch.model import Model
    from spectrawatch_trainer.progress import progress
    from spectrawatch_trainer.readers import read_chunks
    from spectrawatch_trainer.streams.backtest import Backtest
    from spectrawatch_trainer.terminal.score_output import WRITERS, closing_summary

    given = {name: getattr(args, name) for name in QualitySettings.__struct_fields__}
    try:
        settings = msgspec.convert({name: v for name, v in given.items() if v is not None}, QualitySettings)
    except msgspec.ValidationError as error:
        raise UserError(f"wrong alarm setting: {error}") from error
    if args.report:
        check_page_name(args.report)
    seconds = args.end_point_seconds or (DEFAULT_SECONDS if args.end_point else None)
    test = Backtest(Model.open(args.model), settings, args.product, args.explain, seconds, bool(args.report))
    test.model.require_class(args.product)
    print_in_utf8()
    rows = test.rows(read_chunks(args.data, read_options(args)))
    # Rows that scroll past on a terminal are their own progress.
    WRITERS[args.format](
        rows if sys.stdout.isatty() else progress(rows, "scoring", "spectra"), test, sys.stdout
    )
    for note in test.notes:
        print(note, file=sys.stderr)
    print("", *closing_summary(test), sep="\n", file=sys.stdout if args.format == "table" else sys.stderr)
    if args.report:
        names = ", ".join(Path(name).name for name in args.data[:3]) + " and more" * (len(args.data) > 3)
        save_page(test.run.record(f"The run in {names}"), args.report)
