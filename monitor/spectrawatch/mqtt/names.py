"""The client ids and topics that follow from the daemon's name, and the check that it is unique."""

import os
import socket
import time
import zlib
from typing import Literal, NamedTuple

import msgspec

from spectrawatch.errors import UserError
from spectrawatch.mqtt.settings import DEFAULT_PREFIX
from spectrawatch.mqtt.wire import Arrival

# How long a new daemon waits for another of its name to answer, by the status that the broker holds.
# `online` also outlives a power cut, and there is none if the broker retains nothing or hides it.
WAIT_SECONDS = {b"offline": 0.0, b"online": 5.0}
WAIT_WITHOUT_STATUS_SECONDS, WAIT_FOR_NEW_NAME_SECONDS = 0.5, 0.02


class Names(NamedTuple):
    """A name holds no colon, so the client ids of two daemons never meet.

    Daemons under different prefixes cannot hear each other, so their ids differ even if their names do not.
    """

    daemon: str
    prefix: str

    def client_id(self, role: str) -> str:
        """The id of one of the daemon's connections."""
        mark = "" if self.prefix == DEFAULT_PREFIX else f":{zlib.crc32(self.prefix.encode()):08x}"
        return f"{self.daemon}:{role}{mark}"

    def session(self, line: str) -> str:
        """The client id of a line's session."""
        return self.client_id(f"line:{line}")

    def line_of(self, session: str) -> str | None:
        """The line that a session was made for. Version 0.1 kept one for all, under the bare name."""
        return None if session == self.daemon else session.split(":")[2]

    @property
    def probe(self) -> str:
        """The topic on which the daemon sends to itself, and to any other of its name."""
        return f"{self.prefix}/{self.daemon}/probe"

    @property
    def status(self) -> str:
        """The topic that says whether the daemon is online."""
        return f"{self.prefix}/{self.daemon}/status"


class _Claim(msgspec.Struct):
    says: Literal["question", "answer"]
    run: str
    host: str
    seconds: float
    """How long the sender has had the name."""


class NameClaim:
    """Before it connects, a daemon asks who has its name. Of two, the one that has had it longer keeps it."""

    def __init__(self, name: str) -> None:
        self.since: float | None = None
        self._name, self._run = name, os.urandom(8).hex()

    def question(self) -> bytes:
        """The message to publish on the daemon's probe topic."""
        return self._message("question")

    def hear(self, arrival: Arrival) -> bytes | None:
        """The answer to a message on that topic, if it needs one. Raises a UserError if we must give way."""
        try:
            other = msgspec.json.decode(arrival.payload, type=_Claim)
        except (msgspec.MsgspecError, UnicodeError, RecursionError):
            return None
        if other.run == self._run or arrival.retained:
            return None
        if other.seconds > self._seconds():
            raise UserError(
                f"another daemon named {self._name} is running on this broker, on the host "
                f"{other.host[:100]!r}. Give this one its own `name`, or stop the other first"
            )
        return self._message("answer") if other.says == "question" else None

    def _seconds(self) -> float:
        return 0.0 if self.since is None else time.monotonic() - self.since

    def _message(self, says: Literal["question", "answer"]) -> bytes:
        return msgspec.json.encode(_Claim(says, self._run, socket.gethostname(), self._seconds()))
