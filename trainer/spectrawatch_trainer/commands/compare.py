"""`spectrawatch compare`"""

import argparse
import itertools
import sys
from pathlib import Path

from spectrawatch.errors import UserError
from spectrawatch.model.bundle import REPORT
from spectrawatch_trainer.commands.data_options import add_data_arguments
from spectrawatch_trainer.commands.loading import loading
from spectrawatch_trainer.commands.recipe_options import add_recipe_arguments, comma_separated, recipe_from
from spectrawatch_trainer.comparison import DEFAULT_REPEATS
from spectrawatch_trainer.methods import METHODS

FOLDER = "comparison"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's options to its parser."""
    add = parser.add_argument
    add_recipe_arguments(parser)
    add(
        "--methods",
        metavar="NAME,...",
        type=lambda text: comma_separated(text.lower()),
        action="extend",
        help=f"default all: {', '.join(METHODS)}, and with foreign classes the discriminant baselines "
        "naive-bayes, logistic, lda, knn, pls-da",
    )
    add("--repeats", metavar="N", type=int, default=DEFAULT_REPEATS, help="splits (default %(default)s)")
    add("--format", choices=["table", "csv"], default="table")
    add("--out", metavar="DIR", type=Path, help=f"the folder for {REPORT} (default: a new one, ./{FOLDER})")
    add_data_arguments(parser)


def run(args: argparse.Namespace) -> None:
    """Compare the methods, print the tables and write the report."""
    from spectrawatch_trainer.readers import read

    recipe = recipe_from(args)
    if recipe.report and args.out:
        _require_free(args.out)
    data = read(args.data, recipe.read)

    # Imported last: a mistake above is reported without the wait for scikit-learn.
    with loading():
        from spectrawatch_trainer.api.comparing import compare
        from spectrawatch_trainer.comparison.tables import remarks
        from spectrawatch_trainer.data.text import printable
        from spectrawatch_trainer.terminal.compare_output import WRITERS

    comparison = compare(data, args.methods, args.repeats, recipe)
    WRITERS[args.format](comparison, sys.stdout)
    aside = sys.stdout if args.format == "table" else sys.stderr
    if args.format == "csv":
        aside.writelines(f"{printable(remark)}\n" for remark in remarks(comparison))
    if recipe.report:
        page = comparison.report()
        folder = args.out or next(path for path in map(_numbered, itertools.count(1)) if not path.exists())
        folder.mkdir(parents=True, exist_ok=True)
        with (folder / REPORT).open("x", encoding="utf-8") as file:
            file.write(page)
        print(f"Report: {folder / REPORT}", file=aside)


def _require_free(folder: Path) -> None:
    if folder.is_file():
        raise UserError(f"{folder} is a file; --out needs a folder")
    if (folder / REPORT).exists():
        raise UserError(f"{folder / REPORT} is there already; remove it, or choose another --out")


def _numbered(number: int) -> Path:
    return Path(FOLDER if number == 1 else f"{FOLDER}-{number}")
