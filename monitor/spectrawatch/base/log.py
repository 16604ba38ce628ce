"""The daemon's log: readable on a terminal, JSON elsewhere, with repeated messages throttled."""

import json
import threading
import time
import traceback
from functools import partial
from typing import TextIO

from spectrawatch.base.clock import iso

REPEAT_SECONDS = 60


class Log:
    """Writes entries to a stream. A failing stream loses entries, and raises nothing."""

    def __init__(self, stream: TextIO) -> None:
        self._stream, self._writing = stream, threading.Lock()
        self._render = _readable if stream.isatty() else partial(json.dumps, default=repr)
        self._held_back: dict[tuple[str, str], tuple[float, int]] = {}
        self._dropped = 0

    def write(self, level: str, message: str, /, **fields: object) -> None:
        """Write one entry, with the traceback of `exc_info`, and a count of the entries lost before it."""
        if isinstance(error := fields.pop("exc_info", None), BaseException):
            fields["exception"] = "".join(traceback.format_exception(error)).rstrip()
        if self._dropped:
            fields["entries_dropped"] = self._dropped
        text = self._render(fields | {"event": message, "level": level, "timestamp": iso(time.time())})
        try:
            with self._writing:
                self._stream.write(f"{text}\n")
                self._stream.flush()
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


def _readable(entry: dict[str, object]) -> str:
    when, level, message, trace = (entry.pop(key, "") for key in ("timestamp", "level", "event", "exception"))
    # Quoted, so that an id cannot hold an escape sequence for the terminal.
    fields = " ".join(f"{name}={value!r}" for name, value in entry.items())
    return f"{when} [{level:<7}] {message:<30} {fields}\n{trace}".rstrip()
