"""The page's addresses. They refer to each other relatively, so a proxy may serve them under any path."""

from importlib.resources import files
from urllib.parse import parse_qs

from spectrawatch.daemon.view import DaemonView
from spectrawatch.web import live_json

SCRIPT = "text/javascript; charset=utf-8"
FILES = {
    "/": ("index.html", "text/html; charset=utf-8"),
    "/page.css": ("page.css", "text/css; charset=utf-8"),
    "/icon.svg": ("icon.svg", "image/svg+xml"),
    **{f"/{name}.js": (f"{name}.js", SCRIPT) for name in ("page", "view", "charts", "dom")},
}


def find(daemon: DaemonView, path: str, query: str) -> tuple[bytes, str] | None:
    """The content at this address and its type, if it is one of the page's."""
    if path == "/live.json":
        return live_json.render(daemon, parse_qs(query).get("line", [""])[0]), "application/json"
    if path not in FILES:
        return None
    name, content_type = FILES[path]
    return files("spectrawatch.web").joinpath("static", name).read_bytes(), content_type
