"""Who is logged in on the page, and how often a password may be guessed."""

import secrets
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from ipaddress import ip_address, ip_network
from typing import NamedTuple

from spectrawatch.config import passwords
from spectrawatch.web.backend import LOCAL_HOST

SESSION_SECONDS = 12 * 3600
SESSIONS_A_USER = 20
# After this many wrong passwords for one name, each further one doubles the wait before the next.
FREE_GUESSES, FIRST_WAIT_SECONDS, LONGEST_WAIT_SECONDS = 5, 15, 900
# Wrong passwords for all names together. Each costs processor time, which the scoring needs.
GUESSES_A_MINUTE = 20
REMEMBERED_SECONDS = 4 * LONGEST_WAIT_SECONDS


class ThrottledError(Exception):
    """Too many wrong passwords: the next may be tried in `seconds`."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds


class _Session(NamedTuple):
    name: str
    hashed: str
    ends: float


class Logins:
    """Sessions are in memory, so a restart ends them. `users` maps each name to its password's hash."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock, self._checking = clock, threading.Lock()
        self._sessions: dict[str, _Session] = {}
        self._failures: dict[str, tuple[int, float]] = {}
        self._latest_failures: deque[float] = deque(maxlen=GUESSES_A_MINUTE)

    def log_in(self, users: Mapping[str, str], name: str, password: str) -> str | None:
        """A new session's token, or None for a wrong name or password. Raises ThrottledError."""
        with self._checking:
            now = self._clock()
            self._failures = {n: f for n, f in self._failures.items() if now - f[1] < REMEMBERED_SECONDS}
            if (wait := self._allowed_at(name) - now) > 0:
                raise ThrottledError(wait)
            if not (passwords.matches(password, users.get(name, passwords.NOBODY)) and name in users):
                self._failures[name] = self._failures.get(name, (0, 0))[0] + 1, now
                self._latest_failures.append(now)
                return None
            self._failures.pop(name, None)
            own = [token for token, session in list(self._sessions.items()) if session.name == name]
            for token in own[: 1 - SESSIONS_A_USER]:
                self.log_out(token)
            token = secrets.token_urlsafe(32)
            self._sessions[token] = _Session(name, users[name], now + SESSION_SECONDS)
            return token

    def user(self, users: Mapping[str, str], token: str) -> str | None:
        """Whose session this is. It ends when its user is removed or gets another password."""
        session = self._sessions.get(token)
        if session and self._clock() < session.ends and users.get(session.name) == session.hashed:
            return session.name
        self.log_out(token)
        return None

    def log_out(self, token: str) -> None:
        """End a session."""
        self._sessions.pop(token, None)

    def _allowed_at(self, name: str) -> float:
        count, last = self._failures.get(name, (0, 0))
        times = [float("-inf")]
        if count >= FREE_GUESSES:
            times.append(last + min(FIRST_WAIT_SECONDS << (count - FREE_GUESSES), LONGEST_WAIT_SECONDS))
        if len(self._latest_failures) == GUESSES_A_MINUTE:
            times.append(self._latest_failures[0] + 60)
        return max(times)


def is_private_path(peer: str, origin: str | None, trusted_proxies: Sequence[str]) -> bool:
    """Whether a secret from this address has crossed no network in the clear.

    `origin` is the address in the browser, which may be that of a proxy.
    """
    address = ip_address(peer.partition("%")[0])
    address = getattr(address, "ipv4_mapped", None) or address
    near = address.is_loopback or any(address in ip_network(network) for network in trusted_proxies)
    scheme, _, host = (origin or "http://localhost").partition("://")
    return near and (scheme == "https" or bool(LOCAL_HOST.fullmatch(host)))
