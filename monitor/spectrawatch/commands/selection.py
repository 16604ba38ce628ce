"""The options that choose a time, for the commands that read the journal."""

import argparse
import math
from datetime import datetime


def moment(text: str) -> float:
    """ISO 8601 text as seconds since the epoch."""
    try:
        return datetime.fromisoformat(text).timestamp()
    except (ValueError, OverflowError, OSError):
        raise argparse.ArgumentTypeError("give a time such as 2027-01-02 or 2027-01-02T06:00Z") from None


def add_time_arguments(parser: argparse.ArgumentParser) -> None:
    """Add `--since` and `--until`, which default to no limit."""
    add = parser.add_argument
    add("--since", metavar="TIME", type=moment, default=-math.inf, help="local, unless it names a zone")
    add("--until", metavar="TIME", type=moment, default=math.inf, help="the last moment that counts")
