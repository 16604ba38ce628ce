"""From a line's outcomes to its history: each reading once, the gaps between them, and the ends of lots."""

import re
from array import array
from collections import Counter
from collections.abc import Iterable

import msgspec
import numpy as np
from msgspec.structs import replace

from spectrawatch.alarms.states import SUPPRESSED
from spectrawatch.base.arrays import Array
from spectrawatch.events import AlarmSpectra, Event
from spectrawatch.journal import blocks
from spectrawatch.journal.pauses import Pauses
from spectrawatch.journal.segment import Frame, Position
from spectrawatch.line.judge import Line
from spectrawatch.line.outcome import Judged, Outcome
from spectrawatch.lots.rows import DATA, OWN_TIME, Basis, Gap, GapKind, Reference, Row
from spectrawatch.model import Model
from spectrawatch.model.trajectory import PROGRESS

# A sender's repeats are recognised among at least this many readings, and a broker's among the second.
RECENT, REDELIVERABLE = 1024, 32_768
# The id that a reading gets from its payload when it brings none.
DIGEST = re.compile(r"[0-9a-f]{16}(-\d+)?")


class Batch(msgspec.Struct):
    """One outcome of a line, as it passes to the journal's thread."""

    line: str
    basis: Basis
    frame: Frame
    spectra: Array | None
    """As float32, one for each row that has a checksum."""
    ended: list[str]
    """The lots that have ended."""
    events: list[tuple[Event, AlarmSpectra | None]]
    wall: float
    reference: Reference | None


class Repeats:
    """Tells a reading that came before. `known` are the line's latest stored readings."""

    def __init__(self, known: Iterable[Row]) -> None:
        self._latest = array("q", _keys(known))
        self._recent, self._older = set(self._latest[-RECENT:]), set[int]()
        self.expect_redelivery()

    def expect_redelivery(self) -> None:
        """A new connection begins with all that was not acknowledged, up to the first new reading."""
        self._redelivered: Counter[int] | None = Counter()

    def are_new(self, rows: list[Row]) -> list[bool] | None:
        """Whether each of the next readings is new; None if all are."""
        keys, new = _keys(rows), None
        if len(self._recent) > RECENT:
            self._older, self._recent = self._recent, set()
            del self._latest[:-REDELIVERABLE]
        distinct = set(keys)
        unseen = len(distinct) == len(keys) and distinct.isdisjoint(self._recent)
        if unseen and distinct.isdisjoint(self._older) and self._redelivered is None:
            self._recent |= distinct
            self._latest.fromlist(keys)
        else:
            new = [self._is_new(key, row) for key, row in zip(keys, rows, strict=True)]
        return None if new is None or all(new) else new

    def _is_new(self, key: int, row: Row) -> bool:
        if self._redelivered is not None:
            self._redelivered = self._redelivered or Counter(self._latest)
            if self._redelivered[key] > 0:
                self._redelivered[key] -= 1
                return False
            self._redelivered = None
        # With no id, time or number of their own, equal messages may be separate measurements.
        named = row.checksum is not None and not DIGEST.fullmatch(row.id)
        if (named or row.flags & OWN_TIME or row.sequence is not None) and (
            key in self._recent or key in self._older
        ):
            return False
        self._recent.add(key)
        self._latest.append(key)
        return True


