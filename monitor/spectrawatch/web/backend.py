"""What the web threads know of the daemon, and of the names by which it is reached."""

import re
from typing import Protocol

from spectrawatch.daemon.view import DaemonView
from spectrawatch.events import Event

LOCAL_HOST = re.compile(r"(localhost|127(\.\d{1,3}){1,3}|\[::1\])(:\d+)?", re.IGNORECASE)


class Backend(Protocol):
    """All that the web threads may do with the daemon."""

    def view(self) -> DaemonView:
        """A frozen copy of the present state."""

    def command(self, line: str, payload: bytes) -> Event | None:
        """Pass on a command as MQTT would. Gives the answer, if one came."""
