"""From a line's outcomes to its history: each reading once, the gaps between them, and the ends of lots."""

from collections.abc import Sequence

import msgspec
from msgspec.structs import replace

from spectrawatch.alarms.quality_rule import LONGEST_TURN
from spectrawatch.alarms.states import SUPPRESSED
from spectrawatch.base.arrays import Array
from spectrawatch.events import Event
from spectrawatch.journal.new_rows import float32_spectra, rows_of
from spectrawatch.journal.pauses import Pauses
from spectrawatch.journal.repeats import Repeats
from spectrawatch.journal.segment import Frame, Position
from spectrawatch.line.judge import Line
from spectrawatch.line.outcome import Judged, Outcome
from spectrawatch.lots.rows import DATA, OWN_TIME, Basis, Gap, GapKind, Reference, Row
from spectrawatch.lots.turns import OpenLots
from spectrawatch.model import Model


class Batch(msgspec.Struct):
    """One outcome of a line, as it passes to the journal's thread."""

    line: str
    basis: Basis
    frame: Frame
    wall: float
    reference: Reference | None
    spectra: Array | None = None
    """As float32, one for each row that has a checksum."""
    reopened: Sequence[str] = ()
    """The lots that have come back after their end."""
    ended: Sequence[str] = ()
    """The lots that have ended, or whose conclusion has changed since their end."""


