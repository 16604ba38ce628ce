"""Whether a lot that comes back goes on with its run, or its name is used again for other product."""

import msgspec

from spectrawatch.alarms.quality_rule import LONGEST_TURN
from spectrawatch.model.evenness import BLOCK

# Enough readings to be judged by themselves, and for a blend to reach its end point.
FULL_TURN = BLOCK


class Runs(msgspec.Struct):
    """Follows one line's readings in order, in a form that can be stored.

    A run ends when its lot stays away for `LONGEST_TURN` readings. One that has had `FULL_TURN` readings
    in a row ends after as many of other lots, or by any command that changes the lot.
    """

    lot: str | None = None
    fresh: bool = False
    """Whether the lot's next reading is the first of a run."""
    full: bool = False
    """Whether its run had a full turn before this one."""
    number: int = 0
    """Of the next reading."""
    began: int = 0
    """The number at which this turn began."""
    away: dict[str, tuple[int, bool]] = {}
    """For each other run that may go on: the number at which it ends, and whether it is `full`."""

    def follow(self, lot: str | None) -> bool:
        """Take the lot of the next reading, and say whether that begins a run."""
        if lot != self.lot:
            self._enter(lot)
        self.number += 1
        fresh, self.fresh = self.fresh, False
        return fresh

    def command(self, lot: str | None) -> None:
        """Take the lot that a command has set, or None if it has ended all lots."""
        if lot is None or lot != self.lot:
            self._enter(None)
            self.away = {name: run for name, run in self.away.items() if lot and not run[1]}
            self._enter(lot)

    def _enter(self, lot: str | None) -> None:
        number, away = self.number, self.away
        if self.lot and not self.fresh:
            full = self.full or number - self.began >= FULL_TURN
            away[self.lot] = number + (FULL_TURN if full else LONGEST_TURN), full
        end, full = away.pop(lot or "", (0, False))
        goes_on = number < end
        self.lot, self.began, self.fresh, self.full = lot, number, bool(lot) and not goes_on, full and goes_on
        # The earliest come first. A few that have ended may stay behind one that has not.
        while away and away[earliest := next(iter(away))][0] <= number:
            del away[earliest]
