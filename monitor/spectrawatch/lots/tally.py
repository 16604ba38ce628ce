"""The sum of a run of readings. Tallies of consecutive runs add up to the tally of the whole."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import groupby, pairwise
from operator import attrgetter
from typing import Literal

import msgspec
from msgspec.structs import replace

from spectrawatch.alarms.quality_rule import LONGEST_TURN
from spectrawatch.lots.rows import (
    AT_PEAK,
    BLENDING,
    DATA,
    DECISIVE,
    END_POINT,
    QUALITY,
    RISING,
    Basis,
    Gap,
    Row,
)
from spectrawatch.model.verdict import INVALID, NO_SAMPLE, REJECT

# A tally lists this many alarm stretches and this many gaps: the first and the latest.
MOST_LISTED = 100


class Bound(msgspec.Struct, frozen=True, array_like=True):
    """A reading at one end of a stretch. `number` counts the line's readings."""

    number: int
    id: str
    time: float


class Stretch(msgspec.Struct, frozen=True, array_like=True):
    """Consecutive readings under one alarm, with those that led up to it."""

    kind: Literal["quality", "data"]
    first: Bound
    last: Bound
    raised: Bound | None = None
    """The reading that raised a quality alarm; None if it was raised before the first."""
    at_peak: int = 0
    """Its readings that kept the evidence at its highest, since another lot's last turn."""

    @property
    def readings(self) -> int:
        """How many readings it spans."""
        return self.last.number - self.first.number + 1

    def leads_to(self, later: "Stretch") -> bool:
        """Whether `later` begins with the next reading."""
        return self.last.number + 1 == later.first.number


