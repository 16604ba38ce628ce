"""Progress on standard error, for work that turns out to take a while."""

import sys
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

Item = TypeVar("Item")
QUIET_SECONDS, TICK_SECONDS, LOG_SECONDS = 1.5, 0.5, 10


def progress(items: Iterable[Item], doing: str, unit: str, total: int | None = None) -> Iterable[Item]:
    """A bar on a terminal; nothing in a log, and nothing from the workers of a sweep."""
    if not sys.stderr.isatty():
        return items
    import multiprocessing  # these two are slow to import

    from tqdm import tqdm

    if multiprocessing.current_process().name != "MainProcess":
        return items
    return _ticking(items, tqdm(items, doing, total, False, unit=f" {unit}", delay=QUIET_SECONDS, miniters=0))


@contextmanager
def waiting(doing: str) -> Iterator[None]:
    """For one step that cannot count its own progress."""
    for _ in progress([doing], doing, "step"):
        yield


def logged(items: Iterable[Item], doing: str, total: int) -> Iterator[Item]:
    """For work of minutes: where there is no terminal for a bar, a line now and then."""
    due = time.monotonic() + QUIET_SECONDS
    for done, item in enumerate(items, 1):
        if time.monotonic() > due and not sys.stderr.isatty():
            print(f"{doing}: {done} of {total}", file=sys.stderr)
            due = time.monotonic() + LOG_SECONDS
        yield item


def _ticking(items: Iterable[Item], bar: Any) -> Iterator[Item]:
    """tqdm draws only when an item is done, and one item can take most of the time."""
    over = threading.Event()

    def tick() -> None:
        while not over.wait(TICK_SECONDS):
            bar.update(0)

    threading.Thread(target=tick, daemon=True).start()
    with bar:
        try:
            for item in items:
                yield item
                bar.update()
        finally:
            over.set()
