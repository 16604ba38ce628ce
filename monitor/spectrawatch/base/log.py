"""The daemon's log: readable on a terminal, JSON elsewhere, with repeated messages throttled."""

import sys
import time
from typing import Any, TextIO

REPEAT_SECONDS = 60


class Log:
    """Writes entries to a stream. A failing stream loses entries, and raises nothing."""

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
        self._dropped = 0

    def write(self, level: str, message: str, /, **fields: object) -> None:
        """Write one entry. It says how many entries before it were lost, if any were."""
        if self._dropped:
            fields["entries_dropped"] = self._dropped
        try:
            getattr(self._logger, level)(message, **fields)
            self._dropped = 0
        except OSError:  # a full disk or an unread pipe must not stop the scoring
            self._dropped += 1

    def info(self, message: str, /, **fields: object) -> None:
        """Write one entry at the level `info`."""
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
