"""Progress on standard error, for work that turns out to take a while."""

from collections.abc import Iterable
from typing import TypeVar

from tqdm import tqdm

Item = TypeVar("Item")
QUIET_SECONDS = 1.5


def progress(items: Iterable[Item], doing: str, unit: str, total: int | None = None) -> Iterable[Item]:
    """A bar on a terminal; nothing in a log."""
    return tqdm(items, doing, total, unit=f" {unit}", delay=QUIET_SECONDS, leave=False, disable=None)
