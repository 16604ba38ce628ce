"""Files as if they were a live line: the monitor's own verdicts and quality alarm, row by row."""

import math
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np

from spectrawatch.alarms.explanation import LATEST, explanation
from spectrawatch.alarms.quality_rule import QualityChart, QualitySettings
from spectrawatch.axis import AxisMismatchError, align
from spectrawatch.base.arrays import Array
from spectrawatch.batches.end_point import BlendState, EndPointRule
from spectrawatch.lots.blame import Shares, blamed_lot
from spectrawatch.lots.rows import BLENDING, END_POINT, NEW_RUN, chart_flags
from spectrawatch.lots.runs import Runs
from spectrawatch.model import Model
from spectrawatch.model.causes import Cause
from spectrawatch.model.regions import Region
from spectrawatch.model.verdict import INVALID, REJECT, Verdict, invalid
from spectrawatch.readings.labels import elapsed
from spectrawatch_trainer.data.ages import ages_of, lots_of
from spectrawatch_trainer.data.dataset import Dataset
from spectrawatch_trainer.data.reading_labels import seconds
from spectrawatch_trainer.streams.run_record import RunRecord


@dataclass(slots=True)
class Row:
    """What is said of one spectrum of the files."""

    verdict: Verdict
    label: str
    columns: dict[str, str]
    """The cells that travel with the spectrum, such as its lot, as the table has them."""
    alarm: bool
    regions: list[Region] = field(default_factory=list)
    cause: Cause | None = None


@dataclass
class Episode:
    """One rise of the quality alarm. Rows are counted from 1."""

    row: int
    id: str
    regions: list[Region]
    cause: Cause
    cleared: int | None = None


@dataclass
class Backtest:
    """`product` is the class that must accept where a row names none. The other fields fill up."""

    model: Model
    settings: QualitySettings
    product: str | None = None
    explain: bool = False
    end_point_seconds: float | None = None
    """If set, end points are called, and a blend may take this long."""
    recording: bool = False
    """Whether `run` is kept up. The first file with lots turns it on."""
    end_points: dict[str, int | None] = field(default_factory=dict)
    """The row at which each lot's latest blend reached its end point."""
    counts: Counter[str] = field(default_factory=Counter)
    episodes: list[Episode] = field(default_factory=list)
    notes: dict[str, None] = field(default_factory=dict)
    """What the user should know of the files, each sentence once."""
    run: RunRecord = field(init=False)

    def __post_init__(self) -> None:
        self.run = RunRecord(self.model, self.settings.budget)

    def rows(self, chunks: Iterable[Dataset]) -> Iterator[Row]:
        """Judge the rows in order."""
        chart, number, starts = QualityChart(self.settings, self.model), 0, dict[str, float]()
        blend = EndPointRule(BlendState(), self.end_point_seconds) if self.end_point_seconds else None
        latest: deque[tuple[Verdict, Array]] = deque(maxlen=LATEST)
        shares: Shares = {}
        runs = Runs()
        for chunk in chunks:
            self.notes |= dict.fromkeys(chunk.notes)
            self.recording |= "lot" in chunk.columns
            products, lots = self._products(chunk), lots_of(chunk)
            ages = ages_of(chunk, starts) if self.model.by_age else np.zeros(len(chunk))
            new_runs = _new_runs(chunk, lots, runs)
            times = self._blend_times(chunk) if blend else []
            spectra, verdicts = self._score(chunk, products, ages)
            for i, (spectrum, verdict) in enumerate(zip(spectra, verdicts, strict=True)):
                verdict.id, number, before = chunk.ids[i], number + 1, chart.active
                self.counts[verdict.verdict] += 1
                latest.append((verdict, spectrum))
                flags = NEW_RUN * new_runs[i]
                if blend:
                    blend.enter(lots[i] or None, new_runs[i])
                    flags |= self._blend(blend, verdict, spectrum, times[i], number)
                if chart.update(verdict, products[i], bool(blend and blend.overdue)) and not before:
                    why = explanation(self.model, latest)
                    self.episodes.append(Episode(number, chunk.ids[i], why.regions, why.cause))
                elif before and not chart.active:
                    self.episodes[-1].cleared = number
                columns = {name: column[i] for name, column in chunk.columns.items() if column[i]}
                if self.recording:
                    blamed = blamed_lot(shares, chart.state, before, products[i], columns.get("lot"))
                    self.run.add(verdict, columns, spectrum, flags | chart_flags(chart.state, before), blamed)
                row = Row(verdict, chunk.classes[i], columns, chart.active)
                if self.explain and verdict.verdict == REJECT:
                    row.regions = self.model.explain(spectrum[None], verdict.product, verdict.elapsed)
                    row.cause = self.model.cause(spectrum[None], verdict.product, verdict.elapsed)
                yield row

    def _blend(self, rule: EndPointRule, verdict: Verdict, spectrum: Array, time: float, number: int) -> int:
        """Set the verdict's `end_point`, and return its flags. With no time, a blend is never overdue."""
        reached = verdict.verdict != INVALID and rule.update(verdict, spectrum, self.model, time)
        verdict.end_point = rule.state.ended is not None
        if reached or not verdict.end_point:
            self.end_points[rule.state.lot or ""] = number if reached else None
        return END_POINT * reached if verdict.end_point else BLENDING

    def _blend_times(self, chunk: Dataset) -> list[float]:
        """Each row's timestamp in seconds, as on a live line; NaN if it has none."""
        if "timestamp" in chunk.columns:
            return [seconds(cell) or math.nan for cell in chunk.column("timestamp")]
        if "elapsed" in chunk.columns:
            self.notes["With no `timestamp` column, a blend's time is `elapsed`, taken as seconds."] = None
        return [elapsed(cell) for cell in chunk.column("elapsed")]

    def _products(self, chunk: Dataset) -> list[str]:
        """The class that must accept each row; "" where any may."""
        if self.product and self.model.several and set(chunk.column("product")) - {"", self.product}:
            self.notes["Rows that name their own product were judged as that, and not by --product."] = None
        return [
            (name or self.product or "") if self.model.several else "" for name in chunk.column("product")
        ]

    def _score(self, chunk: Dataset, products: list[str], ages: Array) -> tuple[Array, list[Verdict]]:
        try:
            spectra = align(chunk.spectra, chunk.axis, self.model.axis)
        except AxisMismatchError as error:
            return chunk.spectra, [invalid("wrong_axis", str(error)) for _ in range(len(chunk))]
        rows_of = defaultdict(list)
        for row, product in enumerate(products):
            rows_of[product].append(row)
        verdicts: dict[int, Verdict] = {}
        for product, rows in rows_of.items():
            own = spectra if len(rows_of) == 1 else spectra[rows]
            verdicts.update(zip(rows, self.model.score(own, product or None, ages[rows]), strict=True))
        for row, fault in chunk.faults.items():
            if verdicts[row].reason == "non_finite":
                verdicts[row].detail = fault
        return spectra, [verdicts[row] for row in range(len(chunk))]


def _new_runs(chunk: Dataset, lots: Array, runs: Runs) -> list[bool]:
    """Whether each row begins a run of its lot. An export of the history says so itself."""
    if "new_run" in chunk.columns:
        return [cell.lower() == "true" for cell in chunk.column("new_run")]
    return [runs.follow(lot or None) for lot in lots.tolist()]
