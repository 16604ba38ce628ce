"""A line's running figures, as plain numbers that cost little to keep."""

from bisect import bisect_left
from collections import deque

from spectrawatch.alarms.states import STATES
from spectrawatch.events import KINDS, Event
from spectrawatch.line.scoring import REASONS
from spectrawatch.model.verdict import ACCEPT, INVALID, REJECT, Verdict
from spectrawatch.readings.decoder import Reading

RECENT_READINGS = 300
RATIO_BOUNDS = (0.25, 0.5, 0.75, 0.9, 1.0, 1.1, 1.25, 1.5, 2.0, 3.0, 5.0, 10.0, 100.0)
LATENCY_BOUNDS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.5, 2.5)


class Histogram:
    def __init__(self, bounds: tuple[float, ...]) -> None:
        self.bounds = bounds
        self.counts = [0] * (len(bounds) + 1)
        self.sum = 0.0

    def observe(self, value: float, times: int = 1) -> None:
        self.counts[bisect_left(self.bounds, value)] += times
        self.sum += value * times


class Counters:
    def __init__(self) -> None:
        self.verdicts: dict[str, int] = dict.fromkeys((ACCEPT, REJECT, INVALID), 0)
        self.shadow_verdicts = self.verdicts.copy()
        self.shadow_disagreements = 0
        self.reasons = dict.fromkeys(REASONS, 0)
        self.transitions = {(kind, state): 0 for kind in KINDS for state in STATES}
        self.commands = dict.fromkeys(("obeyed", "refused", "repeated"), 0)
        self.ratios, self.latency = Histogram(RATIO_BOUNDS), Histogram(LATENCY_BOUNDS)
        self.missing = 0
        self.lag: float | None = None
        self.recent: deque[tuple[float, float | None, str]] = deque(maxlen=RECENT_READINGS)
        """The time of arrival, the ratio and the verdict of the latest readings."""
        self._sequence: int | None = None

    def count_event(self, event: Event) -> None:
        """Count a change of an alarm, or the answer to a command."""
        if event.type == "alarm" and event.kind and event.state:
            self.transitions[event.kind, event.state] += 1
        elif event.type == "command":
            self.commands[event.change] += 1

    def count(self, reading: Reading, verdict: Verdict, shadow: Verdict | None, now: float) -> None:
        """Count a reading with its live and its shadow verdict."""
        if shadow:
            self.shadow_verdicts[shadow.verdict] += 1
            self.shadow_disagreements += shadow.verdict != verdict.verdict
        self.verdicts[verdict.verdict] += 1
        self.recent.append((now, verdict.ratio, verdict.verdict))
        if verdict.ratio is not None:
            self.ratios.observe(verdict.ratio)
        elif verdict.reason:
            self.reasons[verdict.reason] += 1
        if reading.time is not None:
            self.lag = now - reading.time
        if reading.sequence is not None:
            # A step back is a redelivery or a restarted instrument, and counting goes on from there.
            if self._sequence is not None and reading.sequence > self._sequence:
                self.missing += reading.sequence - self._sequence - 1
            self._sequence = reading.sequence
