"""Commands from a line's topic or the page: each is obeyed at most once, and answered with an event."""

import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress

import msgspec

from spectrawatch.base.clock import Now
from spectrawatch.errors import UserError
from spectrawatch.events import Command, Event, Label
from spectrawatch.journal.writer import Journal
from spectrawatch.line.judge import Line
from spectrawatch.line.outcome import Outcome

MOST_BYTES = 10_000


class Submitted:
    """A command from another thread. The loop sets `answer`, which counts once `held` is false."""

    def __init__(self, line: str, payload: bytes) -> None:
        self.line, self.payload = line, payload
        self.answer: Event | None = None
        self.held: Callable[[], float] = float
        self.taken = threading.Event()


def submit(queue: deque[Submitted], line: str, payload: bytes, seconds: float) -> Event | None:
    """Queue a command for the loop. Gives the answer once it is stored, or None if none came in `seconds`."""
    queue.append(command := Submitted(line, payload))
    if not command.taken.wait(seconds):
        with suppress(ValueError):  # the loop has just taken it
            queue.remove(command)
            return None
        command.taken.wait(seconds)
    while command.held():
        time.sleep(0.005)
    return command.answer


class _Sender(msgspec.Struct):
    """Enough of a faulty command to address its answer."""

    id: Label | None = None
    by: Label | None = None


def answer(line: Line, payload: bytes, journal: Journal, now: Now) -> Outcome:
    """Decode a command and pass it to the line, unless it is faulty or was answered before."""
    sender = _Sender()
    try:
        if len(payload) > MOST_BYTES:
            raise UserError(f"a command holds at most {MOST_BYTES:,} bytes")
        with suppress(msgspec.MsgspecError):
            sender = msgspec.json.decode(payload, type=_Sender)
        command = msgspec.json.decode(payload, type=Command)
    except (UserError, msgspec.MsgspecError, UnicodeError, RecursionError) as error:
        message = f"The command was refused: {error}."
        refusal = Event(type="command", change="refused", message=message, command_id=sender.id, by=sender.by)
        return line.report(refusal, now)
    if journal.has_answered(line.name, command.id):
        return line.report(command.answer("repeated", "A command with this id was answered before."), now)
    return line.obey(command, now)
