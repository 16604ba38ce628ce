"""Sending a command to a running daemon, and waiting for its answer."""

from contextlib import suppress

import msgspec

from spectrawatch.config.schema import Config
from spectrawatch.errors import UserError
from spectrawatch.events import Command, Event
from spectrawatch.mqtt.settings import BrokerSettings
from spectrawatch.mqtt.short_session import ShortSession


def send_command(config: Config, broker: BrokerSettings, line: str, command: Command, seconds: float) -> str:
    """The daemon's answer if it obeyed within `seconds`; otherwise a UserError."""
    with ShortSession(broker) as session:
        session.subscribe(config.topic(line, "event"))
        session.publish(config.topic(line, "command"), msgspec.json.encode(command))
        for message in session.messages(seconds):
            event = None
            with suppress(msgspec.MsgspecError):
                event = msgspec.json.decode(message.payload, type=Event)
            if event and event.type == "command" and event.command_id == command.id:
                if event.change != "obeyed":
                    raise UserError(event.message)
                return event.message
    raise UserError(
        f"no answer from {config.name} in {seconds:g} s, and the command has now expired. Check that the "
        f"daemon is running, and that this login may use {config.topic(line, 'command')} and "
        f"{config.topic(line, 'event')}"
    )
