"""The demo's broker and daemon, each started on a free loopback port and stopped on leaving."""

import asyncio
import logging
import socket
import subprocess
import sys
import threading
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from amqtt.broker import Broker

from spectrawatch.errors import UserError

TIMEOUT_SECONDS = 30


def free_port() -> int:
    """A loopback port that nothing listens on now."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


@contextmanager
def broker() -> Iterator[int]:
    """amqtt on a thread. It speaks MQTT 3.1.1 only, and keeps nothing: it is no broker for a plant."""
    port, loop = free_port(), asyncio.new_event_loop()
    settings = {
        "listeners": {"default": {"type": "tcp", "bind": f"127.0.0.1:{port}"}},
        "plugins": {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}},
    }

    async def start() -> Broker:
        server = Broker(settings)
        await server.start()
        return server

    for name in ("amqtt", "transitions", "asyncio"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    threading.Thread(target=loop.run_forever, daemon=True).start()
    server = asyncio.run_coroutine_threadsafe(start(), loop).result(TIMEOUT_SECONDS)
    try:
        yield port
    finally:
        asyncio.run_coroutine_threadsafe(server.shutdown(), loop).result(TIMEOUT_SECONDS)
        loop.call_soon_threadsafe(loop.stop)


@contextmanager
def daemon(config: Path, address: str) -> Iterator[None]:
    """`spectrawatch run`, once it is ready."""
    log = config.with_name("daemon.log")
    with log.open("w") as file:
        process = subprocess.Popen([sys.executable, "-m", "spectrawatch", "run", config], stderr=file)
    try:
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while not _ready(address):
            if process.poll() is not None or time.monotonic() > deadline:
                raise UserError(f"the demo's daemon did not start: {log.read_text()[-500:]}")
            time.sleep(0.05)
        yield
    finally:
        process.terminate()
        process.wait()


def _ready(address: str) -> bool:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with suppress(OSError), direct.open(f"{address}readyz", timeout=2):
        return True
    return False
