"""The page's login and commands.

A session's token travels in a header that only the page's own script sets. No cookie is used, so another
site can send nothing in a visitor's name.
"""

import math
import os
from typing import Annotated, Any, TypeVar

import msgspec
from bottle import HTTPError, request
from msgspec import Meta

from spectrawatch.base.log import Log
from spectrawatch.config.passwords import LONGEST
from spectrawatch.events import Label
from spectrawatch.web.backend import Backend
from spectrawatch.web.logins import Logins, ThrottledError, is_private_path

T = TypeVar("T")
REFUSALS = {
    "no_users": "This page is read-only, since `http.users` names nobody.",
    "not_private": "A password would cross the network in the clear. Use HTTPS or an SSH tunnel.",
}


class _Credentials(msgspec.Struct):
    name: Label
    password: Annotated[str, Meta(max_length=LONGEST)]
    device: Annotated[str, Meta(max_length=200)] = ""


class Controls:
    """Answers the request that bottle is serving on this thread."""

    def __init__(self, backend: Backend, log: Log) -> None:
        self._backend, self._log, self._logins = backend, log, Logins()

    def access(self) -> dict[str, str | None]:
        """The visitor's `user`, and the `obstacle` to logging in, as a key of `REFUSALS`."""
        return {"user": self._user(), "obstacle": self._obstacle()}

    def log_in(self) -> dict[str, str]:
        """Start a session."""
        self._admit()
        given, accounts = _body(_Credentials), self._backend.accounts
        name = given.name.strip()
        try:
            login = self._logins.log_in(accounts, name, given.password, given.device)
        except ThrottledError as error:
            wait = math.ceil(error.seconds)
            message = f"Too many wrong passwords for this name. Try again in {wait} s."
            raise HTTPError(429, message, headers={"Retry-After": str(wait)}) from None
        # An unknown name is not logged, since it may be a password typed in the wrong field.
        about = {"user": name if name in accounts else None, "address": request.environ["REMOTE_ADDR"]}
        if not login:
            self._log.throttled("warning", "login refused", about["user"] or "", **about)
            raise HTTPError(401, "The name or the password is wrong.")
        self._log.info("login", **about)
        return login._asdict()

    def log_out(self) -> dict[str, str]:
        """End the visitor's session."""
        self._logins.log_out(_token())
        return {}

    def command(self, line: str) -> dict[str, str]:
        """Pass on a command, in the name of the user who is logged in."""
        self._admit()
        if not (user := self._user()):
            raise HTTPError(401, "Log in to give commands.")
        fields = _body(dict[str, Any]) | {"id": os.urandom(16).hex(), "by": user}
        if not (answer := self._backend.command(line, msgspec.json.encode(fields))):
            raise HTTPError(503, "The monitor did not take the command. Look at the line, and try again.")
        if answer.change != "obeyed":
            raise HTTPError(409, answer.message)
        return {"message": answer.message}

    def _user(self) -> str | None:
        return self._logins.user(self._backend.accounts, _token())

    def _admit(self) -> None:
        # Another site may send JSON only after a preflight request, and none is ever granted.
        is_json = request.content_type.partition(";")[0].strip() == "application/json"
        if not is_json or request.get_header("Sec-Fetch-Site", "same-origin") != "same-origin":
            raise HTTPError(403, "Only the page itself may send this.")
        if obstacle := self._obstacle():
            raise HTTPError(403, REFUSALS[obstacle])

    def _obstacle(self) -> str | None:
        settings = self._backend.config.http
        if not settings.users:
            return "no_users"
        peer, origin = request.environ["REMOTE_ADDR"], request.environ.get("HTTP_ORIGIN")
        return None if is_private_path(peer, origin, settings.trusted_proxies) else "not_private"


def _token() -> str:
    # Not `Authorization`, which a proxy may use for a login of its own.
    return str(request.environ.get("HTTP_X_SESSION", ""))


def _body(kind: type[T]) -> T:
    try:
        return msgspec.json.decode(request.body.read(), type=kind)
    except (msgspec.MsgspecError, UnicodeError, RecursionError) as error:
        raise HTTPError(400, f"The request cannot be read: {error}.") from None
