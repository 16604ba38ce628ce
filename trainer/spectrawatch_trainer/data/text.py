"""Users' names and ids, made safe and short for a message."""

import re
from collections.abc import Iterable, Sequence

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def printable(words: str) -> str:
    """With nothing that a terminal would act on. The joiners that some scripts need stay."""
    return _CONTROL.sub("?", words)


def listed(names: Sequence[str], most: int = 12) -> str:
    """Names for a message."""
    shown = ", ".join(printable(name[:60]) or "''" for name in names[:most])
    return shown + (f" and {len(names) - most} more" if len(names) > most else "")


def listing(names: Iterable[object], most: int = 10) -> str:
    items = [str(name) for name in names]
    return ", ".join(items[:most]) + (f" and {len(items) - most} more" if len(items) > most else "")
