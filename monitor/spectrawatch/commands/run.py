"""`spectrawatch run`: the daemon."""

import argparse
import gc
import os
import signal
import sys
from collections.abc import Callable
from contextlib import closing, redirect_stderr
from pathlib import Path
from typing import TextIO, cast

from spectrawatch.base import heap
from spectrawatch.base.log_stream import BackgroundStream


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's options."""
    parser.add_argument("config", type=Path, metavar="CONFIG", help="the daemon's YAML file")


def run(args: argparse.Namespace) -> None:
    """Run the daemon until a signal stops it."""
    # The daemon does no linear algebra in NumPy, whose thread pool would only slow the start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    heap.share_between_threads()
    gc.disable()
    _on("SIGHUP", lambda: None)  # until there is a daemon to reload
    with closing(BackgroundStream(sys.stderr.fileno())) as stream:
        _serve(args.config, cast(TextIO, stream))


def _on(name: str, action: Callable[[], None]) -> None:
    """Handle a signal, if the system has it: Windows lacks SIGHUP, and the others lack SIGBREAK."""
    if hasattr(signal, name):
        signal.signal(getattr(signal, name), lambda *_: action())


def _serve(path: Path, stream: TextIO) -> None:
    from spectrawatch.base.log import Log
    from spectrawatch.daemon.loop import Daemon
    from spectrawatch.web.server import Server

    log = Log(stream)
    daemon = Daemon(path, log)
    config = daemon.config
    server = Server(config.http, daemon, log)
    for stop in ("SIGTERM", "SIGINT", "SIGBREAK"):
        _on(stop, lambda: setattr(daemon, "stopping", True))
    _on("SIGHUP", lambda: setattr(daemon, "reload_wanted", True))
    gc.freeze()  # objects made during start-up are never collected, so collections need not scan them
    gc.enable()
    server.start()
    log.info("started", name=config.name, lines=len(config.lines), http_port=server.port)
    with redirect_stderr(stream):  # a library's warning must not block either
        daemon.run()
    log.info("stopped")
