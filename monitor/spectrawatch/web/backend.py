"""What the web threads may use of the daemon, and the constants that they share."""

import re
from collections.abc import Mapping
from typing import Protocol

from spectrawatch.config.passwords import Account
from spectrawatch.config.schema import Config
from spectrawatch.daemon.view import DaemonView
from spectrawatch.events import Event

LOCAL_HOST = re.compile(r"(localhost|127(\.\d{1,3}){1,3}|\[::1\])(:\d+)?", re.IGNORECASE)
MOST_DOWNLOADS = 3  # each takes over 1 MB


class Backend(Protocol):
    """All that the web threads may do with the daemon."""

    @property
    def config(self) -> Config:
        """The settings in force."""

    @property
    def accounts(self) -> Mapping[str, Account]:
        """The page's users, by name."""

    def view(self) -> DaemonView:
        """A frozen copy of the present state."""

    def command(self, line: str, payload: bytes) -> Event | None:
        """Pass on a command as MQTT would. Gives the answer, if one came."""
