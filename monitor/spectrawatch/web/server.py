"""The read-only HTTP port. It runs on threads of its own, so no client can stall the scoring."""

import re
import socket
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from ipaddress import ip_address
from socketserver import ThreadingTCPServer
from typing import Any, NamedTuple

from spectrawatch.config.schema import HttpSettings
from spectrawatch.daemon.view import DaemonView
from spectrawatch.errors import UserError

MOST_CLIENTS = 64
IDLE_SECONDS = 5
# The live page may use its own files and nothing else, and the browser refuses to parse text as markup.
POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
)
# Any web site can point its own name at 127.0.0.1, and so read a loopback port through a visitor's browser.
LOCAL_HOST = re.compile(r"(localhost|127[\d.]+|\[::1\])(:\d+)?", re.IGNORECASE)


class Page(NamedTuple):
    """The answer to a request."""

    body: bytes
    status: HTTPStatus = HTTPStatus.OK
    content_type: str = "text/plain; charset=utf-8"


def _report(problems: Sequence[str]) -> Page:
    text = "".join(f"{problem}\n" for problem in problems or ["ok"])
    return Page(text.encode(), HTTPStatus.SERVICE_UNAVAILABLE if problems else HTTPStatus.OK)


def _metrics(daemon: DaemonView) -> Page:
    from spectrawatch.web import metrics  # the library is slow to import, and start-up need not wait

    return Page(metrics.render(daemon), content_type=metrics.CONTENT_TYPE)


def _live_page(daemon: DaemonView, path: str, query: str) -> Page:
    from spectrawatch.web import routes  # imported on first use, to keep start-up short

    if found := routes.find(daemon, path, query):
        return Page(found[0], content_type=found[1])
    return Page(f"not found; try /, {', '.join(PAGES)}\n".encode(), HTTPStatus.NOT_FOUND)


PAGES: dict[str, Callable[[DaemonView], Page]] = {
    "/metrics": _metrics,
    "/healthz": lambda daemon: _report([] if daemon.alive else ["the scoring loop has stalled"]),
    "/readyz": lambda daemon: _report(daemon.problems),
}


class _Handler(BaseHTTPRequestHandler):
    server: "Server"
    timeout = IDLE_SECONDS
    server_version, sys_version = "SpectraWatch", ""

    def do_GET(self) -> None:
        path, _, query = self.path.partition("?")
        daemon = self.server.view()
        if self.server.on_loopback and not LOCAL_HOST.fullmatch(self.headers.get("Host", "localhost")):
            page = Page(
                b"on loopback, the Host header must be localhost or its address\n", HTTPStatus.FORBIDDEN
            )
        else:
            page = PAGES[path](daemon) if path in PAGES else _live_page(daemon, path, query)
        self.send_response(page.status)
        self.send_header("Content-Type", page.content_type)
        self.send_header("Content-Length", str(len(page.body)))
        self.send_header("Cache-Control", "no-store")
        self.send_header("X-Content-Type-Options", "nosniff")
        self.send_header("Content-Security-Policy", POLICY)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(page.body)

    def do_HEAD(self) -> None:
        self.do_GET()

    def log_message(self, format: str, *args: Any) -> None:
        """Requests are not logged."""

    def handle(self) -> None:
        with suppress(OSError):  # the client has left, or was dropped to make room
            super().handle()


class Server(ThreadingTCPServer):
    """Serves each request from a new `view()`, on a thread of its own.

    With `MOST_CLIENTS` connected, a new client takes the place of the oldest. A request needs milliseconds,
    so only slow clients are dropped, and no number of them can shut others out.
    """

    allow_reuse_address = daemon_threads = True
    request_queue_size = MOST_CLIENTS

    def __init__(self, settings: HttpSettings, view: Callable[[], DaemonView]) -> None:
        self.view = view
        self._clients: list[socket.socket] = []
        self._clients_lock = threading.Lock()
        self.address_family = socket.AF_INET6 if ":" in settings.address[0] else socket.AF_INET
        try:
            super().__init__(settings.address, _Handler)
        except OSError as error:
            raise UserError(
                f"cannot listen on {settings.listen}: {error.strerror}; change `http.listen`"
            ) from None
        self.on_loopback = ip_address(self.socket.getsockname()[0]).is_loopback

    def start(self) -> None:
        """Serve until the process ends."""
        threading.Thread(target=self.serve_forever, args=(3600,), name="http", daemon=True).start()

    def process_request(self, request: Any, client_address: Any) -> None:
        """Make room for a new client, and start its thread."""
        with self._clients_lock:
            if len(self._clients) >= MOST_CLIENTS:
                with suppress(OSError):
                    self._clients.pop(0).shutdown(socket.SHUT_RDWR)
            self._clients.append(request)
        super().process_request(request, client_address)

    def close_request(self, request: Any) -> None:
        """Free a client's place."""
        with self._clients_lock, suppress(ValueError):
            self._clients.remove(request)
        super().close_request(request)
