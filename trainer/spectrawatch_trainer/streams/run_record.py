"""The lots of a file and its record, summed up by the code that does so for a live line."""

import heapq
from collections.abc import Mapping

import numpy as np

from spectrawatch.alarms.data_rule import DataRule, DataSettings, DataState
from spectrawatch.base.arrays import Array
from spectrawatch.line.sequence import SequenceState
from spectrawatch.lots import outline
from spectrawatch.lots.conclusion import is_watched
from spectrawatch.lots.record import WORST_SPECTRA, Record, Tunnel
from spectrawatch.lots.rows import DATA, Basis, Gap, GapKind, Reference, Row
from spectrawatch.lots.tallies import Tallies
from spectrawatch.lots.tally import Tally
from spectrawatch.lots.turns import OpenLots
from spectrawatch.model import Model
from spectrawatch.model.trajectory import PROGRESS
from spectrawatch.model.verdict import INVALID, Verdict
from spectrawatch_trainer.data.reading_labels import reading_labels, seconds

ROWS_AT_ONCE, CHART_POINTS = 2048, 600


class RunRecord:
    """Takes the judged rows of a file in order. It keeps sums and a thinned chart, and not the rows."""

    def __init__(self, model: Model, budget: int) -> None:
        self._model, self._basis = model, Basis.of(model, budget)
        self._tallies, self._start = Tallies(), 0
        self._rows: list[Row] = []
        self._gaps: list[Gap] = []
        self._chart: list[Array] = []
        self._worst: list[tuple[float, int, Row, Array]] = []
        self._data, self._sequence = DataRule(DataSettings(), DataState()), SequenceState()
        self._sample: list[Row] = []
        self._stride = 1
        self._previous: Row | None = None
        self._open = OpenLots()
        self._exported: dict[str, int] = {}
        """How many readings of each lot the history had judged, if the rows come from there."""
        self._unwatched: set[str] = set()
        """The lots of which the history knows that a part went unwatched."""
        self._dated, self._newest = False, 0.0

    def add(
        self, verdict: Verdict, columns: Mapping[str, str], spectrum: Array, flags: int, blamed: str | None
    ) -> None:
        """Take the next row. `flags` are the quality chart's and the blend's, and `blamed` is the `Row`'s."""
        number, previous = self._start + len(self._rows), self._previous
        labels, own_time = reading_labels(columns), seconds(columns.get("timestamp", ""))
        self._dated = self._dated if previous else own_time is not None
        time = (own_time or (previous.time if previous else 0)) if self._dated else number + 1
        if self._data.update(None if verdict.verdict == INVALID else spectrum.tobytes()):
            flags |= DATA
        row = Row(verdict.id or "", time, time, verdict.verdict, verdict.ratio, flags, labels.get("lot"))
        row.product, row.reason, row.blamed = verdict.product, verdict.reason, blamed
        if verdict.elapsed is not None and verdict.outputs and not number % self._stride:
            row.elapsed, row.progress = verdict.elapsed, verdict.outputs[PROGRESS]
            self._sample.append(row)
            if len(self._sample) > 2 * CHART_POINTS:
                self._sample, self._stride = self._sample[::2], 2 * self._stride
        newer, self._newest = (own_time or 0) > self._newest, max(own_time or 0, self._newest)
        if "sequence" in labels:
            missing = self._sequence.advance(labels["sequence"], newer) - _count(columns, "left_out")
            if missing > 0 and previous:
                lots = *self._open.all, row.lot
                self._gaps.append(Gap.between("missing", previous.time, time, *lots, missing=missing))
        if row.lot != self._open.running or self._open.waiting:
            self._open.follow(row.lot, number)
            self._open.ended.clear()
        if row.lot and "lot_readings" in columns:
            self._exported[row.lot] = _count(columns, "lot_readings")
            if columns.get("lot_watched", "").lower() == "false":
                self._unwatched.add(row.lot)
        if row.ratio and (len(self._worst) < WORST_SPECTRA or row.ratio > self._worst[0][0]):
            keep = heapq.heappush if len(self._worst) < WORST_SPECTRA else heapq.heapreplace
            keep(self._worst, (row.ratio, number, row, spectrum.copy()))
        self._rows.append(row)
        self._previous = row
        if len(self._rows) >= ROWS_AT_ONCE:
            self._sum_up()

    def record(self, subject: str) -> Record:
        """The record of all rows so far, with their lots."""
        self._sum_up()
        worst = [(row, spectrum) for _, _, row, spectrum in sorted(self._worst, reverse=True)]
        reference, whole, lots = Reference.of(self._model), self._tallies.whole, dict(self._tallies.lots)
        lacking: dict[GapKind, list[str]] = {
            "left_out": [lot for lot, judged in self._exported.items() if lots[lot].readings < judged],
            "in_history": [lot for lot in self._unwatched if is_watched(lots[lot])],
        }
        for kind, names in lacking.items():
            whole = _with_gap(whole, kind) if names else whole
            lots |= {lot: _with_gap(lots[lot], kind) for lot in names}
        return Record(
            subject=subject,
            tally=whole,
            chart=outline.thinned(np.concatenate(self._chart), CHART_POINTS),
            dated=self._dated,
            lots=lots,
            worst=[pair for pair in worst if pair[0].product == worst[0][0].product],
            reference=reference,
            tunnel=Tunnel.of(reference, self._sample),
        )

    def _sum_up(self) -> None:
        self._tallies.add(self._rows, self._gaps, self._start, self._basis)
        self._chart.append(outline.thinned(outline.points_of(self._rows, self._start), CHART_POINTS))
        self._start, self._rows, self._gaps = self._start + len(self._rows), [], []


def _count(columns: Mapping[str, str], name: str) -> int:
    cell = columns.get(name, "")
    return int(cell) if cell.isdecimal() and len(cell) < 20 else 0


def _with_gap(tally: Tally, kind: GapKind) -> Tally:
    part = Tally.total([tally])
    part.add_gap(Gap(kind, tally.first, tally.last))
    return part
