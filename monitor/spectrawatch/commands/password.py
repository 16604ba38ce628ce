"""`spectrawatch password`: the hash of a password, for a user of the live page."""

import argparse
import getpass
import sys

from spectrawatch.config.passwords import LONGEST, hash_password
from spectrawatch.errors import UserError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """There are no options, so that no password stands in a shell's history."""
    parser.epilog = "It asks for the password, or reads it from standard input."


def run(_args: argparse.Namespace) -> None:
    """Print the hash."""
    if not sys.stdin.isatty():
        print(hash_password(sys.stdin.readline(LONGEST + 3).rstrip("\r\n")))
        return
    try:
        hashed = hash_password(password := getpass.getpass())
        if getpass.getpass("Again: ") != password:
            raise UserError("the two passwords differ")
    except EOFError:
        raise UserError("no password was given") from None
    print(hashed)
    print("Put this after the user's name in `http.users`, then run `spectrawatch reload`.", file=sys.stderr)
