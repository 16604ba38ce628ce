"""Spectra from the history as a CSV file, sent as it is read."""

import io
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from bottle import HTTPError

from spectrawatch.base import heap
from spectrawatch.journal.history import History, Selection
from spectrawatch.journal.reading_export import write_spectra_stepwise
from spectrawatch.web.backend import MOST_DOWNLOADS

CHUNK_BYTES = 16_000
# A thread that never sleeps keeps the interpreter for 5 ms at a time, and each verdict would wait for it.
PAUSE_SECONDS = 0.0002


class Downloads:
    """Each download has a thread, in which it waits for its own reader alone.

    They take turns to read the history, so together they take no more from the scoring than one does.
    """

    def __init__(self) -> None:
        self._places, self._reading = threading.Semaphore(MOST_DOWNLOADS), threading.Lock()

    def spectra_csv(self, folder: Path, selection: Selection) -> Iterator[bytes]:
        """What `spectrawatch history --spectra` prints. A refusal comes in place of the first chunk."""
        if not self._places.acquire(blocking=False):
            raise HTTPError(503, f"{MOST_DOWNLOADS} downloads are running. Try again when one has ended.")
        try:
            heap.release_unused()
            with History(folder) as history:
                file = io.StringIO()
                readings = write_spectra_stepwise(history, selection, file)
                while chunk := self._next_chunk(readings, file):
                    yield chunk
        finally:
            self._places.release()

    def _next_chunk(self, readings: Iterator[bool], file: io.StringIO) -> bytes:
        file.seek(0)
        file.truncate()
        with self._reading:
            for has_spectrum in readings:
                if has_spectrum:
                    time.sleep(PAUSE_SECONDS)
                if file.tell() >= CHUNK_BYTES:
                    break
        time.sleep(PAUSE_SECONDS)  # or this thread would take the lock again before a waiting one wakes
        return file.getvalue().encode()
