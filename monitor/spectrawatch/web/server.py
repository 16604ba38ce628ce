"""The HTTP port. It runs on threads of its own, so no client can stall the scoring."""

import logging
import socket
import threading
from contextlib import suppress
from ipaddress import ip_address
from typing import Any

from waitress.adjustments import Adjustments
from waitress.server import TcpWSGIServer
from waitress.task import ThreadedTaskDispatcher

from spectrawatch.base.log import Log
from spectrawatch.config.schema import HttpSettings
from spectrawatch.errors import UserError
from spectrawatch.web.application import PROBES, Application
from spectrawatch.web.backend import MOST_DOWNLOADS, Backend

MOST_CLIENTS = 64
IDLE_SECONDS = 30
MOST_REQUEST_BYTES = 16_384
# Each kind of request has its own threads, so that a health check never waits for a download.
# The history has one, which bounds what its readers can take from the scoring.
# Downloads have one to spare, which refuses those that are too many. Guesses at unknown names only sleep.
THREADS = {"page": 2, "probes": 2, "history": 1, "download": MOST_DOWNLOADS + 1, "login": 8, "command": 2}
LIMITS: dict[str, Any] = {
    "ident": "SpectraWatch",
    "connection_limit": 10 * MOST_CLIENTS,
    "max_request_header_size": 4 * MOST_REQUEST_BYTES,  # cookies of other services on this host come too
    "max_request_body_size": MOST_REQUEST_BYTES,
    # A download waits for its reader long before it would overflow into a temporary file.
    "outbuf_high_watermark": 32_000,
    "outbuf_overflow": 16_000_000,
    "cleanup_interval": 5,
    "asyncore_loop_timeout": 5,
    "asyncore_use_poll": True,
}


class Server(TcpWSGIServer):
    """waitress, with threads for each kind of request, and limits on what slow clients can hold.

    With `MOST_CLIENTS` connected, a new client takes the place of an idle one, the oldest first.
    """

    active_channels: Any  # a dictionary of the clients, which the published types mistake for one client

    def __init__(self, settings: HttpSettings, backend: Backend, log: Log) -> None:
        listener = _listen(settings)
        address = listener.getsockname()
        self.port: int = address[1]
        self._pools = {"page": ThreadedTaskDispatcher()}
        # It would tell of every queued request and dropped client, and not in the log's format.
        logging.getLogger("waitress").setLevel(logging.CRITICAL + 1)
        super().__init__(
            Application(backend, log, on_loopback=ip_address(address[0]).is_loopback),
            _sock=listener,
            dispatcher=self._pools["page"],
            adj=Adjustments(sockets=[listener], **LIMITS),
            sockinfo=(listener.family, listener.type, listener.proto, address),
            bind_socket=False,
        )

    def start(self) -> None:
        """Serve until the process ends."""
        threading.Thread(target=self.run, name="http", daemon=True).start()

    def add_task(self, task: Any) -> None:
        """Queue a client's next request for the threads of its kind, which start as they are needed."""
        if len(task.requests) > 1:
            # A client that sends many requests ahead and reads no answer would hold a thread.
            del task.requests[1:]
            task.requests[0].headers["CONNECTION"] = "close"
        path = getattr(task.requests[0], "path", "")  # a malformed request has none
        kind = "probes" if path in PROBES else path.lstrip("/").partition("/")[0]
        kind = kind if kind in THREADS else "page"
        pool = self._pools.setdefault(kind, ThreadedTaskDispatcher())
        with pool.lock:
            needed = max(pool.active_count + len(pool.queue) + 1, len(pool.threads))
        pool.set_thread_count(min(needed, THREADS[kind]))
        pool.add_task(task)

    def handle_accept(self) -> None:
        """Take a client, and make room for the next."""
        super().handle_accept()
        clients = list(self.active_channels.values())
        if len(clients) > MOST_CLIENTS:
            # The newest has had no time to send its request.
            min(clients[:-1], key=_is_served).handle_close()

    def maintenance(self, now: float) -> None:
        """Drop clients that neither send nor read. waitress would keep one that holds a thread."""
        for client in list(self.active_channels.values()):
            stalled = client.total_outbufs_len or not client.requests
            if stalled and now - client.last_activity > IDLE_SECONDS:
                # Closed now, before the poll, its descriptor and its events could pass to a new client.
                with suppress(OSError):
                    client.socket.shutdown(socket.SHUT_RDWR)


def _is_served(client: Any) -> bool:
    return bool(client.requests or client.total_outbufs_len)


def _listen(settings: HttpSettings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.address[0] else socket.AF_INET
    try:
        # On IPv6, `[::]` takes IPv4 clients too.
        both = settings.address[0] == "::" and socket.has_dualstack_ipv6()
        return socket.create_server(settings.address, family=family, dualstack_ipv6=both)
    except OSError as error:
        cause = str(error.strerror).partition(" (while")[0]
        raise UserError(f"cannot listen on {settings.listen}: {cause}; change `http.listen`") from None
