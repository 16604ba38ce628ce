"""Files as if they were a live line: the monitor's own verdicts and quality alarm, row by row."""

from collections import Counter, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from spectrawatch.alarms.cause import LATEST, cause
from spectrawatch.alarms.quality_rule import QualityChart, QualitySettings
from spectrawatch.axis import AxisMismatchError, align
from spectrawatch.base.arrays import Array
from spectrawatch.model import Model
from spectrawatch.model.regions import Region
from spectrawatch.model.verdict import REJECT, Verdict, invalid
from spectrawatch_trainer.data.dataset import Dataset


@dataclass(slots=True)
class Row:
    verdict: Verdict
    label: str
    alarm: bool
    regions: list[Region]


@dataclass
class Episode:
    """One rise of the quality alarm. Rows are counted from 1."""

    row: int
    id: str
    regions: list[Region]
    cleared: int | None = None


@dataclass
class Backtest:
    model: Model
    settings: QualitySettings
    product: str | None = None
    explain: bool = False
    counts: Counter[str] = field(default_factory=Counter)
    episodes: list[Episode] = field(default_factory=list)

    def rows(self, chunks: Iterable[Dataset]) -> Iterator[Row]:
        chart, number = QualityChart(self.settings, self.model), 0
        latest: deque[tuple[Verdict, Array]] = deque(maxlen=LATEST)
        for chunk in chunks:
            spectra, verdicts = self._score(chunk)
            for spectrum, verdict, name, label in zip(
                spectra, verdicts, chunk.ids, chunk.classes, strict=True
            ):
                verdict.id, number, before = name, number + 1, chart.active
                self.counts[verdict.verdict] += 1
                latest.append((verdict, spectrum))
                active = chart.update(verdict)
                if active and not before:
                    self.episodes.append(Episode(number, name, cause(self.model, latest).regions))
                elif before and not active:
                    self.episodes[-1].cleared = number
                wanted = self.explain and verdict.verdict == REJECT
                yield Row(
                    verdict,
                    label,
                    active,
                    self.model.explain(spectrum[None], verdict.product) if wanted else [],
                )

    def _score(self, chunk: Dataset) -> tuple[Array, list[Verdict]]:
        try:
            spectra = align(chunk.spectra, chunk.axis, self.model.axis)
        except AxisMismatchError as error:
            return chunk.spectra, [invalid("wrong_axis", str(error)) for _ in range(len(chunk))]
        verdicts = self.model.score(spectra, self.product)
        for row, fault in chunk.faults.items():
            if verdicts[row].reason == "non_finite":
                verdicts[row].detail = fault
        return spectra, verdicts
