"""`spectrawatch inspect`: what was understood of data files, or what a model holds."""

import argparse
import csv
import io
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING

from spectrawatch.errors import UserError
from spectrawatch.tables.cells import as_text
from spectrawatch_trainer.commands.data_options import add_data_arguments, print_in_utf8, read_options
from spectrawatch_trainer.readers import read

if TYPE_CHECKING:
    from spectrawatch_trainer.data.dataset import Dataset


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's options to its parser."""
    add_data_arguments(parser)
    parser.epilog = "DATA may also be the folder of a model."
    parser.add_argument(
        "--format",
        choices=("table", "csv"),
        default="table",
        help="table: a summary (the default); csv: the spectra as a clean table",
    )


def run(args: argparse.Namespace) -> None:
    """Print what was understood of the files or the model."""
    from spectrawatch_trainer.terminal import inspect_output

    print_in_utf8()
    if len(args.data) == 1 and args.data[0].is_dir() and (facts := inspect_output.of_model(args.data[0])):
        if args.format == "csv":
            raise UserError("--format csv is for data files; a model's figures are in its limits.json")
        _print_facts(facts)
        return
    data = read(args.data, read_options(args))
    if args.format == "table":
        _print_facts(inspect_output.of_data(data))
        return
    _print_csv(data)
    for note in (*data.notes, *inspect_output.bad_rows(data)):
        print(note, file=sys.stderr)


def _print_facts(facts: Iterable[tuple[str, str]]) -> None:
    previous = ""
    for name, value in facts:
        print(f"{'' if name == previous else name:<14}{value}".rstrip())
        previous = name


def _print_csv(data: "Dataset") -> None:
    import msgspec

    from spectrawatch_trainer.progress import progress

    def cells(*texts: str) -> str:
        line = io.StringIO()
        csv.writer(line).writerow(map(as_text, texts))
        return line.getvalue().removesuffix("\r\n")

    points = cells(*data.axis.names) or ",".join(repr(x).removesuffix(".0") for x in data.axis.values)
    print(f"id,class,group,{points}")
    rows = zip(data.ids, data.classes, data.groups, data.spectra, strict=True)
    for *labels, spectrum in rows if sys.stdout.isatty() else progress(rows, "writing", "spectra", len(data)):
        # As exact as repr, and several times as fast.
        values = msgspec.json.encode(spectrum.tolist())[1:-1].decode().replace("null", "")
        print(f"{cells(*labels)},{values}")
