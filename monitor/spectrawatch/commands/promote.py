"""`spectrawatch promote`: tries a model on a line's recent history, and makes it live."""

import argparse
from pathlib import Path

from spectrawatch.commands import rollback


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's options."""
    rollback.add_arguments(parser)
    add = parser.add_argument
    add("model", type=Path, metavar="MODEL", help="the candidate's folder; the daemon keeps a copy")
    add("--dry-run", action="store_true", help="only show how it would have judged the recent history")
    add("--force", action="store_true", help="take a model that is not fit, much blunter, or lacks a class")


def run(args: argparse.Namespace) -> None:
    """Print the trial and the daemon's answer, or raise UserError if it refused or did not answer."""
    from spectrawatch.api.models import promote, try_model

    print(try_model(args.config, args.line, args.model), flush=True)
    if not args.dry_run:
        who = {"by": args.by, "why": args.why}
        print(promote(args.config, args.line, args.model, **who, force=args.force, wait=args.wait))