class Tally(msgspec.Struct, omit_defaults=True):
    """Counts, times, alarm stretches and gaps of a lot, a period or a part of one."""

    accepted: int = 0
    rejected: int = 0
    invalid: int = 0
    missing: int = 0
    reasons: dict[str, int] = {}
    expected: float = 0.0
    """The rejects that alpha promises among as many good readings."""
    reference: int = 0
    budget: int = 0
    worst_ratio: float = 0.0
    first: float = math.inf
    last: float = -math.inf
    first_arrival: float = math.inf
    last_arrival: float = -math.inf
    models: list[str] = []
    disputed: int = 0
    """Readings to which the shadow model gave another verdict."""
    alarms: int = 0
    """Stretches under a quality or data alarm, and silences."""
    data_alarm: bool = False
    decisive: int = 0
    at_peak: int = 0
    """The most of any one stretch. Between stretches, another lot may have restored the peak."""
    under_alarm: int = 0
    """Valid readings made while the quality alarm was active."""
    rejected_under_alarm: int = 0
    stretches: list[Stretch] = []
    rising: Stretch | None = None
    """The last readings, if the chart stood above zero through them: a later alarm dates from their first."""
    gaps: list[Gap] = []
    gap_count: int = 0
    blending: int = 0
    """Valid readings made before a blend's end point. Their rejects are expected, and are no finding."""
    blending_rejected: int = 0
    end_point: Bound | None = None
    run_starts: list["Tally"] = []
    """Of a lot: its `_RUN_COUNTS` as they stood when each of its runs began."""

    @property
    def judged(self) -> int:
        """The readings that were accepted or rejected."""
        return self.accepted + self.rejected

    @property
    def tested(self) -> int:
        """The judged readings that should have been good product."""
        return self.judged - self.blending

    @property
    def failed(self) -> int:
        """The rejects among those."""
        return self.rejected - self.blending_rejected

    @property
    def faulty(self) -> int:
        """The invalid readings, but for those with no sample."""
        return self.invalid - self.reasons.get(NO_SAMPLE, 0)

    @property
    def readings(self) -> int:
        """All readings that arrived."""
        return self.judged + self.invalid

    @classmethod
    def of(cls, rows: Sequence[Row], start: int, basis: Basis) -> "Tally":
        """Sum up one or more consecutive readings, of which the first has the number `start`."""
        times, verdicts = [row.time for row in rows], [row.verdict for row in rows]
        rejected, invalid = verdicts.count(REJECT), verdicts.count(INVALID)
        tally = cls(
            accepted=len(rows) - rejected - invalid,
            rejected=rejected,
            invalid=invalid,
            reasons=dict(Counter(row.reason for row in rows if row.reason)) if invalid else {},
            expected=_expected(rows, len(rows) - invalid, basis),
            reference=basis.reference,
            budget=basis.budget,
            worst_ratio=max([row.ratio or 0.0 for row in rows]),
            first=min(times),
            last=max(times),
            first_arrival=rows[0].arrived,
            last_arrival=rows[-1].arrived,
            models=[basis.model] if basis.model else [],
            disputed=sum(row.disputed for row in rows) if basis.shadow else 0,
        )
        flagged = {row.flags for row in rows}
        if any(flags & (QUALITY | DATA) for flags in flagged):
            tally._follow_alarms(rows, start)
        if any(flags & (BLENDING | END_POINT) for flags in flagged):
            tally._follow_blend(rows, start, basis)
        if rows[-1].flags & RISING:
            first = _rise(rows, len(rows) - 1)
            tally.rising = Stretch("quality", _bound(rows, start, first), _bound(rows, start, len(rows) - 1))
        return tally

    @classmethod
    def total(cls, parts: Iterable["Tally"]) -> "Tally":
        """The sum of tallies that are given in the order of their readings."""
        whole = cls()
        for part in parts:
            whole.add(part)
        return whole

    def runs(self) -> list["Tally"]:
        """The counts before the first of `run_starts`, and from each of them on. `no_sample` is left out."""
        runs = [end._counts(start, -1) for start, end in pairwise([Tally(), *self.run_starts, self])]
        for run in runs:
            run.reference, run.budget = self.reference, self.budget
        return runs

    def add(self, later: "Tally") -> None:
        """Take in the tally of later readings, which stays as it is."""
        if later.run_starts:
            self.run_starts += [self._counts(start, +1) for start in later.run_starts]
        for name in _COUNTS:
            if count := getattr(later, name):
                setattr(self, name, getattr(self, name) + count)
        for reason, count in later.reasons.items():
            self.reasons[reason] = self.reasons.get(reason, 0) + count
        self.first, self.last = min(self.first, later.first), max(self.last, later.last)
        self.first_arrival = min(self.first_arrival, later.first_arrival)
        self.last_arrival = max(self.last_arrival, later.last_arrival)
        self.worst_ratio = max(self.worst_ratio, later.worst_ratio)
        self.at_peak = max(self.at_peak, later.at_peak)
        self.data_alarm |= later.data_alarm
        self.end_point = self.end_point or later.end_point
        self.models += [model for model in later.models if model not in self.models]
        self.gaps += later.gaps
        _shorten(self.gaps)
        for stretch in later.stretches:
            self._join(stretch)
        if later.readings:
            self.reference = min(self.reference or later.reference, later.reference)
            self.budget = later.budget
            rising, self.rising = self.rising, later.rising
            if rising and later.rising and rising.leads_to(later.rising):
                self.rising = replace(later.rising, first=rising.first)

    def add_gap(self, gap: Gap) -> None:
        """Take in an unwatched stretch."""
        silences = int(gap.kind == "silence")
        self.add(Tally(missing=gap.missing, alarms=silences, gaps=[replace(gap, lots=())], gap_count=1))

    def _counts(self, other: "Tally", sign: int) -> "Tally":
        """The sum or difference of the counts by which a run is judged."""
        counts = {name: getattr(self, name) + sign * getattr(other, name) for name in _RUN_COUNTS}
        return Tally(invalid=self.faulty + sign * other.faulty, **counts)

    def _join(self, stretch: Stretch) -> None:
        for place in reversed(range(len(self.stretches))):
            if (earlier := self.stretches[place]).kind == stretch.kind:
                adjacent = earlier.leads_to(stretch)
                # Between two stretches of a lot under one alarm, other lots have had their turn.
                in_turn = (
                    stretch.kind == "quality" and stretch.first.number - earlier.last.number <= LONGEST_TURN
                )
                if (adjacent or in_turn) and not stretch.raised:
                    at_peak = stretch.at_peak + (earlier.at_peak if adjacent else 0)
                    self.stretches[place] = replace(earlier, last=stretch.last, at_peak=at_peak)
                    self.at_peak = max(self.at_peak, at_peak)
                    self.alarms -= 1
                    return
                break
        if stretch.raised and self.rising and self.rising.leads_to(stretch):
            stretch = replace(stretch, first=self.rising.first)
        self.stretches.append(stretch)
        _shorten(self.stretches)

    def _follow_blend(self, rows: Sequence[Row], start: int, basis: Basis) -> None:
        early = [row.verdict for row in rows if row.flags & BLENDING and row.verdict != INVALID]
        self.blending, self.blending_rejected = len(early), early.count(REJECT)
        self.expected = _expected([row for row in rows if not row.flags & BLENDING], self.tested, basis)
        self.end_point = next((_bound(rows, start, first) for first, _ in _runs(rows, END_POINT)), None)

    def _follow_alarms(self, rows: Sequence[Row], start: int) -> None:
        for first, last in _runs(rows, QUALITY):
            raised = _bound(rows, start, first) if rows[first].flags & DECISIVE else None
            began = _bound(rows, start, _rise(rows, first) if raised else first)
            at_peak = sum(row.flags & AT_PEAK and row.verdict != INVALID for row in rows[first : last + 1])
            self.stretches.append(Stretch("quality", began, _bound(rows, start, last), raised, at_peak))
            self.at_peak = max(self.at_peak, at_peak)
        for first, last in _runs(rows, DATA):
            self.stretches.append(Stretch("data", _bound(rows, start, first), _bound(rows, start, last)))
            self.data_alarm = True
        self.stretches.sort(key=attrgetter("first.number"))
        self.alarms = len(self.stretches)
        under = [row for row in rows if row.flags & QUALITY and row.verdict != INVALID]
        self.under_alarm = len(under)
        self.rejected_under_alarm = sum(row.verdict == REJECT for row in under)
        self.decisive = sum(bool(row.flags & DECISIVE) for row in under)