class Recorder:
    """Follows one line. It runs on the scoring thread, and does no I/O."""

    def __init__(self, position: Position, known: Iterable[Row] = ()) -> None:
        self.position = position
        self.repeats = Repeats(known)
        self._pauses = Pauses()
        self._arrived: float | None = None
        self._lag = 0.0
        self._models: tuple[Model | None, Model | None, int] | None = None
        self._basis = Basis(0)

    def note_outage(self, since: float, until: float) -> None:
        """Note a time in which readings could not arrive."""
        self._pauses.outages.append((since, until))

    def note_unstored(self) -> None:
        """Note that readings before the next one may have been judged and never stored."""
        self.position = replace(self.position, unstored=True)

    def record(self, line: Line, outcome: Outcome, wall: float) -> Batch:
        """What an outcome adds to the history."""
        reference = None
        if self._models != (models := (line.model, line.shadow, line.settings.quality.budget)):
            self._models, self._basis = models, Basis.of(line.model, models[2], line.shadow)
            reference = Reference.of(line.model) if line.model else None
        frame = Frame([], [], self.position, msgspec.json.encode(line.state))
        batch = Batch(line.name, self._basis, frame, None, [], outcome.events, wall, reference)
        suppressed = line.alarms.alarms["silence"].suppressed
        self._pauses.planned |= suppressed
        if outcome.judged:
            self._add_readings(batch, outcome.judged, line)
            self._pauses.planned = suppressed
        sender = line.state.sparkplug
        if bool(self.position.time and (sender.interrupted or sender.lost)) != self.position.interrupted:
            self.position = replace(self.position, interrupted=not self.position.interrupted)
        for event, _ in batch.events:
            self._follow_event(event, batch, line)
        if outcome.lot_ended:
            self._change_lot(batch, line)
        frame.position = self.position
        return batch

    def _follow_event(self, event: Event, batch: Batch, line: Line) -> None:
        position = self.position
        if event.kind == "silence" and event.change == "raised" and event.state != SUPPRESSED:
            self.position = replace(position, silent=True)
        elif event.kind == "silence" and event.change == "resumed" and position.opened:
            self.position = replace(position, opened=(position.opened[0], batch.wall))
        elif event.change == "session_lost":
            batch.frame.gaps += self._lost_session(line, batch.wall)
        elif event.change == "line_removed":
            batch.frame.gaps.append(
                Gap.between("removed", position.time or batch.wall, batch.wall, event.lot)
            )

    def _change_lot(self, batch: Batch, line: Line) -> None:
        """A command has ended the running lot, and may have begun the one that the line's state names."""
        position, wall, following = self.position, batch.wall, line.state.lot
        if following and following == (position.opened[0] if position.opened else position.lot):
            return
        if position.lot:
            batch.frame.gaps += position.open_gaps(wall)
            batch.ended.append(position.lot)
        elif position.opened:
            lot, since = position.opened
            if wall - since > line.settings.silence_seconds:
                batch.frame.gaps.append(Gap.between("no_readings", since, wall, lot))
            batch.ended.append(lot)
        opened = (following, wall) if following else None
        self.position = replace(position, lot=None, ended=position.lot or position.ended, opened=opened)

    def _add_readings(self, batch: Batch, judged: list[Judged], line: Line) -> None:
        spectra = _spectra(judged)
        rows = _rows(judged, spectra)
        stuck = False
        if new := self.repeats.are_new(rows):
            stuck = bool(rows[-1].flags & DATA) and not new[-1]
            judged = [one for one, keep in zip(judged, new, strict=True) if keep]
            rows, spectra = [row for row, keep in zip(rows, new, strict=True) if keep], _spectra(judged)
        batch.frame.rows, batch.spectra = rows, spectra
        if not rows:
            self.position = replace(self.position, silent=self.position.silent or stuck)
            return
        self._date_unreadable(rows, judged)
        self._add_gaps_before(batch, rows[0], judged[0].missing, line)
        position, longest, gaps = self.position, line.settings.silence_seconds, batch.frame.gaps
        time, lot = position.time or rows[0].time, position.lot
        silent, ended, pauses = position.silent, position.ended, self._pauses
        for row, one in zip(rows, judged, strict=True):
            if not row.lot and one.reading.fault:
                row.lot = lot  # a message that could not be read belongs to the lot around it
            # What is lost between two lots may belong to either. A pause belongs to the lot that was open.
            if one.missing:
                gaps.append(
                    Gap.between("missing", time, row.time, lot or ended, row.lot, missing=one.missing)
                )
            if one.reading.interrupted and (position.time or row is not rows[0]):
                running = one.reading.lot if one.reading.interrupted == "in_lot" else None
                gaps.append(Gap.between("sender", time, row.time, lot, running))
            # Times that step back cannot show that a silence was filled.
            if abs(row.time - time) > longest and (pause := self._pause(row, time, silent, line)):
                begun = row.lot if self._pauses.may_hide_start(row, longest) else None
                gaps.append(Gap.between(pause, time, row.time, lot, begun))
            elif row.lot != lot:
                pauses.step = 0
            elif row.time - time > longest and not one.missing and pauses.is_hole(time, row, longest):
                gaps.append(Gap.between("no_readings", time, row.time, lot))
            elif row.time - time > pauses.step and not pauses.planned:
                pauses.step = row.time - time
            pauses.lag = row.arrived - row.time
            if row.lot != lot and lot:
                batch.ended.append(lot)
            time, lot, silent, ended = row.time, row.lot, False, None
        self.position, self._arrived = Position(position.number + len(rows), time, lot, stuck), batch.wall

    def _date_unreadable(self, rows: list[Row], judged: list[Judged]) -> None:
        """Put a message that could not be read on the clock of the readings around it, which may be late."""
        for row, one in zip(rows, judged, strict=True):
            if one.reading.fault and not row.flags & OWN_TIME:
                row.time -= self._lag
            else:
                self._lag = row.arrived - row.time

    def _add_gaps_before(self, batch: Batch, row: Row, missing: int, line: Line) -> None:
        """What the first reading of a batch shows of the time since the last."""
        position, gaps = self.position, batch.frame.gaps
        time = position.time or row.time
        if position.silent:
            # By the readings' own clock, which may be far from the daemon's.
            self._pauses.silences.append((time, time + batch.wall - (self._arrived or time)))
        if position.unstored:
            gaps.append(Gap.between("not_stored", time, row.time, position.lot, row.lot))
        if missing and position.ended and position.ended != row.lot:
            batch.ended.append(position.ended)  # its conclusion has changed
        if position.opened and not line.alarms.alarms["silence"].suppressed:
            lot, since = position.opened
            waited = min(row.time, row.arrived) - since > line.settings.silence_seconds
            if waited and (pause := self._pause(row, since, position.silent, line)):
                gaps.append(Gap.between(pause, since, row.time, lot))

    def _lost_session(self, line: Line, wall: float) -> list[Gap]:
        """The broker has dropped what it had queued. Only sequence numbers can show that this was nothing."""
        if line.state.stream.sequence.last is not None or self.position.time is None:
            return []
        since, until = self._pauses.outages[-1] if self._pauses.outages else (wall, wall)
        return [Gap.between("outage", since, until, self.position.lot)]

    def _pause(self, row: Row, since: float, silent: bool, line: Line) -> GapKind | None:
        """Why a long pause before this reading left product unwatched, if it did."""
        if silent:
            return "silence"
        return None if line.alarms.alarms["silence"].suppressed else self._pauses.kind(since, row)


