"""Keeping the length of shelves and suppressions when the wall clock is set."""

from collections.abc import Mapping

from spectrawatch.alarms.states import Alarm
from spectrawatch.base.clock import Now
from spectrawatch.events import Kind

# The two clocks are not read at one instant, so a smaller difference is no step.
SMALLEST_STEP = 2.0
ENDS = ("shelved_until", "suppressed_until")


class Expiries:
    """Ends are stored and published as wall-clock times, so each step of that clock moves them along.

    `stored_at` is the wall-clock time at which the alarms were stored. A start before it counts as a step.
    """

    def __init__(self, alarms: Mapping[Kind, Alarm], stored_at: float, now: Now) -> None:
        self._alarms = alarms
        self._offset = max(now.wall, stored_at) - now.steady
        # A clock that starts behind hides how long the daemon was down. Once it is set, the stored ends hold.
        self._latest = {(kind, name): end for kind, name, end in self._ends() if now.wall < stored_at}

    def follow(self, now: Now) -> dict[Kind, float]:
        """Move the ends if the wall clock has stepped. Gives the step for each alarm that was changed."""
        step = now.wall - now.steady - self._offset
        if abs(step) < SMALLEST_STEP:
            return {}
        self._offset += step
        ends = self._ends()
        for kind, name, end in ends:
            setattr(self._alarms[kind], name, min(end + step, self._latest.get((kind, name), end + step)))
        return {kind: step for kind, _, _ in ends}

    def renew(self, kind: Kind, action: str) -> None:
        """Note that a command to `shelve` or `suppress` has replaced the stored end."""
        self._latest.pop((kind, ENDS[action == "suppress"]), None)

    def _ends(self) -> list[tuple[Kind, str, float]]:
        ends = ((kind, name, getattr(alarm, name)) for kind, alarm in self._alarms.items() for name in ENDS)
        return [(kind, name, end) for kind, name, end in ends if end is not None]
