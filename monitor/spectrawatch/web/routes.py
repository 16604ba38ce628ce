"""The page's addresses. They refer to each other relatively, so a proxy may serve them under any path."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from importlib.resources import files
from pathlib import PurePath
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

import msgspec
from bottle import Bottle, HTTPError, request, response

from spectrawatch.base import heap
from spectrawatch.base.clock import LATEST
from spectrawatch.base.log import Log
from spectrawatch.daemon.view import DaemonView, LineView
from spectrawatch.errors import UserError
from spectrawatch.journal import records
from spectrawatch.journal.history import History, Selection
from spectrawatch.lots import page as record_page
from spectrawatch.web import event_rows, live_json, spectrum_plot, timeline
from spectrawatch.web.backend import Backend
from spectrawatch.web.controls import Controls
from spectrawatch.web.download import Downloads

if TYPE_CHECKING:
    from wsgiref.types import WSGIApplication

TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}


def make_page(backend: Backend, log: Log) -> "WSGIApplication":
    """The page's application. The first part of an address picks its threads: see `server.THREADS`."""
    app, controls, downloads = Bottle(catchall=False), Controls(backend, log), Downloads()
    app.default_error_handler = _error
    app.install(_as_json)

    def live() -> object:
        daemon = backend.view()
        chosen = None if "overview" in request.query else _text("line") or next(iter(daemon.lines))
        return live_json.snapshot(daemon, chosen) | {"access": controls.access()}

    def from_history(answer: Callable[[DaemonView, History], object]) -> Callable[[], object]:
        def read() -> object:
            daemon = backend.view()
            heap.release_unused()
            with History(daemon.state_dir) as history:
                return answer(daemon, history)

        return read

    app.get("/", callback=lambda: _static("index.html"))
    app.get("/live.json", callback=live)
    app.get("/history/events.json", callback=from_history(_events))
    app.get("/history/chart.json", callback=from_history(_chart))
    app.get("/history/reading.json", callback=from_history(_reading))
    app.get("/history/record.html", callback=from_history(_record))
    app.get("/download/spectra.csv", callback=lambda: _spectra(backend.view(), downloads))
    app.post("/login", callback=controls.log_in)
    app.post("/logout", callback=controls.log_out)
    app.post("/command", callback=lambda: controls.command(_line(backend.view()).name))
    app.get(r"/<name:re:(?:uplot/)?[A-Za-z_.]{1,40}\.(?:css|js|svg)>", callback=_static)
    application: WSGIApplication = app
    return application


def _as_json(callback: Callable[..., object]) -> Callable[..., object]:
    """A plugin that encodes a dictionary, and gives a UserError's message to the visitor."""

    @wraps(callback)
    def encoded(**parts: str) -> object:
        with _user_errors():
            answer = callback(**parts)
        if not isinstance(answer, dict):
            return answer
        response.content_type = "application/json"
        return msgspec.json.encode(answer)

    return encoded


@contextmanager
def _user_errors() -> Iterator[None]:
    try:
        yield
    except UserError as error:
        raise HTTPError(409, f"{str(error)[:1].upper()}{str(error)[1:]}.") from None


def _error(error: Any) -> str:
    response.content_type = "text/plain; charset=utf-8"
    return f"{error.body}\n"


def _static(name: str) -> bytes:
    file = files("spectrawatch.web").joinpath("static", *name.split("/"))
    if not file.is_file():
        raise HTTPError(404, "There is no such file.")
    response.content_type = f"{TYPES[PurePath(name).suffix]}; charset=utf-8"
    return file.read_bytes()


def _events(daemon: DaemonView, history: History) -> object:
    return event_rows.of_plant(history, _number("since", 0))


def _chart(daemon: DaemonView, history: History) -> object:
    return timeline.chart(history, _line(daemon), _period(daemon))


def _reading(daemon: DaemonView, history: History) -> object:
    return spectrum_plot.past_spectrum(history, _line(daemon), int(_number("number", 0, most=2**62)))


def _record(daemon: DaemonView, history: History) -> bytes:
    line, lot = _line(daemon).name, _text("lot")
    if not history.lot(line, lot):
        raise HTTPError(404, "The history has no such lot.")
    response.content_type = "text/html; charset=utf-8"
    response.set_header("Content-Security-Policy", f"{record_page.POLICY}; frame-ancestors 'none'")
    return record_page.as_html(records.lot_record(history, line, lot)).encode()


def _spectra(daemon: DaemonView, downloads: Downloads) -> Iterator[bytes]:
    selection = _period(daemon)._replace(lot=_text("lot") or None)
    name = "-".join(filter(None, (selection.line, selection.lot, "spectra.csv")))
    response.content_type = "text/csv; charset=utf-8"
    response.set_header("Content-Disposition", f"attachment; filename*=UTF-8''{quote(name, safe='')}")
    with _user_errors():
        yield from downloads.spectra_csv(daemon.state_dir, selection)


def _line(daemon: DaemonView) -> LineView:
    if not (line := daemon.lines.get(_text("line"))):
        raise HTTPError(404, "There is no such line.")
    return line


def _period(daemon: DaemonView) -> Selection:
    return Selection(_line(daemon).name, since=_number("since", 0), until=_number("until", math.inf))


def _text(name: str) -> str:
    if (text := request.query.getunicode(name)) is None and name in request.query:
        raise HTTPError(400, f"`{name}` must be UTF-8.")
    return str(text or "")


def _number(name: str, default: float, most: float = LATEST) -> float:
    if not (text := _text(name)):
        return default
    try:
        if abs(value := float(text)) <= most:
            return value
    except ValueError:
        pass
    raise HTTPError(400, f"`{name}` must be a number of at most {most:.0f}.")