def _spectra(judged: list[Judged]) -> Array | None:
    if not (spectra := [one.spectrum for one in judged if one.spectrum]):
        return None
    with np.errstate(all="ignore"):
        return np.frombuffer(b"".join(spectra)).astype(blocks.FLOAT32).reshape(len(spectra), -1)


def _rows(judged: list[Judged], spectra: Array | None) -> list[Row]:
    checksums = iter(() if spectra is None else blocks.checksums(spectra))
    rows = []
    for one in judged:
        verdict, reading, shadow = one.verdict, one.reading, one.shadow
        rows.append(
            Row(
                verdict.id or "",
                one.time,
                one.arrived,
                verdict.verdict,
                verdict.ratio,
                one.flags if reading.time is None else one.flags | OWN_TIME,
                verdict.lot,
                one.product or reading.product,
                verdict.reason,
                reading.sequence,
                reading.elapsed,
                shadow.verdict if shadow else None,
                shadow.ratio if shadow else None,
                next(checksums) if one.spectrum else None,
                verdict.outputs.get(PROGRESS) if verdict.outputs else None,
            )
        )
    return rows


def _keys(rows: Iterable[Row]) -> list[int]:
    return [hash((row.id, row.flags & OWN_TIME and row.time, row.sequence, row.checksum)) for row in rows]
