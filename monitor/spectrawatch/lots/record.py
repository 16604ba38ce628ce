"""The record of a lot, a period or a file, and what it says in words and as JSON."""

import math
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any, NamedTuple

import msgspec

from spectrawatch.base.arrays import Array
from spectrawatch.base.clock import iso, spoken
from spectrawatch.events import Event
from spectrawatch.lots.conclusion import GAP_WORDS, Finding, conclude, explained_rejects
from spectrawatch.lots.rows import Reference, Row
from spectrawatch.lots.tally import Bound, Stretch, Tally
from spectrawatch.model.trajectory import Trajectory

WORST_SPECTRA = 5


class Table(NamedTuple):
    """A part of a record, as text. With no `columns`, each row is a name and its value."""

    title: str
    columns: tuple[str, ...]
    rows: Sequence[tuple[str, ...]]
    remark: str = ""


class Tunnel(NamedTuple):
    """A sample of a batch's readings, and the good batches that they were judged against."""

    trajectory: Trajectory
    rows: list[Row]

    @classmethod
    def of(cls, reference: Reference | None, rows: Iterable[Row]) -> "Tunnel | None":
        """None unless the model is a trajectory. With several, that of the first row's product."""
        if not (reference and reference.trajectories):
            return None
        placed = [row for row in rows if row.elapsed is not None and row.progress is not None]
        if placed and len(reference.bands) == 1:
            return cls(next(iter(reference.trajectories.values())), placed)
        if placed and (trajectory := reference.trajectories.get(placed[0].product or "")):
            return cls(trajectory, [row for row in placed if row.product == placed[0].product])
        return None


