"""Users' names and ids, made safe and short for a message."""

import re
from collections.abc import Iterable

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def printable(words: str) -> str:
    """With nothing that a terminal would act on. The joiners that some scripts need stay."""
    return _CONTROL.sub("?", words)


def listing(names: Iterable[object], most: int = 10) -> str:
    """The first `most` names for a message, each printable and short, and how many are left."""
    items = list(names)
    shown = ", ".join(printable(str(name)[:80]) or "''" for name in items[:most])
    return shown + (f" and {len(items) - most} more" if len(items) > most else "")


def counted(count: int, noun: str) -> str:
    """Such as "1 component" or "3 components"."""
    return f"{count} {noun}{'s' * (count != 1)}"
