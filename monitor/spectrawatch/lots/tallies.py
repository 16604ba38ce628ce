"""The tally of a line's readings, and of each lot among them."""

from collections.abc import Iterable
from itertools import groupby
from operator import attrgetter

from msgspec.structs import replace

from spectrawatch.lots.rows import DECISIVE, QUALITY, Basis, Gap, Row
from spectrawatch.lots.tally import Bound, Stretch, Tally


class Tallies:
    """`whole` sums all readings that it is given, and `lots` those of each lot."""

    def __init__(self) -> None:
        self.whole = Tally()
        self.lots: dict[str, Tally] = {}

    def add(self, rows: Iterable[Row], gaps: Iterable[Gap], start: int, basis: Basis) -> None:
        """Take the next readings, of which the first has the number `start`, and the gaps among them."""
        for lot, group in groupby(rows, attrgetter("lot")):
            run = list(group)
            self.whole.add(part := Tally.of(run, start, basis))
            if part.decisive and self._pass_on_alarms(run, start):
                part = Tally.of(run, start, basis)
            if lot:
                self.lots.setdefault(lot, Tally()).add(part)
            start += len(run)
        for gap in gaps:
            self.whole.add_gap(gap)
            for lot in gap.lots:
                self.lots.setdefault(lot, Tally()).add_gap(gap)

    def _pass_on_alarms(self, run: list[Row], start: int) -> bool:
        """Give each `blamed` lot its alarm, which the lot of this run then only inherits."""
        places = [place for place, row in enumerate(run) if row.blamed is not None]
        for place in places:
            row = run[place]
            run[place] = replace(row, flags=row.flags & ~(QUALITY | DECISIVE))
            if row.blamed:
                raised = Bound(start + place, row.id, row.time)
                alarm = Tally(alarms=1, decisive=1, stretches=[Stretch("quality", raised, raised, raised)])
                self.lots.setdefault(row.blamed, Tally()).add(alarm)
        return bool(places)
