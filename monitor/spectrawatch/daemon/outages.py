"""The times in which a line's readings could not reach the daemon, as events that explain a gap."""

from spectrawatch.base.clock import Now, iso, spoken
from spectrawatch.events import Event
from spectrawatch.journal.writer import Journal

# A daemon that has just started gets this long to connect before that counts as an outage.
FIRST_CONNECTION_SECONDS = 5.0


class Outages:
    """Follows one line. The journal is told of each outage as it ends."""

    def __init__(self, line: str, journal: Journal, now: Now) -> None:
        self._line, self._journal = line, journal
        self._connected_at, self._ever, self._lost = now.steady, False, False

    def of_daemon(self, now: Now) -> Event | None:
        """The time before this start, if the line has run before."""
        stored = self._journal.stored
        if stored.alive is None or not stored.lines[self._line].state:
            return None
        self._journal.note_outage(self._line, stored.alive, now.wall)
        how = "It had been stopped" if stored.stopped else "It had ended abruptly, by a kill or a power cut"
        return _ended("daemon_back", "The daemon was not running", stored.alive, now.wall, f" {how}.")

    def follow(self, connected: bool, now: Now) -> Event | None:
        """The loss of the broker or its return, if one has just happened."""
        since = now.wall - (now.steady - self._connected_at)
        if connected:
            lost, self._connected_at, self._ever, self._lost = self._lost, now.steady, True, False
            if lost:
                self._journal.note_outage(self._line, since, now.wall)
                return _ended("broker_back", "The broker could not be reached", since, now.wall)
        elif not self._lost and (self._ever or now.wall - since >= FIRST_CONNECTION_SECONDS):
            self._lost = True
            message = f"The broker cannot be reached since {spoken(since)}."
            return Event(type="outage", change="broker_lost", message=message, since=iso(since))
        return None


def _ended(change: str, what: str, since: float, until: float, more: str = "") -> Event:
    message = f"{what} from {spoken(since)} to {spoken(until)}.{more}"
    return Event(type="outage", change=change, message=message, since=iso(since), until=iso(until))
