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
        print(hash_password(_piped()))
        return
    try:
        hashed = hash_password(password := getpass.getpass())
        if getpass.getpass("Again: ") != password:
            raise UserError("the two passwords differ")
    except EOFError:
        raise UserError("no password was given") from None
    print(hashed)
    print("Put this after the user's name in `http.users`, then run `spectrawatch reload`.", file=sys.stderr)


def _piped() -> str:
    """The first line of standard input. Read wrongly, it would give a hash that no typed password matches."""
    # UTF-8 takes up to 4 bytes for a character, the byte order mark and the line's end included.
    line = sys.stdin.buffer.readline(4 * (LONGEST + 3))
    try:
        return line.decode("utf-8-sig").rstrip("\r\n")
    except UnicodeDecodeError:
        raise UserError(
            f"standard input must be one line of UTF-8, of at most {LONGEST} characters"
        ) from None
