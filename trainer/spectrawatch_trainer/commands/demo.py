"""`spectrawatch demo`"""

import argparse
import math
import signal
import sys
from pathlib import Path

from spectrawatch.errors import UserError

# With the training before it, the demo at a terminal takes about a minute. In a log, it is brief.
TERMINAL_SECONDS, LOG_SECONDS = 45, 3


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's options to its parser."""
    add = parser.add_argument
    add(
        "--seconds",
        metavar="N",
        type=float,
        default=TERMINAL_SECONDS if sys.stdout.isatty() else LOG_SECONDS,
        help=f"how long the plant runs (default {TERMINAL_SECONDS} at a terminal, else {LOG_SECONDS})",
    )
    add("--save", metavar="DIR", type=Path, help="only write the spectra and a configuration to this folder")


def run(args: argparse.Namespace) -> None:
    """Run the demo, or save its files."""
    if not 0 < args.seconds < math.inf:
        raise UserError("--seconds must be a number above 0")
    if args.save:
        from spectrawatch_trainer.demo.example import save

        print(f"Wrote {', '.join(save(args.save))} to {args.save}.")
        print("Next, in that folder: spectrawatch train broth.csv --reference fresh --out model")
        return
    print("Starting the SpectraWatch demo.", flush=True)
    from spectrawatch_trainer.demo.show import show

    # Ended from outside, the demo still stops its daemon.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    show(args.seconds)
