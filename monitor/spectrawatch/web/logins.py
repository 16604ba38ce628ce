"""Who is logged in on the page, and how often a password may be guessed."""

import hmac
import math
import secrets
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from ipaddress import ip_address, ip_network
from typing import NamedTuple

from spectrawatch.config import passwords
from spectrawatch.config.passwords import Account
from spectrawatch.web.backend import LOCAL_HOST

SESSION_SECONDS = 12 * 3600
SESSIONS_A_USER = 20
# After this many wrong passwords, each further one doubles the wait before the next.
FREE_GUESSES, FIRST_WAIT_SECONDS, LONGEST_WAIT_SECONDS = 5, 15, 900
REMEMBERED_SECONDS = 4 * LONGEST_WAIT_SECONDS
MOST_UNKNOWN_NAMES = 1000


class ThrottledError(Exception):
    """Too many wrong passwords: the next may be tried in `seconds`."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds


class Login(NamedTuple):
    """A session's token, and the device token with which its browser is recognised at later logins."""

    token: str
    device: str


class _Session(NamedTuple):
    name: str
    account: Account
    ends: float


class _Failures(NamedTuple):
    number: int = 0
    last: float = -math.inf


class Logins:
    """Sessions are in memory, so a restart ends them.

    Wrong passwords are counted by name, and apart from that for each browser in which the user has logged in
    before. So guesses delay no other user, and not even this one in a usual browser. Addresses cannot tell
    visitors apart, since through a proxy or a tunnel all have the same.
    """

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock, self._changing, self._hashing = clock, threading.Lock(), threading.Lock()
        self._sessions: dict[str, _Session] = {}
        self._failures: dict[tuple[str, str], _Failures] = {}
        self._hash_seconds = 0.0

    def log_in(
        self, accounts: Mapping[str, Account], name: str, password: str, device: str = ""
    ) -> Login | None:
        """A new session, or None for a wrong name or password. Raises ThrottledError."""
        account = accounts.get(name)
        if not (account and _is_device_of(account, name, device)):
            device = ""
        # Counted before the check, so that guesses sent at once cannot all be the first.
        self._count_failure(accounts, (name, device))
        if not (self._matches(password, account) and account):
            return None
        with self._changing:
            self._failures.pop((name, device), None)
            own = [token for token, session in self._sessions.items() if session.name == name]
            for token in own[: 1 - SESSIONS_A_USER]:
                del self._sessions[token]
            token = secrets.token_urlsafe(32)
            self._sessions[token] = _Session(name, account, self._clock() + SESSION_SECONDS)
        return Login(token, device or _device_token(account, name, secrets.token_hex(16)))

    def user(self, accounts: Mapping[str, Account], token: str) -> str | None:
        """Whose session this is. It ends for good when its user is removed or gets another password."""
        session = self._sessions.get(token)
        if session and self._clock() < session.ends and accounts.get(session.name) is session.account:
            return session.name
        return None

    def log_out(self, token: str) -> None:
        """End a session."""
        with self._changing:
            self._sessions.pop(token, None)

    def _count_failure(self, accounts: Mapping[str, Account], key: tuple[str, str]) -> None:
        with self._changing:
            now = self._clock()
            number, last = self._failures.get(key, _Failures())
            if number >= FREE_GUESSES:
                wait = min(FIRST_WAIT_SECONDS << (number - FREE_GUESSES), LONGEST_WAIT_SECONDS)
                if now < last + wait:
                    raise ThrottledError(last + wait - now)
            self._failures = {k: f for k, f in self._failures.items() if now - f.last < REMEMBERED_SECONDS}
            self._failures[key] = _Failures(self._failures.pop(key, _Failures()).number + 1, now)
            for oldest in [k for k in self._failures if k[0] not in accounts][:-MOST_UNKNOWN_NAMES]:
                del self._failures[oldest]

    def _matches(self, password: str, account: Account | None) -> bool:
        """An unknown name takes as long as a known one, but no processor time, which the scoring needs."""
        if not account and self._hash_seconds:
            time.sleep(self._hash_seconds)
            return False
        with self._hashing:
            began = time.perf_counter()
            is_right = passwords.matches(password, account.hashed if account else passwords.NOBODY)
            self._hash_seconds = time.perf_counter() - began
        return is_right


def _device_token(account: Account, name: str, number: str) -> str:
    """Signed with the password's hash, so it outlasts a restart and ends with a change of password."""
    signature = hmac.digest(account.hashed.encode(), f"{number}:{name}".encode(), "sha256")
    return f"{number}:{signature.hex()}"


def _is_device_of(account: Account, name: str, device: str) -> bool:
    expected = _device_token(account, name, device.partition(":")[0])
    return hmac.compare_digest(expected.encode(), device.encode())


def is_private_path(peer: str, origin: str | None, trusted_proxies: Sequence[str]) -> bool:
    """Whether a secret from this address has crossed no network in the clear.

    `origin` is the address in the browser, which may be that of a proxy.
    """
    address = ip_address(peer.partition("%")[0])
    address = getattr(address, "ipv4_mapped", None) or address
    is_trusted = address.is_loopback or any(address in ip_network(network) for network in trusted_proxies)
    scheme, _, host = (origin or "http://localhost").partition("://")
    return is_trusted and (scheme == "https" or bool(LOCAL_HOST.fullmatch(host)))
