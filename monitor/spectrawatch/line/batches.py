"""A line's part in batch processes: the age of its readings, and the end point of its blends."""

import math
from collections.abc import Callable
from datetime import datetime

import numpy as np

from spectrawatch.base.clock import iso, spoken
from spectrawatch.batches.clock import BatchClock
from spectrawatch.batches.end_point import BlendState, EndPointRule
from spectrawatch.events import Event
from spectrawatch.line.outcome import Judged
from spectrawatch.lots.rows import BLENDING, END_POINT, NEW_RUN
from spectrawatch.model import Model
from spectrawatch.model.verdict import INVALID, NO_SAMPLE
from spectrawatch.readings.reading import Reading


def give_ages(readings: list[Reading], clock: BatchClock, lot: str | None, arrival: float | None) -> None:
    """Fill in `elapsed` where a reading has none. `lot` and `arrival` stand in for its lot and its time."""
    for reading in readings:
        # A broken message may be of any lot, so it does not show that the next one's is new.
        if reading.lot or not reading.fault or reading.fault.reason == NO_SAMPLE:
            time = arrival if reading.time is None else reading.time
            age = clock.age(reading.lot or lot, time, reading.sequence, reading.missing)
            if reading.elapsed is None and not math.isnan(age):
                reading.elapsed = age


def note_interruption(clock: BatchClock, event: Event, silence_seconds: float) -> None:
    """Tell the clock of an event during which a lot's first readings may have been lost."""
    if event.change == "session_lost":
        clock.watching = False
    elif event.type == "outage" and event.since and event.until:
        since, until = (datetime.fromisoformat(text).timestamp() for text in (event.since, event.until))
        if until - since > silence_seconds:
            clock.doubted = until - silence_seconds, until + silence_seconds


class Blend:
    """Calls the end point of each of a line's lots. `emit` gets the events."""

    def __init__(self, state: BlendState, seconds: float, emit: Callable[[Event], None]) -> None:
        self._rule, self._emit = EndPointRule(state, seconds), emit

    def describe(self) -> dict[str, object]:
        """The running lot's state, as it is published."""
        state = self._rule.state
        since = None if state.ended is None else iso(state.ended)
        return {"lot": state.lot, "reached": state.ended is not None, "since": since}

    def enter(self, lot: str | None, anew: bool) -> None:
        """Note the lot that runs now, and whether it begins a run."""
        if self._rule.enter(lot, anew):
            words = f"Lot {lot} is now in the blender." if lot else "No lot is in the blender."
            self._emit(Event(type="blend", change="lot_changed", message=words))

    def follow(self, judged: Judged, lot: str | None, model: Model | None) -> float | None:
        """Set the verdict's `end_point` and the flags. If the blend is overdue, return the time allowed."""
        rule, verdict = self._rule, judged.verdict
        self.enter(lot, bool(judged.flags & NEW_RUN))
        spectrum = None if verdict.verdict == INVALID or judged.repeated else judged.spectrum
        if model and spectrum and rule.update(verdict, np.frombuffer(spectrum), model, judged.time):
            judged.flags |= END_POINT
            took = judged.time - (rule.state.began or judged.time)
            words = f"The blend reached its end point at {spoken(judged.time)}, after {took:,.0f} s."
            self._emit(Event(type="blend", change="end_point", message=words, time=iso(judged.time)))
        verdict.end_point = rule.state.ended is not None and verdict.lot == rule.state.lot
        judged.flags |= 0 if verdict.end_point else BLENDING
        return rule.seconds if rule.overdue else None
