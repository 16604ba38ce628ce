"""`spectrawatch replay`: files in the place of an instrument."""

import argparse
from contextlib import suppress
from dataclasses import replace

from spectrawatch.commands.broker_options import add_broker_arguments, broker_settings
from spectrawatch_trainer.commands.data_options import add_data_arguments, read_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's options to its parser."""
    add = parser.add_argument
    add("--topic", required=True, help="the topic that the line reads")
    add("--rate", metavar="N", type=float, default=10, help="readings a second (default 10; 0 for no limit)")
    add("--loop", action="store_true", help="start again after the last spectrum, until Ctrl-C")
    add("--payload", choices=["json", "float32"], default="json")
    add("--product", metavar="CLASS", help="the product that each reading names (default: the table's)")
    add("--now", action="store_true", help="date and number the readings as they are sent, not by the table")
    add_broker_arguments(parser, required=True)
    add_data_arguments(parser)


def run(args: argparse.Namespace) -> None:
    """Publish the spectra as readings."""
    from spectrawatch_trainer.progress import progress
    from spectrawatch_trainer.readers import read
    from spectrawatch_trainer.streams.publisher import replay

    broker, sent = broker_settings(args), 0
    data = read(args.data, read_options(args))
    if args.now:
        kept = {name: cells for name, cells in data.columns.items() if name not in ("timestamp", "sequence")}
        data = replace(data, columns=kept)
    rows = replay(data, broker, args.topic, args.rate, args.loop, args.payload, args.product)
    with suppress(KeyboardInterrupt):
        for _ in progress(rows, "publishing", "readings"):
            sent += 1
    print(f"Published {sent} readings on {args.topic}.")