_COUNTS = (
    *("accepted", "rejected", "invalid", "missing", "expected", "disputed", "alarms", "gap_count"),
    *("decisive", "under_alarm", "rejected_under_alarm", "blending", "blending_rejected"),
)
_RUN_COUNTS = ("accepted", "rejected", "expected", "blending", "blending_rejected")


def _expected(rows: Sequence[Row], judged: int, basis: Basis) -> float:
    alphas, highest = basis.alphas, max(basis.alphas.values(), default=0.0)
    if len(alphas) <= 1:
        return highest * judged
    return sum(alphas.get(row.product or "", highest) for row in rows if row.verdict != INVALID)


def _runs(rows: Sequence[Row], flag: int) -> Iterable[tuple[int, int]]:
    """The first and last place of each run of rows that have the flag."""
    place = 0
    for flagged, run in groupby(row.flags & flag for row in rows):
        first, place = place, place + len(list(run))
        if flagged:
            yield first, place - 1


def _rise(rows: Sequence[Row], place: int) -> int:
    """Where the chart last left zero before this place."""
    while place and rows[place - 1].flags & RISING:
        place -= 1
    return place


def _bound(rows: Sequence[Row], start: int, place: int) -> Bound:
    return Bound(start + place, rows[place].id, rows[place].time)


def _shorten(listed: list[Gap] | list[Stretch]) -> None:
    del listed[MOST_LISTED // 2 : -MOST_LISTED // 2]
