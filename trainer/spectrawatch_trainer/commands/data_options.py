"""The DATA argument and the reading options that every command with data files shares."""

import argparse
import io
import sys
from pathlib import Path

import msgspec

from spectrawatch.errors import UserError
from spectrawatch_trainer.readers.options import ReadOptions

_OPTIONS = {
    "id_column": ("NAME", "the column that names each spectrum"),
    "class_column": ("NAME", "the column that holds the class"),
    "group_column": ("NAME", "the column that holds the batch, or marks replicates"),
    "ignore_columns": ("NAME,...", "columns to leave out"),
    "labels": ("FILE", "a table that gives each id its class and group"),
    "orientation": ("rows|columns", "whether a spectrum is a row or a column"),
    "header_row": ("N", "the row that holds the column names; 0 if there is none"),
    "x_column": ("NAME", "with spectra in columns: the axis, by name or number"),
    "y_column": ("NAME", "with spectra in columns: the spectrum, by name or number, or `all`"),
    "axis_unit": ("nm|cm-1|um", "the unit of files that state none"),
    "sheet": ("NAME", "the sheet of a workbook"),
    "block": ("N", "the block of a JCAMP-DX or OPUS file that holds several"),
    "separator": ("MARK", "what stands between cells: , ; | tab or space"),
    "decimal": (".|,", "the decimal mark"),
    "encoding": ("NAME", "the encoding of text files, such as cp1252 (default: UTF-8)"),
}


def add_data_arguments(parser: argparse.ArgumentParser) -> None:
    """Add DATA and the options that say how to read it."""
    parser.add_argument("data", type=Path, nargs="+", metavar="DATA", help="files or folders of spectra")
    add_reading_arguments(parser)


def add_reading_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options that say how to read files of spectra."""
    group = parser.add_argument_group("reading the data", "Needed only where a file leaves a doubt.")
    for name, (metavar, summary) in _OPTIONS.items():
        group.add_argument(f"--{name.replace('_', '-')}", metavar=metavar, help=summary)


def print_in_utf8() -> None:
    """Ids may be in any script, whatever the locale can spell."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")


def read_options(args: argparse.Namespace, base: ReadOptions | None = None) -> ReadOptions:
    """The options given on the command line, laid over `base`."""
    options = base or ReadOptions()
    for name, (metavar, _) in _OPTIONS.items():
        if (text := getattr(args, name)) is None:
            continue
        value = text.split(",") if name == "ignore_columns" else text
        try:
            options = msgspec.convert(
                msgspec.structs.asdict(options) | {name: value}, ReadOptions, strict=False
            )
        except msgspec.ValidationError as error:
            option = f"--{name.replace('_', '-')}"
            raise UserError(
                f"{option} cannot be {text!r}. It takes {metavar}: {_OPTIONS[name][1]}"
            ) from error
    return options
