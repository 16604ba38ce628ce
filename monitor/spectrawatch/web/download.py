"""Spectra from the history as a CSV file, sent as it is read."""

import io
import time
from collections.abc import Generator, Iterator
from pathlib import Path

from spectrawatch.journal.history import History, Selection
from spectrawatch.journal.reading_export import write_spectra_stepwise

CHUNK_BYTES = 64_000
# A thread that never sleeps keeps the interpreter for 5 ms at a time, and each verdict would wait for it.
PAUSE_SECONDS = 0.0002


def spectra_csv(folder: Path, selection: Selection) -> Iterator[bytes]:
    """What `spectrawatch history --spectra` prints. Raises UserError at once if there is nothing to send."""
    chunks = _chunks(folder, selection)
    first = next(chunks)

    def all_chunks() -> Iterator[bytes]:
        try:
            yield first
            yield from chunks
        finally:
            chunks.close()

    return all_chunks()


def _chunks(folder: Path, selection: Selection) -> Generator[bytes, None, None]:
    with History(folder) as history:
        file = io.StringIO()
        for kept in write_spectra_stepwise(history, selection, file):
            if kept:
                time.sleep(PAUSE_SECONDS)
            if file.tell() >= CHUNK_BYTES:
                yield file.getvalue().encode()
                file.seek(0)
                file.truncate()
        yield file.getvalue().encode()
