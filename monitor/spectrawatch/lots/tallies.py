"""The tally of a line's readings, and of each lot among them."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from spectrawatch.lots.rows import DECISIVE, NEW_RUN, QUALITY, Basis, Gap, Row
from spectrawatch.lots.tally import Bound, Stretch, Tally


class Tallies:
    """`whole` sums all readings that it is given, and `lots` those of each lot."""

    def __init__(self) -> None:
        self.whole = Tally()
        self.lots: dict[str, Tally] = {}

    def add(self, rows: Iterable[Row], gaps: Iterable[Gap], start: int, basis: Basis) -> None:
        """Take the next readings, of which the first has the number `start`, and the gaps among them."""
        for turn in _turns(rows):
            self.whole.add(part := Tally.of(turn, start, basis))
            if part.decisive and self._pass_on_alarms(turn, start):
                part = Tally.of(turn, start, basis)
            if lot := turn[0].lot:
                part.run_starts = [Tally()] if turn[0].flags & NEW_RUN else []
                self.lots.setdefault(lot, Tally()).add(part)
            start += len(turn)
        for gap in gaps:
            self.whole.add_gap(gap)
            for lot in gap.lots:
                self.lots.setdefault(lot, Tally()).add_gap(gap)

    def _pass_on_alarms(self, turn: list[Row], start: int) -> bool:
        """Give each `blamed` lot its alarm, which the lot of this turn then only inherits."""
        places = [place for place, row in enumerate(turn) if row.blamed is not None]
        for place in places:
            row = turn[place]
            turn[place] = replace(row, flags=row.flags & ~(QUALITY | DECISIVE))
            if row.blamed:
                raised = Bound(start + place, row.id, row.time)
                alarm = Tally(alarms=1, decisive=1, stretches=[Stretch("quality", raised, raised, raised)])
                self.lots.setdefault(row.blamed, Tally()).add(alarm)
        return bool(places)


def _turns(rows: Iterable[Row]) -> Iterator[list[Row]]:
    """The rows, cut wherever another lot or another run begins."""
    turn: list[Row] = []
    for row in rows:
        if turn and (row.lot != turn[0].lot or row.flags & NEW_RUN):
            yield turn
            turn = []
        turn.append(row)
    if turn:
        yield turn
