"""A line's present state, as another process can read it while the daemon runs."""

from pathlib import Path

from spectrawatch.journal import lock, segment
from spectrawatch.journal.history import History
from spectrawatch.journal.stored import Stored
from spectrawatch.line.state import LineState


def running_state(folder: Path, line: str) -> LineState:
    """A new state if no daemon runs in the state folder, since what it left may be out of date."""
    if not lock.is_held(folder):
        return LineState()
    logs = segment.read_logs(folder, line)
    with History(folder) as history:
        stored = Stored.read(history.connection)
        stored.add_segments(logs)
        return stored.line_state(line)
