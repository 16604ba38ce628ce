"""When a lot ends, on a line whose lots follow each other or run in turn."""

from collections.abc import Iterable, Sequence

from spectrawatch.alarms.quality_rule import LONGEST_TURN


class OpenLots:
    """A lot ends with the first reading of another, unless lots run in turn.

    They do once a lot comes back within `LONGEST_TURN` readings. A lot then waits for its next turn, and
    ends when it has stayed away for that long. `latest` are the lots of the readings before `number`.
    """

    def __init__(
        self,
        running: str | None = None,
        waiting: Iterable[str] = (),
        latest: Sequence[str | None] = (),
        number: int = 0,
        in_turn_until: int = 0,
    ) -> None:
        self.running, self.waiting = running, list(waiting)
        self.ended: list[str] = []
        self.reopened: list[str] = []
        """Those that came back after their end. The owner empties this and `ended`."""
        left = dict.fromkeys(self.waiting, number)
        left |= {lot: after for after, lot in enumerate(latest, number - len(latest) + 1) if lot}
        # The number of the reading that followed each recent lot's last one, the earliest first.
        self._left = {lot: left[lot] for lot in sorted(left, key=left.__getitem__) if lot != running}
        self.in_turn_until = in_turn_until
        """If the running lot is left before the reading of this number, it waits for its next turn."""

    @property
    def all(self) -> tuple[str, ...]:
        """The lots that have not ended."""
        return (*self.waiting, self.running) if self.running else tuple(self.waiting)

    def follow(self, lot: str | None, number: int) -> None:
        """Take the lot of a reading. One of the running lot may be left out while no lot is waiting."""
        while self._left and number - self._left[away := next(iter(self._left))] >= LONGEST_TURN:
            del self._left[away]
            if away in self.waiting:
                self.waiting.remove(away)
                self.ended.append(away)
        if lot == self.running:
            return
        returns = lot in self._left
        if self.running:
            self._left[self.running] = number
            (self.waiting if returns or number < self.in_turn_until else self.ended).append(self.running)
        if lot and returns:
            del self._left[lot]
            if lot in self.waiting:
                self.waiting.remove(lot)
            elif lot in self.ended:  # nobody has been told of that end
                self.ended.remove(lot)
            else:
                self.reopened.append(lot)
        self.running, self.in_turn_until = lot, number + LONGEST_TURN if returns else 0

    def end_all(self, number: int) -> None:
        """End the running lot and the waiting ones, before the reading of this number."""
        self.ended += self.all
        if self.running:
            self._left[self.running] = number
        self.running, self.waiting, self.in_turn_until = None, [], 0
