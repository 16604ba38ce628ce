"""A line's running figures, as plain numbers that cost little to keep."""

from bisect import bisect_left
from collections import deque

from spectrawatch.alarms.states import STATES
from spectrawatch.base.clock import Now
from spectrawatch.events import KINDS, Event
from spectrawatch.line.outcome import Judged
from spectrawatch.line.scoring import REASONS
from spectrawatch.lots.conclusion import CONCLUSIONS
from spectrawatch.model.verdict import ACCEPT, INVALID, REJECT

RECENT_READINGS = 300
# The highest ratio is kept for one to two such periods, so that a scrape cannot miss it.
PEAK_SECONDS = 15
RATIO_BOUNDS = (0.25, 0.5, 0.75, 0.9, 1.0, 1.1, 1.25, 1.5, 2.0, 3.0, 5.0, 10.0, 100.0)
LATENCY_BOUNDS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.5, 2.5)


class Histogram:
    """Counts of values up to each bound, and a last count of those above them all."""

    def __init__(self, bounds: tuple[float, ...]) -> None:
        self.bounds = bounds
        self.counts = [0] * (len(bounds) + 1)
        self.sum = 0.0

    def observe(self, value: float, times: int = 1) -> None:
        """Count a value."""
        self.counts[bisect_left(self.bounds, value)] += times
        self.sum += value * times


class Counters:
    """What a line has counted since the daemon started."""

    def __init__(self) -> None:
        self.verdicts: dict[str, int] = dict.fromkeys((ACCEPT, REJECT, INVALID), 0)
        self.shadow_verdicts = self.verdicts.copy()
        self.shadow_disagreements = 0
        self.reasons = dict.fromkeys(REASONS, 0)
        self.transitions = {(kind, state): 0 for kind in KINDS for state in STATES}
        self.lots: dict[str, int] = dict.fromkeys(CONCLUSIONS, 0)
        self.commands = dict.fromkeys(("obeyed", "refused", "repeated"), 0)
        self.ratios, self.latency = Histogram(RATIO_BOUNDS), Histogram(LATENCY_BOUNDS)
        self.missing = self.repeated = self.late = self.odd_timestamps = 0
        self.recent: deque[tuple[float, float | None, str]] = deque(maxlen=RECENT_READINGS)
        """The time, the ratio and the verdict of the latest new readings."""
        self.last_arrival = 0.0
        self._peaks: dict[float, float] = {}

    def highest_ratio(self, steady: float) -> float | None:
        """The highest ratio of this period and the one before, if there was any."""
        period = steady // PEAK_SECONDS
        return max((peak for at, peak in list(self._peaks.items()) if at >= period - 1), default=None)

    def count_event(self, event: Event) -> None:
        """Count a change of an alarm, the end of a lot, or the answer to a command."""
        if event.type == "alarm" and event.kind and event.state:
            self.transitions[event.kind, event.state] += 1
        elif event.type == "command":
            self.commands[event.change] += 1
        elif event.conclusion:
            self.lots[event.conclusion] += 1

    def count(self, batch: list[Judged], now: Now) -> None:
        """Count readings that have just arrived."""
        arrival, period = now.wall, now.steady // PEAK_SECONDS
        peak = self._peaks.get(period, -1.0)
        for judged in batch:
            verdict = judged.verdict
            self.verdicts[verdict.verdict] += 1
            if verdict.ratio is not None:
                self.ratios.observe(verdict.ratio)
                if verdict.ratio > peak:
                    peak = verdict.ratio
                    self._peaks = {at: old for at, old in self._peaks.items() if at == period - 1} | {
                        period: peak
                    }
            elif verdict.reason:
                self.reasons[verdict.reason] += 1
            if shadow := judged.shadow:
                self.shadow_verdicts[shadow.verdict] += 1
                self.shadow_disagreements += shadow.verdict != verdict.verdict
            if judged.repeated:
                self.repeated += 1
                continue
            self.recent.append((judged.time, verdict.ratio, verdict.verdict))
            self.last_arrival = arrival
            self.missing += judged.missing
            self.late += judged.late
            self.odd_timestamps += judged.reading.odd_timestamp
