"""A line's command topic: each command is obeyed at most once, and answered with an event."""

from contextlib import suppress

import msgspec

from spectrawatch.base.clock import Now
from spectrawatch.errors import UserError
from spectrawatch.events import Command, Event, Label
from spectrawatch.journal.writer import Journal
from spectrawatch.line.judge import Line

MOST_BYTES = 10_000


class _Sender(msgspec.Struct):
    """Enough of a faulty command to address its answer."""

    id: Label | None = None
    by: Label | None = None


def answer(line: Line, payload: bytes, journal: Journal, now: Now) -> None:
    event = Event(type="command", change="refused", message="")
    try:
        if len(payload) > MOST_BYTES:
            raise UserError(f"a command holds at most {MOST_BYTES:,} bytes")
        with suppress(msgspec.MsgspecError):
            sender = msgspec.json.decode(payload, type=_Sender)
            event.command_id, event.by = sender.id, sender.by
        command = msgspec.json.decode(payload, type=Command)
        event.kind, event.why, event.product = command.kind, command.why or None, command.product
        if journal.has_answered(line.name, command.id):
            event.change, event.message = "repeated", "A command with this id was answered before."
        else:
            event.message, event.change = _obey(line, command, now), "obeyed"
    except (UserError, msgspec.MsgspecError, UnicodeError, RecursionError) as error:
        event.message = f"The command was refused: {error}."
    line.tally.commands[event.change] += 1
    line.emit(event)


def _obey(line: Line, command: Command, now: Now) -> str:
    if command.expires and command.expires.timestamp() < now.wall:
        raise UserError("it expired before it arrived")
    if command.command == "set_product":
        return line.set_product(command.product)
    return line.panel.obey(command, now)
