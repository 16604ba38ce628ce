"""The daemon's log: readable on a terminal, JSON elsewhere, and never a flood."""

import sys
import time
from contextlib import suppress
from typing import Any, TextIO

REPEAT_SECONDS = 60


class Log:
    def __init__(self, stream: TextIO) -> None:
        structlog = _import_structlog()
        plain = structlog.dev.plain_traceback
        render = (
            # Quoted, so that an id cannot hold an escape sequence for the terminal.
            [structlog.dev.ConsoleRenderer(exception_formatter=plain, repr_native_str=True)]
            if stream.isatty()
            else [structlog.processors.format_exc_info, structlog.processors.JSONRenderer()]
        )
        stamp = [structlog.processors.add_log_level, structlog.processors.TimeStamper("iso")]
        self._logger = structlog.wrap_logger(structlog.WriteLogger(stream), [*stamp, *render]).bind()
        self._held_back: dict[tuple[str, str], tuple[float, int]] = {}

    def write(self, level: str, message: str, /, **fields: object) -> None:
        with suppress(OSError):  # a log on a full disk must not stop the scoring
            getattr(self._logger, level)(message, **fields)

    def info(self, message: str, /, **fields: object) -> None:
        self.write("info", message, **fields)

    def throttled(self, level: str, message: str, subject: str, /, **fields: object) -> None:
        """Log a message about one subject at most once a minute, with how many were held back."""
        now = time.monotonic()
        next_time, count = self._held_back.get((message, subject), (now, 0))
        if now < next_time:
            self._held_back[message, subject] = next_time, count + 1
        else:
            self._held_back[message, subject] = now + REPEAT_SECONDS, 0
            self.write(level, message, **fields, **({"held_back": count} if count else {}))


def _import_structlog() -> Any:
    """structlog imports rich if it is installed, which would add a third to the daemon's start-up."""
    hide = "rich" not in sys.modules
    if hide:
        sys.modules["rich"] = None  # type: ignore[assignment]
    try:
        import structlog
    finally:
        if hide:
            del sys.modules["rich"]
    return structlog
