"""A text stream whose writer never waits for the reader, so that a blocked log cannot stop the scoring."""

import io
import os
import threading
from collections import deque
from contextlib import suppress

MOST_WAITING_BYTES = 1_000_000
CLOSE_SECONDS = 1.0


class BackgroundStream(io.TextIOBase):
    """Passes text to a file descriptor from a thread of its own.

    While too much is waiting, a write raises `BlockingIOError`, and its text is dropped whole.
    """

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._waiting: deque[bytes] = deque()
        self._waiting_bytes = 0
        self._changed = threading.Condition()
        threading.Thread(target=self._pass_on, name="log", daemon=True).start()

    def isatty(self) -> bool:
        """Whether the descriptor is a terminal."""
        return os.isatty(self._descriptor)

    def write(self, text: str) -> int:
        """Queue the text."""
        data = text.encode(errors="backslashreplace")
        with self._changed:
            if self._waiting_bytes >= MOST_WAITING_BYTES:
                raise BlockingIOError("the log is not being read")
            self._waiting.append(data)
            self._waiting_bytes += len(data)
            self._changed.notify_all()
        return len(text)

    def close(self) -> None:
        """Give the reader a moment to take what is waiting. The descriptor stays open."""
        if not self.closed:
            with self._changed:
                self._changed.wait_for(lambda: not self._waiting_bytes, CLOSE_SECONDS)
        super().close()

    def _pass_on(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting)
                data = rest = self._waiting.popleft()
            with suppress(OSError):  # a full disk or a closed pipe
                while rest:
                    rest = rest[os.write(self._descriptor, rest) :]
            with self._changed:
                self._waiting_bytes -= len(data)
                self._changed.notify_all()
