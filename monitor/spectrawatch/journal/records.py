"""Putting together the record of a lot or a period from the history and the events."""

import heapq
import math
import time
from datetime import datetime
from itertools import groupby, islice

import numpy as np
from msgspec.structs import replace

from spectrawatch.base.arrays import Array
from spectrawatch.base.clock import spoken
from spectrawatch.events import KINDS, Event
from spectrawatch.journal.blocks import decode_tally
from spectrawatch.journal.chart import chart_points
from spectrawatch.journal.events_table import latest_events
from spectrawatch.journal.history import History, Key, Selection
from spectrawatch.journal.lot_parts import doubt_if_repaired
from spectrawatch.lots.record import WORST_SPECTRA, Record, Tunnel
from spectrawatch.lots.rows import Gap, Row
from spectrawatch.lots.tally import Tally

CHART_POINTS, MOST_EVENTS, MOST_LOTS = 600, 100, 200
# The spectra of this many of the chart's highest points are tried.
WORST_CANDIDATES = 12
# The changes that a record lists.
LISTED = (
    *("acknowledged", "shelved", "unshelved", "suppressed", "resumed"),
    *("loaded", "promoted", "rolled_back", "line_removed"),
    *("daemon_back", "broker_back", "session_lost", "failed", "recovered", "damaged", "doubt"),
)
NEXT_CHANGE = """
SELECT min(time) FROM events
WHERE line = ? AND change IN ('raised', 'acknowledged', 'shelved') AND kind = ? AND time > ?
"""


def lot_record(history: History, line: str, lot: str) -> Record:
    """The record of a lot, over all its runs."""
    tally = history.lot(line, lot) or Tally()
    record = _record(history, line, Selection(line, lot), f"Lot {lot}", tally)
    record.tunnel = lot_tunnel(history, line, lot, tally)
    record.running = lot in history.position(line).open_lots
    record.events = _events(history, line, tally.first_arrival, tally.last_arrival, tally)
    return record


