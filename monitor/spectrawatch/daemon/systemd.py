"""Telling systemd that the daemon has started and is alive, by the protocol of sd_notify(3)."""

import os
import socket
from contextlib import suppress


class Systemd:
    """Does nothing unless the process runs in a unit of `Type=notify`."""

    def __init__(self) -> None:
        address = os.environ.get("NOTIFY_SOCKET", "")
        self._address = f"\0{address[1:]}" if address.startswith("@") else address

    def notify(self, state: str) -> None:
        """Send a state such as `READY=1`, without waiting."""
        if self._address:
            with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
                channel.sendto(state.encode(), socket.MSG_DONTWAIT, self._address)