class Record(msgspec.Struct, kw_only=True):
    """All that is needed to release or hold a lot, or the product of a period."""

    subject: str
    """Such as `Lot B204`."""
    tally: Tally
    chart: Array
    """Of `outline.POINT`."""
    line: str | None = None
    lot: str | None = None
    running: bool = False
    """Whether the lot has not ended, so that more readings may follow."""
    dated: bool = True
    """False for a file with no timestamps. Its times are then row numbers."""
    events: list[Event] = []
    lots: dict[str, Tally] = {}
    """The lots of a period or file."""
    worst: list[tuple[Row, Array]] = []
    """The readings with the highest ratios whose spectra are kept, the highest first."""
    reference: Reference | None = None
    tunnel: Tunnel | None = None
    notes: list[str] = []

    @property
    def finding(self) -> Finding:
        """The conclusion with its reason."""
        return conclude(self.tally)

    @property
    def conclusion(self) -> str:
        """`conforms`, `incomplete` or `does_not_conform`."""
        return self.finding.conclusion

    @property
    def sentence(self) -> str:
        """The conclusion in a plain sentence."""
        return self.finding.sentence(self.subject) + " It has not ended yet." * self.running

    def when(self, time: float) -> str:
        """One of its times, for people."""
        return spoken(time) if self.dated else f"row {time:,.0f}"

    def as_dict(self) -> dict[str, Any]:
        """The record as `lot --format json` prints it."""
        tally = self.tally
        counts = "readings accepted rejected invalid missing alarms reasons worst_ratio disputed models"
        return {
            "line": self.line,
            "lot": self.lot,
            "conclusion": self.conclusion,
            "message": self.sentence,
            "running": self.running,
            "first": _iso(tally.first),
            "last": _iso(tally.last),
            **{name: getattr(tally, name) for name in counts.split()},
            "end_point": _bound(tally.end_point),
            "expected_rejects": round(tally.expected, 3),
            "explained_rejects": explained_rejects(tally) if tally.expected else None,
            "stretches": [
                {"kind": s.kind, "readings": s.readings}
                | {"first": _bound(s.first), "raised": _bound(s.raised), "last": _bound(s.last)}
                for s in tally.stretches
            ],
            "unwatched": [
                {"kind": gap.kind, "first": iso(gap.first), "last": iso(gap.last), "missing": gap.missing}
                for gap in tally.gaps
            ],
            "lots": {lot: conclude(own).conclusion for lot, own in self.lots.items()},
            "events": msgspec.to_builtins(self.events),
            "notes": self.notes,
        }

    def tables(self) -> list[Table]:
        """Its parts that hold anything, for the terminal and the page alike."""
        tally, when = self.tally, self.when
        stretches = [self._stretch(stretch) for stretch in tally.stretches]
        gaps = [
            (when(g.first), when(g.last), f"{g.missing:,}" if g.missing else "", GAP_WORDS[g.kind])
            for g in tally.gaps
        ]
        lots = [
            (
                lot,
                when(own.first),
                f"{own.readings:,}",
                f"{own.rejected:,}",
                conclude(own).conclusion.replace("_", " "),
            )
            for lot, own in self.lots.items()
            if own.readings
        ]
        events = [(_event_time(e), e.by or "", e.message, e.why or "") for e in self.events]
        unlisted = tally.gap_count - len(gaps)
        tables = [
            Table("Readings", (), self._facts()),
            Table(
                "Under alarm",
                ("Alarm", "Suspect from", "Raised", "To", "Readings"),
                stretches,
                "Product is suspect from the reading at which the evidence began to rise.",
            ),
            Table(
                "Unwatched",
                ("From", "To", "Missing", "Why"),
                gaps,
                f"{unlisted:,} more are not listed." * bool(unlisted),
            ),
            Table("Lots", ("Lot", "From", "Readings", "Rejected", "Conclusion"), lots),
            Table("Actions and events", ("When", "Who", "What", "Why"), events),
        ]
        return [table for table in tables if table.rows]

    def _facts(self) -> list[tuple[str, ...]]:
        tally = self.tally
        rejected = f"{tally.rejected:,}"
        if tally.blending:
            rejected = (
                f"{tally.blending_rejected:,} while blending, as expected, and {tally.failed:,} after it"
            )
        ended = tally.end_point and f"{self.when(tally.end_point.time)}, at reading {tally.end_point.id}"
        if tally.expected:
            rejected += (
                f" ({tally.failed / tally.tested:.1%}); alpha {100 * tally.expected / tally.tested:.3g}% "
                f"promises about {tally.expected:,.1f}, "
                f"and chance explains up to {explained_rejects(tally):,}"
            )
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in tally.reasons.items())
        facts = {
            "Line": self.line,
            "Ran": tally.readings and f"{self.when(tally.first)} to {self.when(tally.last)}",
            "End point": len(self.lots) < 2 and (ended or (tally.blending and "not reached")),
            "Readings": f"{tally.readings:,}",
            "Accepted": f"{tally.accepted:,}",
            "Rejected": rejected,
            "Invalid": f"{tally.invalid:,}" + f" ({reasons})" * bool(reasons),
            "Missing": f"{tally.missing:,}",
            "Alarms": f"{tally.alarms:,}",
            "Highest ratio": tally.judged and f"{tally.worst_ratio:.3g} (up to 1 is accepted)",
            "Disputed": tally.disputed and f"{tally.disputed:,} by the shadow model",
            "Models": ", ".join(tally.models),
        }
        return [(name, str(value)) for name, value in facts.items() if value]

    def _stretch(self, stretch: Stretch) -> tuple[str, ...]:
        def reading(bound: Bound) -> str:
            return f"{bound.id}, {self.when(bound.time)}"

        raised = reading(stretch.raised) if stretch.raised else "earlier" * (stretch.kind == "quality")
        return stretch.kind, reading(stretch.first), raised, reading(stretch.last), f"{stretch.readings:,}"


def _iso(time: float) -> str | None:
    return iso(time) if math.isfinite(time) else None


def _bound(bound: Bound | None) -> dict[str, str] | None:
    return {"id": bound.id, "timestamp": iso(bound.time)} if bound else None


def _event_time(event: Event) -> str:
    return spoken(datetime.fromisoformat(event.time).timestamp())
