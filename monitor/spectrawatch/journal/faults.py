"""What the daemon tells of a failing journal: its problem, the log's lines, and events."""

import time
from collections.abc import Callable

from spectrawatch.base.clock import iso, spoken
from spectrawatch.base.log import Log
from spectrawatch.events import Event

# A disk that fails again and again gives an event no more often than this.
NOTICE_SECONDS = 300.0


class Faults:
    """Only the journal's thread changes it. `notify` gets the events, which are for all lines."""

    def __init__(self, log: Log, notify: Callable[[Event], None]) -> None:
        self.problem: str | None = None
        self.count = 0
        self._log, self._notify = log, notify
        self._failed_at: float | None = None
        self._quiet_until = 0.0

    def note(self, problem: str, error: BaseException, unexpected: bool = False) -> None:
        """Count a failure. An `unexpected` one is logged with its traceback."""
        self.count, self.problem = self.count + 1, problem
        about = {"problem": problem, "exc_info": error} if unexpected else {"problem": problem}
        self._log.throttled("error", "the journal fails; scoring goes on", str(unexpected), **about)
        if self._failed_at is None and time.monotonic() >= self._quiet_until:
            self._failed_at, self._quiet_until = time.time(), time.monotonic() + NOTICE_SECONDS
            message = f"The journal cannot be written ({error}). Scoring goes on."
            self._notify(Event(type="journal", change="failed", message=message))

    def clear(self) -> None:
        """Note that the journal works."""
        if self.problem:
            self.problem = None
            self._log.info("the journal is written again")
        if (since := self._failed_at) is not None:
            self._failed_at = None
            message = f"The journal is written again. Spectra since {spoken(since)} may be missing."
            self._notify(Event(type="journal", change="recovered", message=message, since=iso(since)))
