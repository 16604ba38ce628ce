"""`spectrawatch watch`: an instrument's new files as readings."""

import argparse
import os
import signal
import threading
import time
from pathlib import Path

from spectrawatch.commands.broker_options import add_broker_arguments, broker_settings
from spectrawatch_trainer.commands.data_options import add_reading_arguments, read_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's options."""
    add = parser.add_argument
    add("folder", type=Path, metavar="FOLDER", help="where the instrument saves; subfolders are watched too")
    add("--topic", required=True, help="the topic that the line reads")
    add("--state-dir", metavar="DIR", type=Path, help="where the place is kept (default: ~/.spectrawatch)")
    add("--pattern", help="where a path holds the lot and the product, such as '{product}/{lot}_*'")
    add("--only", metavar="PATTERN", action="append", default=[], help="read only such files, as '*.spc'")
    add("--ignore", metavar="PATTERN", action="append", default=[], help="files or folders to pass over")
    add("--existing", action="store_true", help="also send the files from before the very first start")
    add("--settle", metavar="SECONDS", type=float, default=1, help="how long a file must rest (default 1)")
    add("--quantity", help="what files must hold, such as absorbance (default: what the first ones held)")
    add_broker_arguments(parser, required=True)
    add_reading_arguments(parser)


def run(args: argparse.Namespace) -> None:
    """Watch until a signal stops it."""
    since = time.time()  # a scan that is saved while the readers load is new
    # The instrument's own program needs the processor more than NumPy's thread pool does.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from spectrawatch_trainer.streams.watcher import watch

    stop = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        # The handler runs in the thread that waits on the event, and may find its lock held.
        signal.signal(number, lambda *_: threading.Thread(target=stop.set).start())
    names = ("state_dir", "pattern", "only", "ignore", "existing", "settle", "quantity")
    settings = {name: getattr(args, name) for name in names}
    broker, options = broker_settings(args), read_options(args)
    watch(args.folder, broker, args.topic, since=since, options=options, stop=stop, **settings)
