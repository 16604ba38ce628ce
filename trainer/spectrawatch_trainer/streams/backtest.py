"""Files as if they were a live line: the monitor's own verdicts and quality alarm, row by row."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from spectrawatch.alarms.explanation import LATEST, explanation
from spectrawatch.alarms.quality_rule import QualityChart, QualitySettings
from spectrawatch.axis import AxisMismatchError, align
from spectrawatch.base.arrays import Array
from spectrawatch.lots.rows import chart_flags
from spectrawatch.model import Model
from spectrawatch.model.causes import Cause
from spectrawatch.model.regions import Region
from spectrawatch.model.verdict import REJECT, Verdict, invalid
from spectrawatch_trainer.data.dataset import Dataset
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
    counts: Counter[str] = field(default_factory=Counter)
    episodes: list[Episode] = field(default_factory=list)
    run: RunRecord = field(init=False)

    def __post_init__(self) -> None:
        self.run = RunRecord(self.model, self.settings.budget)

    def rows(self, chunks: Iterable[Dataset]) -> Iterator[Row]:
        """Judge the rows in order."""
        chart, number, several = QualityChart(self.settings, self.model), 0, self.model.several
        latest: deque[tuple[Verdict, Array]] = deque(maxlen=LATEST)
        for chunk in chunks:
            products = [(name or self.product or "") if several else "" for name in chunk.column("product")]
            spectra, verdicts = self._score(chunk, products)
            for i, (spectrum, verdict) in enumerate(zip(spectra, verdicts, strict=True)):
                verdict.id, number, before = chunk.ids[i], number + 1, chart.active
                self.counts[verdict.verdict] += 1
                latest.append((verdict, spectrum))
                active = chart.update(verdict, products[i])
                if active and not before:
                    why = explanation(self.model, latest)
                    self.episodes.append(Episode(number, chunk.ids[i], why.regions, why.cause))
                elif before and not active:
                    self.episodes[-1].cleared = number
                columns = {name: column[i] for name, column in chunk.columns.items() if column[i]}
                self.run.add(verdict, columns, spectrum, chart_flags(chart.state, before))
                row = Row(verdict, chunk.classes[i], columns, active)
                if self.explain and verdict.verdict == REJECT:
                    row.regions = self.model.explain(spectrum[None], verdict.product)
                    row.cause = self.model.cause(spectrum[None], verdict.product)
                yield row

    def _score(self, chunk: Dataset, products: list[str]) -> tuple[Array, list[Verdict]]:
        try:
            spectra = align(chunk.spectra, chunk.axis, self.model.axis)
        except AxisMismatchError as error:
            return chunk.spectra, [invalid("wrong_axis", str(error)) for _ in range(len(chunk))]
        rows_of = defaultdict(list)
        for row, product in enumerate(products):
            rows_of[product].append(row)
        verdicts: dict[int, Verdict] = {}
        for product, rows in rows_of.items():
            verdicts.update(zip(rows, self.model.score(spectra[rows], product or None), strict=True))
        for row, fault in chunk.faults.items():
            if verdicts[row].reason == "non_finite":
                verdicts[row].detail = fault
        return spectra, [verdicts[row] for row in range(len(chunk))]
