"""The WSGI application: the guards of every request, metrics and health. The page is loaded on first use."""

import threading
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from spectrawatch.base.log import Log
from spectrawatch.daemon.view import DaemonView
from spectrawatch.web.backend import LOCAL_HOST, Backend

if TYPE_CHECKING:
    from wsgiref.types import StartResponse, WSGIApplication

PROBES = ("/metrics", "/healthz", "/readyz")
# The live page may use its own files and nothing else, and the browser refuses to parse text as markup.
# The tab's icon is a `data:` address, since it must change when the daemon no longer answers.
POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
)
HEADERS = {
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
    "Content-Security-Policy": POLICY,
    "Cross-Origin-Resource-Policy": "same-origin",
}
TEXT = "text/plain; charset=utf-8"


class Application:
    """`on_loopback` says that the port listens on a loopback address."""

    def __init__(self, backend: Backend, log: Log, on_loopback: bool) -> None:
        self._backend, self._log, self._on_loopback = backend, log, on_loopback
        self._page: WSGIApplication | None = None
        self._loading = threading.Lock()

    def __call__(self, environ: dict[str, Any], start_response: "StartResponse") -> Iterable[bytes]:
        """Answer one request."""

        def start(status: str, headers: list[tuple[str, str]], exc_info: Any = None) -> Any:
            return start_response(status, list((HEADERS | dict(headers)).items()), exc_info)

        def answer(status: str, body: bytes, content_type: str = TEXT) -> list[bytes]:
            start(status, [("Content-Type", content_type), ("Content-Length", str(len(body)))])
            return [] if environ["REQUEST_METHOD"] == "HEAD" else [body]

        path = environ["PATH_INFO"]
        # Any web site can point its own name at 127.0.0.1, and so read the port through a visitor's browser.
        if self._on_loopback and not LOCAL_HOST.fullmatch(environ.get("HTTP_HOST", "localhost")):
            return answer("403 Forbidden", b"on loopback, the Host header must be localhost or its address\n")
        try:
            if path in PROBES and environ["REQUEST_METHOD"] in ("GET", "HEAD"):
                return answer(*_probe(path, self._backend.view()))
            return self._load_page()(environ, start)
        except Exception as error:
            self._log.throttled("error", "fault in the web server", "", path=path[:200], exc_info=error)
            return answer("500 Internal Server Error", b"The monitor failed on this request; see its log.\n")

    def _load_page(self) -> "WSGIApplication":
        from spectrawatch.web.routes import make_page

        with self._loading:
            self._page = self._page or make_page(self._backend, self._log)
            return self._page


def _probe(path: str, daemon: DaemonView) -> tuple[str, bytes, str]:
    if path == "/metrics":
        from spectrawatch.web import metrics  # the library is slow to import, and start-up need not wait

        return "200 OK", metrics.render(daemon), metrics.CONTENT_TYPE
    problems: Sequence[str] = daemon.problems
    if path == "/healthz":
        problems = [] if daemon.alive else ["the scoring loop has stalled"]
    text = "".join(f"{problem}\n" for problem in problems or ["ok"])
    return "503 Service Unavailable" if problems else "200 OK", text.encode(), TEXT
