"""What a line must remember of a Sparkplug B sender, in a form that can be stored."""

import msgspec

from spectrawatch.readings.reading import Interruption


class Value(msgspec.Struct, omit_defaults=True, array_like=True):
    """A metric's value at one time. A null has neither `scalar` nor `packed`."""

    time: int
    """Milliseconds since the epoch; 0 if the sender gave none."""
    datatype: int
    scalar: bool | int | float | str | None = None
    packed: bytes | None = None


class SparkplugState(msgspec.Struct, omit_defaults=True):
    """It is stored with every batch, so it holds only the metrics that the line's `fields` name."""

    settings: str = ""
    """The topic and the metric names for which all else was kept."""
    born: bool = False
    death: str | None = None
    """Who died, if nothing has been heard since: `node` or `device`."""
    datatypes: dict[str, int] = {}
    aliases: dict[int, str] = {}
    other_arrays: list[int] = []
    """The aliases of the birth's further arrays. An array under any other alias shows a missed birth."""
    current: dict[str, Value] = {}
    past: dict[str, Value] = {}
    """For each metric, the value that was last replaced or sent as historical."""
    bd_seq: int | None = None
    """The number that ties the node's death to its birth."""
    seq: int | None = None
    seq_time: int = 0
    lost: int = 0
    """The node's messages that were lost since the last reading."""
    interrupted: Interruption | None = None
    """Set by a death or a birth since the last reading; `before_lot` once a new lot has begun after it."""

    def keep_for(self, settings: str) -> None:
        """Start afresh if the line now reads another sender or other metrics."""
        if settings != self.settings:
            self.forget_birth()
            self.settings, self.past, self.lost = settings, {}, 0
            self.death = self.bd_seq = self.seq = self.interrupted = None

    def forget_birth(self) -> None:
        """Aliases and last values hold only until a death or the next birth."""
        self.born, self.interrupted = False, "in_lot"
        self.past |= self.current
        self.datatypes, self.aliases, self.other_arrays, self.current = {}, {}, [], {}

    def keep(self, name: str, value: Value, historical: bool) -> None:
        """Take a metric's new value. A historical one never becomes current."""
        before = self.current.get(name)
        if historical:
            self.past[name] = value
        elif before is None:
            self.current[name] = value
        elif (before.scalar, before.packed) != (value.scalar, value.packed):
            self.past[name], self.current[name] = before, value

    def values_at(self, time: int) -> dict[str, Value]:
        """The values that are known to have held at an earlier time."""
        known = sorted([*self.past.items(), *self.current.items()], key=lambda item: item[1].time)
        return {name: value for name, value in known if value.time <= time}

    def follow(self, seq: int, time: int) -> int:
        """Take the `seq` and the time of the node's next message, and say how many were lost before it."""
        step = 1 if self.seq is None else (seq - self.seq) % 256
        # The number alone cannot tell a repeated or overtaken message from a long gap.
        if step != 1 and (time < self.seq_time or (time == self.seq_time and step > 128)):
            return 0
        self.seq, self.seq_time = seq, time
        lost = max(step - 1, 0)
        self.lost += lost
        return lost
