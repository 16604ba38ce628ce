"""The accounts and password hashes of `http.users`. PBKDF2 needs no memory, unlike scrypt."""

import hashlib
import hmac
import os
import re
import unicodedata
from collections.abc import Mapping
from typing import NamedTuple

from spectrawatch.errors import UserError

ROUNDS = 600_000
SHORTEST, LONGEST = 8, 200
HASH = re.compile(r"pbkdf2-sha256:([1-9][0-9]{0,6}):([0-9a-f]{32}):([0-9a-f]{64})")
# Checked in place of an unknown user's, so that the time of the answer does not tell who exists.
NOBODY = f"pbkdf2-sha256:{ROUNDS}:{'0' * 32}:{'0' * 64}"


class Account(NamedTuple):
    """A user's password hash. A login holds only as long as the daemon keeps this very object."""

    hashed: str


def accounts(users: Mapping[str, str], before: Mapping[str, Account]) -> dict[str, Account]:
    """Each user's account: the one from `before` if the hash is the same, and otherwise a new one."""
    kept = {name: account for name, account in before.items() if users.get(name) == account.hashed}
    return {name: Account(hashed) for name, hashed in users.items()} | kept


def hash_password(password: str, rounds: int = ROUNDS) -> str:
    """The text to put in the configuration. Raises UserError for a password that is too short or too long."""
    if not SHORTEST <= len(password) <= LONGEST:
        raise UserError(f"a password has {SHORTEST} to {LONGEST} characters, and this has {len(password)}")
    salt = os.urandom(16).hex()
    return f"pbkdf2-sha256:{rounds}:{salt}:{_digest(password, salt, rounds)}"


def matches(password: str, hashed: str) -> bool:
    """Whether `hashed` was made from this password."""
    _, rounds, salt, digest = hashed.split(":")
    return hmac.compare_digest(_digest(password, salt, int(rounds)), digest)


def _digest(password: str, salt: str, rounds: int) -> str:
    # Keyboards differ in whether they send an accented letter as one character or two.
    typed = unicodedata.normalize("NFKC", password).encode(errors="surrogatepass")
    return hashlib.pbkdf2_hmac("sha256", typed, bytes.fromhex(salt), rounds).hex()