class Recorder:
    """Follows one line, of which `known` are the latest stored readings. It does no I/O."""

    def __init__(self, position: Position, known: Sequence[Row] = ()) -> None:
        self.position = position
        self.repeats = Repeats(known)
        self._pauses = Pauses(known)
        latest = [row.lot for row in known[-LONGEST_TURN:]]
        self._lots = OpenLots(position.lot, position.waiting, latest, position.number, position.in_turn_until)
        self._arrived: float | None = None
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
        frame = Frame([], [], self.position, msgspec.json.encode(line.state), events=outcome.events)
        batch = Batch(line.name, self._basis, frame, wall, reference)
        suppressed = line.alarms.alarms["silence"].suppressed
        self._pauses.planned |= suppressed
        if outcome.judged:
            self._add_readings(batch, outcome.judged, line)
            self._pauses.planned = suppressed
        sender = line.state.sparkplug
        if bool(self.position.time and (sender.interrupted or sender.lost)) != self.position.interrupted:
            self.position = replace(self.position, interrupted=not self.position.interrupted)
        for event, _ in outcome.events:
            self._follow_event(event, batch, line)
        if outcome.lot_ended:
            self._change_lot(batch, line)
        if (lots := self._lots).ended or lots.reopened:
            batch.reopened, batch.ended = list(dict.fromkeys(lots.reopened)), list(dict.fromkeys(lots.ended))
            lots.reopened, lots.ended = [], []
        frame.position = self.position
        return batch

    def _follow_event(self, event: Event, batch: Batch, line: Line) -> None:
        position = self.position
        if event.kind == "silence" and event.change == "raised" and event.state != SUPPRESSED:
            self.position = replace(position, silent=True)
        elif event.kind == "silence" and event.change == "resumed" and position.awaited:
            self.position = replace(position, awaited=(position.awaited[0], batch.wall))
        elif event.change == "session_lost":
            batch.frame.gaps += self._lost_session(line, batch.wall)
        elif event.change == "line_removed":
            since, lots = position.time or batch.wall, (*position.open_lots, event.lot)
            batch.frame.gaps.append(Gap.between("removed", since, batch.wall, *lots))

    def _change_lot(self, batch: Batch, line: Line) -> None:
        """A command has ended the open lots, and may have begun the one that the line's state names."""
        position, wall, following = self.position, batch.wall, line.state.lot
        if following and following == (position.awaited[0] if position.awaited else position.lot):
            return
        if position.open_lots:
            batch.frame.gaps += position.open_gaps(wall)
            self._lots.end_all(position.number)
        elif position.awaited:
            lot, since = position.awaited
            if wall - since > line.settings.silence_seconds:
                batch.frame.gaps.append(Gap.between("no_readings", since, wall, lot))
            self._lots.ended.append(lot)
        ended, awaited = position.open_lots or position.ended, (following, wall) if following else None
        self.position = replace(position, lot=None, waiting=(), ended=ended, awaited=awaited)

    def _add_readings(self, batch: Batch, judged: list[Judged], line: Line) -> None:
        spectra = float32_spectra(judged)
        rows = rows_of(judged, spectra)
        stuck = False  # whether the sender only repeats itself, as the data alarm says
        if new := self.repeats.are_new(rows):
            stuck = bool(rows[-1].flags & DATA) and not new[-1]
            judged = [one for one, keep in zip(judged, new, strict=True) if keep]
            rows, spectra = (
                [row for row, keep in zip(rows, new, strict=True) if keep],
                float32_spectra(judged),
            )
        batch.frame.rows, batch.spectra = rows, spectra
        if not rows:
            self.position = replace(self.position, silent=self.position.silent or stuck)
            return
        lots, pauses, longest = self._lots, self._pauses, line.settings.silence_seconds
        first, time = self.position.number, self.position.time
        changed: list[str] = []  # lots that have learnt something since they were left
        for number, (row, one) in enumerate(zip(rows, judged, strict=True), first):
            if one.reading.fault:
                # A message that could not be read has the lot and the clock of the readings around it.
                row.lot = row.lot or lots.running
                row.time -= 0 if row.flags & OWN_TIME else pauses.lag
            if number == first:
                batch.frame.gaps += self._gaps_since_last_batch(row, line)
                changed += self.position.ended if one.missing else ()
            step = 0 if time is None else row.time - time
            if one.missing or (time is not None and (one.reading.interrupted or abs(step) > longest)):
                before = self.position if number == first else Position()
                batch.frame.gaps += self._gaps_before(row, one, time or row.time, before, line)
            pauses.follow(row, step)
            if row.lot != lots.running or lots.waiting:
                lots.follow(row.lot, number)
            if row.blamed:
                changed.append(row.blamed)
            time = row.time
        lots.ended += [lot for lot in changed if lot not in lots.all]
        waiting = tuple(lots.waiting)
        self.position = Position(first + len(rows), time, lots.running, waiting, lots.in_turn_until, stuck)
        self._arrived = rows[-1].arrived

    def _gaps_since_last_batch(self, row: Row, line: Line) -> list[Gap]:
        """What the position has noted since the latest reading, now that this next one shows its extent."""
        position, gaps = self.position, []
        time = position.time or row.time
        if position.silent:
            # By the readings' own clock, which may be far from the daemon's.
            self._pauses.silences.append((time, time + row.arrived - (self._arrived or time)))
        if position.unstored:
            gaps.append(Gap.between("not_stored", time, row.time, *position.open_lots, row.lot))
        if position.awaited and not line.alarms.alarms["silence"].suppressed:
            lot, since = position.awaited
            waited = min(row.time, row.arrived) - since > line.settings.silence_seconds
            if waited and (pause := self._pause(row, since, position.silent, line)):
                gaps.append(Gap.between(pause, since, row.time, lot))
        return gaps

    def _gaps_before(self, row: Row, one: Judged, since: float, before: Position, line: Line) -> list[Gap]:
        """What a reading shows of the time since the last. `before` has what was noted in between."""
        lots, longest, gaps = self._lots.all, line.settings.silence_seconds, []
        # What is lost between two lots may belong to either. A pause belongs to the lots that were open.
        if one.missing:
            around = *lots, *before.ended, row.lot
            gaps.append(Gap.between("missing", since, row.time, *around, missing=one.missing))
        if one.reading.interrupted:
            running = one.reading.lot if one.reading.interrupted == "in_lot" else None
            gaps.append(Gap.between("sender", since, row.time, *lots, running))
        # Times that step back cannot show that a silence was filled.
        if abs(row.time - since) > longest and (pause := self._pause(row, since, before.silent, line)):
            begun = row.lot if self._pauses.may_hide_start(row, longest) else None
            gaps.append(Gap.between(pause, since, row.time, *lots, begun))
        elif (
            not gaps and row.lot in (self._lots.running, *lots) and self._pauses.is_hole(since, row, longest)
        ):
            gaps.append(Gap.between("no_readings", since, row.time, *lots))
        return gaps

    def _lost_session(self, line: Line, wall: float) -> list[Gap]:
        """The broker has dropped what it had queued. Only sequence numbers can show that this was nothing."""
        if line.state.stream.sequence.last is not None or self.position.time is None:
            return []
        since, until = self._pauses.outages[-1] if self._pauses.outages else (wall, wall)
        return [Gap.between("outage", since, until, *self.position.open_lots)]

    def _pause(self, row: Row, since: float, silent: bool, line: Line) -> GapKind | None:
        """Why a long pause before this reading left product unwatched, if it did."""
        if silent:
            return "silence"
        return None if line.alarms.alarms["silence"].suppressed else self._pauses.kind(since, row)
