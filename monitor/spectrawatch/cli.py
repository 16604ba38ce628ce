"""The `spectrawatch` command. Only the subcommand that was asked for is imported."""

import argparse
import atexit
import gc
import importlib
import os
import sys
from collections.abc import Sequence

from spectrawatch.errors import UserError

EDGE, TRAINER = "spectrawatch", "spectrawatch_trainer"
COMMANDS = {
    "demo": (TRAINER, "watch a real fermentation run leave its reference class, with no set-up"),
    "train": (TRAINER, "learn good product from reference spectra and write a bundle"),
    "score": (TRAINER, "judge the spectra in files, and back-test the quality alarm"),
    "compare": (TRAINER, "run the methods on the same splits of your data"),
    "challenge": (TRAINER, "find the smallest made-up faults that a model would catch"),
    "update": (TRAINER, "make a model's successor, which also accepts new good spectra"),
    "transfer": (TRAINER, "move a model to another instrument, from about ten spectra measured there"),
    "inspect": (TRAINER, "show what was understood of data files or a model"),
    "replay": (TRAINER, "publish the spectra in files as MQTT readings"),
    "watch": (TRAINER, "publish each new spectrum file in a folder as an MQTT reading"),
    "record": (EDGE, "save the readings of an MQTT topic as a table"),
    "run": (EDGE, "score live readings and publish verdicts, alarms and metrics"),
    "reload": (EDGE, "make the running daemon read its configuration again"),
    "promote": (EDGE, "try a model on a line's recent history, and make it live"),
    "rollback": (EDGE, "put a line's previous model back"),
    "check": (EDGE, "verify a configuration and its models without connecting"),
    "alarms": (EDGE, "list, acknowledge and shelve alarms, and export their history"),
    "password": (EDGE, "make the password hash of a user who may give commands on the live page"),
    "history": (EDGE, "export the readings that the daemon has judged, with their spectra if asked"),
    "lot": (EDGE, "give the record of a lot, a shift or a day, with its conclusion"),
}


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version  # slow to import, so only when asked

        print("spectrawatch", version("spectrawatch"))
        parser.exit()


def main(argv: Sequence[str] | None = None) -> int:
    """Run a subcommand and return its exit status."""
    words = list(sys.argv[1:] if argv is None else argv)
    # Searching the scientific libraries for cycles, as they load and at exit, slows a short run.
    gc.set_threshold(10_000)
    atexit.register(gc.freeze)
    try:
        args = parse(words)
        args.run(args)
        sys.stdout.flush()
    except ModuleNotFoundError as error:
        if COMMANDS[words[0]][0] != TRAINER:
            raise
        name, extra = ("watch", "watch") if words[0] == "watch" else ("training", "train")
        return _fail(
            f"`spectrawatch {words[0]}` needs the {name} extra ({error.name} is missing). "
            f'In a clone of the project, run: pip install ".[{extra}]"'
        )
    except BrokenPipeError:
        # The reader, such as `head`, has seen enough; keep Python from flushing into the pipe at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except UserError as error:
        return _fail(str(error))
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except MemoryError:
        return _fail(
            "there is not enough memory for this; use fewer spectra or fewer points, or a machine with more"
        )
    except KeyboardInterrupt:
        return 130
    return 0


def parse(words: list[str]) -> argparse.Namespace:
    """The options, with the subcommand's function as `run`."""
    parser = argparse.ArgumentParser(prog="spectrawatch", description="A quality monitor for spectrometers.")
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    subparsers = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, (package, summary) in COMMANDS.items():
        subparser = subparsers.add_parser(
            name, help=summary, description=f"{summary[0].upper()}{summary[1:]}."
        )
        if words[:1] == [name]:
            module = importlib.import_module(f"{package}.commands.{name}")
            module.add_arguments(subparser)
            subparser.set_defaults(run=module.run)
    return parser.parse_args(words or ["--help"])


def _fail(message: str) -> int:
    print(f"error: {message}", file=sys.stderr)
    return 1
