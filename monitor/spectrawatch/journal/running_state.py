"""A line's present state, as another process can read it while the daemon runs."""

from contextlib import suppress
from pathlib import Path

from spectrawatch.journal import lock, segment
from spectrawatch.journal.history import History
from spectrawatch.journal.stored import Stored
from spectrawatch.line.state import LineState


def running_state(folder: Path, line: str) -> LineState:
    """A new state if no daemon runs in the state folder, since what it left may be out of date."""
    if not lock.is_held(folder):
        return LineState()
    # The logs are read before the journal, since a log is deleted only after its block is stored.
    logs = []
    for file in segment.log_files(folder, line):
        with suppress(FileNotFoundError):
            logs.append(segment.Segment.load(file))
    with History(folder) as history:
        stored = Stored.read(history.connection)
        stored.add_segments([log for log in logs if log])
        return stored.line_state(line)
