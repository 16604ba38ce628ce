"""Publishing each new spectrum in a folder as a reading, in order and once."""

import hashlib
import math
import os
import sys
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from spectrawatch.base.log import Log
from spectrawatch.base.topics import check_topic
from spectrawatch.errors import UserError
from spectrawatch.mqtt.client import Secrets
from spectrawatch.mqtt.settings import BrokerSettings
from spectrawatch.mqtt.short_session import ShortSession
from spectrawatch_trainer.readers.files import check_encoding
from spectrawatch_trainer.readers.options import ReadOptions
from spectrawatch_trainer.readers.signals import QUANTITIES
from spectrawatch_trainer.streams.intake import Intake
from spectrawatch_trainer.streams.path_rules import PathRules
from spectrawatch_trainer.streams.watch_state import WatchState

POLL_SECONDS, RETRY_SECONDS = 0.2, 1
# No more than this many readings come twice after a kill, which is few enough for the daemon to know them.
UNCONFIRMED = 20


def watch(
    folder: Path | str,
    broker: BrokerSettings | str,
    topic: str,
    *,
    state_dir: Path | str | None = None,
    pattern: str | None = None,
    only: Sequence[str] = (),
    ignore: Sequence[str] = (),
    existing: bool = False,
    since: float | None = None,
    settle: float = 1.0,
    quantity: str | None = None,
    options: ReadOptions | None = None,
    stop: threading.Event | None = None,
) -> None:
    """Publish each new spectrum in `folder` and its subfolders on `topic`, until `stop` is set.

    `broker` is a URL or full settings. The place is kept in `state_dir`, by default `~/.spectrawatch`.
    `pattern`, such as `{product}/{lot}_*`, takes labels from a file's path; `only` and `ignore` choose files
    by patterns such as `*.spc`. The very first start passes over the files from before `since`, in seconds
    since 1970 and by default the present time. `existing` sends those too, at any start.
    A file is read once it has not changed for `settle` seconds, with the reading `options`.
    A file that names another `quantity`, by default than the first files did, is sent as an error.

    Raises `UserError` for a wrong argument, or if the place cannot be kept. A broker or a share that is out
    of reach is logged to standard error and waited for.
    """
    root = Path(os.path.abspath(folder))  # noqa: PTH100 (a link may be moved)
    began = time.time_ns() if since is None else int(since * 1e9)
    settings = BrokerSettings(url=broker) if isinstance(broker, str) else broker
    home = Path(state_dir or Path.home() / ".spectrawatch")
    rules, options = PathRules(pattern, only, ignore), options or ReadOptions()
    check_topic(topic)
    check_encoding(options)
    Secrets.read(settings)
    if not 0 <= settle < math.inf:
        raise UserError("the time for a file to settle must be a number of seconds")
    if quantity not in (None, *QUANTITIES):
        raise UserError(f"the quantity must be one of: {', '.join(QUANTITIES)}")
    if options.labels:
        raise UserError(
            "a labels table does not apply to new files; take labels from the path with --pattern"
        )
    if home.resolve().is_relative_to(root.resolve()):
        raise UserError(f"nothing is written in {root}; give a --state-dir outside it")
    file = home / f"watch-{hashlib.sha256(os.fsencode(f'{root} {topic}')).hexdigest()[:16]}.sqlite"
    if not root.is_dir() and not file.exists():
        raise UserError(f"{folder}: there is no such folder")
    stop, log = stop or threading.Event(), Log(sys.stderr)
    queued, ended = threading.Event(), threading.Event()
    with closing(WatchState(file)) as state, ThreadPoolExecutor(1) as pool:
        intake = Intake(root, rules, state, options, settle, log)
        intake.start(began, existing, quantity)
        log.info("watching", folder=str(root), topic=topic, files=len(intake.folder.files), state=str(file))
        sending = pool.submit(_send, state, settings, topic, log, queued, ended)
        try:
            while not (sending.done() or stop.wait(POLL_SECONDS)):
                for _ in intake.poll():
                    queued.set()
                    if stop.is_set():
                        break
        finally:
            ended.set()
            queued.set()
        sending.result()


def _send(
    state: WatchState,
    broker: BrokerSettings,
    topic: str,
    log: Log,
    queued: threading.Event,
    ended: threading.Event,
) -> None:
    """Hand the queue to the broker. It has its own thread, so that files are read during an outage too."""
    while not ended.is_set():
        try:
            with ShortSession(broker) as session:
                log.throttled("info", "connected", broker.url, broker=broker.url)
                while not ended.is_set():
                    queued.clear()
                    if not (readings := state.queued(UNCONFIRMED)):
                        session.pause(0.001)
                        queued.wait(0.5)
                        continue
                    for _, reading in readings:
                        session.publish(topic, reading)
                    session.flush()
                    state.confirm(readings[-1][0])
        except UserError as error:
            log.throttled("warning", "cannot publish; readings are kept", broker.url, cause=str(error))
            ended.wait(RETRY_SECONDS)