def lot_tunnel(history: History, line: str, lot: str, tally: Tally) -> Tunnel | None:
    """A sample of the lot's readings in the tunnel of its model, if that is a trajectory."""
    sample = islice(history.readings(Selection(line, lot)), 0, None, tally.readings // CHART_POINTS + 1)
    reference = history.reference(tally.models[-1]) if tally.models else None
    return Tunnel.of(reference, (one.row for one in sample))


def period_record(history: History, line: str, since: float, until: float, silence_seconds: float) -> Record:
    """The record of all that a line made in a time. A silence at either end of it counts as unwatched."""
    selection = Selection(line, since=since, until=until)
    keys = history.keys(line, selection)
    tally, summarised = _period_tally(history, keys, selection)
    end = min(until, time.time())
    if not tally.readings:
        edges = [(since, max(since, end))] if math.isfinite(since) else []
    else:
        edges = [(since, tally.first), (tally.last, end if math.isfinite(until) else math.inf)]
    for first, last in edges:
        listed = any(gap.first <= first and last <= gap.last for gap in tally.gaps)
        if silence_seconds < last - first < math.inf and not listed:
            tally.add_gap(Gap("no_readings", first, last))
    for gap in history.position(line).open_gaps(end) if until == math.inf else []:
        tally.add_gap(gap)
    span = [f"{word} {spoken(at)}" for word, at in (("from", since), ("to", until)) if math.isfinite(at)]
    record = _record(history, line, selection, " ".join([f"Line {line}", *span]), tally)
    first = min(since if math.isfinite(since) else math.inf, tally.first_arrival)
    record.events = _events(history, line, first, max(end, tally.last_arrival), tally)
    record.running = until > end
    record.lots = dict(islice(history.lots(line, selection), MOST_LOTS))
    if summarised:
        record.notes.append("Only summaries are left of an end of this time, so the counts reach beyond it.")
    if len(record.lots) == MOST_LOTS:
        record.notes.append(f"Only the first {MOST_LOTS} lots are listed.")
    return record


def _record(history: History, line: str, selection: Selection, subject: str, tally: Tally) -> Record:
    chart = chart_points(history, line, selection, CHART_POINTS)
    record = Record(subject=subject, tally=tally, chart=chart, line=line, lot=selection.lot)
    numbers = chart["worst"][np.argsort(-chart["high"])[:WORST_CANDIDATES]].tolist()
    found: dict[str | None, list[tuple[Row, Array]]] = {}
    for key in dict.fromkeys(history.key_of(line, number) for number in numbers):
        if block := history.block(key):
            rows = block.unpack()[0]
            kept = block.has_spectrum(len(rows))
            places = [place for place in selection.places(rows) if kept[place] and rows[place].ratio]
            places = heapq.nlargest(WORST_SPECTRA, places, key=lambda place: rows[place].ratio or 0)
            for one in history.readings_at(block, rows, places, spectra=True):
                if one.spectrum is not None:
                    found.setdefault(one.model, []).append((one.row, one.spectrum))
    # One chart has one reference, so all its spectra are of the model and product of the worst.
    for model, worst in list(found.items())[:1]:
        worst.sort(key=lambda pair: -(pair[0].ratio or 0))
        record.reference = history.reference(model)
        several = record.reference and len(record.reference.bands) > 1
        record.worst = [pair for pair in worst if not several or pair[0].product == worst[0][0].product]
        del record.worst[WORST_SPECTRA:]
    if tally.judged and not record.worst:
        record.notes.append("No spectra of these readings are kept.")
    return record


def _period_tally(history: History, keys: list[Key], selection: Selection) -> tuple[Tally, bool]:
    """Also says whether a summary that lies partly outside the time had to be counted whole."""
    tally, summarised, since, until = Tally(), False, selection.since, selection.until
    for key, packed in history.column(keys, "tally"):
        whole = decode_tally(packed)
        inside = all(since <= part.first and part.last <= until for part in whole.gaps)
        inside = (
            inside and since <= whole.first and whole.last <= until and whole.gap_count == len(whole.gaps)
        )
        if inside or not (block := history.block(key)) or block.content is None:
            summarised |= not inside
            tally.add(whole)
            continue
        rows, gaps = block.unpack()
        for _, run in groupby(enumerate(selection.places(rows)), lambda pair: pair[1] - pair[0]):
            places = [place for _, place in run]
            tally.add(Tally.of(rows[places[0] : places[-1] + 1], block.start + places[0], block.basis))
        for gap in gaps:
            # A gap lies between its two times, so one that only touches the period is outside it.
            if (gap.first < until and since < gap.last) or since <= gap.first <= gap.last <= until:
                tally.add_gap(replace(gap, first=max(gap.first, since), last=min(gap.last, until)))
    if keys and isinstance(keys[0], int):
        doubt_if_repaired(history.connection, tally, keys[0])
    return tally, summarised


def _events(history: History, line: str, first: float, last: float, tally: Tally) -> list[Event]:
    """What was done while the readings arrived, what still held from before, and the answer after."""

    def latest(changes: tuple[str, ...], condition: str, count: int, *values: object) -> list[Event]:
        chosen = f"line = ? AND change IN ({', '.join('?' * len(changes))}) AND {condition}"
        return latest_events(
            history.connection,
            f"number IN (SELECT number FROM events WHERE {chosen})",
            count,
            line,
            *changes,
            *values,
        )

    if not math.isfinite(first):
        return []
    events, first, last = [], first - 1e-6, last + 1e-6  # an event's time is rounded
    for kind in KINDS:
        for pair in (("shelved", "unshelved"), ("suppressed", "resumed")):
            events += [
                e for e in latest(pair, "kind = ? AND time < ?", 1, kind, first) if e.change == pair[0]
            ]
    inherited = {stretch.kind for stretch in tally.stretches[:2] if not stretch.raised}
    for kind in inherited:
        before = latest(("raised", "acknowledged"), "kind = ? AND time < ?", 1, kind, first)
        events += [event for event in before if event.change == "acknowledged"]
    events += latest(LISTED, "time BETWEEN ? AND ?", MOST_EVENTS, first, last)
    for kind in {stretch.kind for stretch in tally.stretches}:
        events += latest(
            ("acknowledged", "shelved"), f"kind = ? AND time = ({NEXT_CHANGE})", 1, kind, line, kind, last
        )
    return sorted(events, key=lambda event: datetime.fromisoformat(event.time))
