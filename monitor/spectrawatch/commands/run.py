"""`spectrawatch run`: the daemon."""

import argparse
import gc
import os
import signal
import sys
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("config", type=Path, metavar="CONFIG", help="the daemon's YAML file")


def run(args: argparse.Namespace) -> None:
    # The daemon does no linear algebra in NumPy, whose thread pool would only slow the start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.disable()
    from spectrawatch.base.log import Log
    from spectrawatch.config.loading import load_config
    from spectrawatch.daemon.loop import Daemon
    from spectrawatch.web.server import Server

    config, log = load_config(args.config), Log(sys.stderr)
    daemon = Daemon(config, log)
    server = Server(config.http, daemon.view)
    for stop in (signal.SIGTERM, signal.SIGINT):
        signal.signal(stop, lambda *_: setattr(daemon, "stopping", True))
    gc.freeze()  # what exists now lives for good
    gc.enable()
    server.start()
    log.info("started", name=config.name, lines=len(config.lines), http_port=server.server_address[1])
    daemon.run()
    log.info("stopped")
