"""All writing to the state folder, on the journal's thread. What the disk refuses waits in memory."""

import errno
import shutil
import sqlite3
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from spectrawatch.base.log import Log
from spectrawatch.errors import UserError
from spectrawatch.events import Event
from spectrawatch.journal.database import FAULTS
from spectrawatch.journal.events_table import MOST_WAITING, WaitingEvents, changes_state
from spectrawatch.journal.faults import Faults
from spectrawatch.journal.folder import Folder
from spectrawatch.journal.lines_table import LatestStates
from spectrawatch.journal.lot_events import lot_end, lot_reopened
from spectrawatch.journal.marks import Marks
from spectrawatch.journal.pending import PendingSegments
from spectrawatch.journal.recorder import Batch
from spectrawatch.journal.retention import Retention
from spectrawatch.journal.segment import Frame, in_order
from spectrawatch.journal.settings import HistorySettings, JournalSettings
from spectrawatch.journal.stored import Stored

# The daemon's running time is stored this often, if nothing else is.
HEARTBEAT_SECONDS = 30.0
PRUNING_SECONDS = 0.05
# Spectra are not written on a disk with less room than this, or than a twentieth, so that alarms still are.
RESERVED_BYTES = 32_000_000


class Store:
    """`news` gets what the scoring thread must hear of.

    That is news of a lot (an `Event` with its line), a notice for all lines (an `Event` with none), or a
    `Stored` that could not be read at the start.
    """

    def __init__(self, path: Path, daemon: str, log: Log) -> None:
        self.journal_settings, self.history_settings, self.lines = JournalSettings(), HistorySettings(), 1
        self.unread = False
        self.history_bytes = 0
        """The room that the history takes, but for the blocks in the making. Any thread may read it."""
        self.news: deque[Event | Stored] = deque(maxlen=MOST_WAITING)
        self.pending, self.marks = PendingSegments(path), Marks(path)
        self.faults = Faults(log, self.news.append)
        self._folder, self._daemon = Folder(path, self.news.append), daemon
        self._events, self._states = WaitingEvents(), LatestStates()
        self._retention: Retention | None = None
        self._writable, self._roomy = False, True
        self._started = self._committed_at = time.monotonic()

    @property
    def run_seconds(self) -> float:
        """How long daemons have run with this journal. Any thread may ask."""
        return time.monotonic() - self._started

    @property
    def is_safe(self) -> bool:
        """Whether the next start would find all events and states, and see any loss of readings."""
        return not self.unread and (self._writable or not self.pending.unlogged())

    def load(self) -> Stored:
        """Open the folder and read it. If it cannot even be read, `unread` is set."""
        stored = None
        with self._guard(reopen=True, starting=True):
            stored, self._writable = self._folder.load(), True
        if stored is None:
            with suppress(*FAULTS):
                stored = self._folder.load_read_only()
        self.unread, stored = stored is None, stored or Stored()
        segments, damaged = self._folder.load_segments()
        for event, spectra in stored.add_segments(segments):
            self._events.add(event, spectra)
        self._started -= stored.run_seconds
        self.pending.closed += in_order(segments)
        stored.note_losses(damaged | self.marks.lines(Marks.READINGS))
        for name, line in () if self.unread else stored.lines.items():
            self._states.add_state(name, Frame([], [], line.position, line.state, line.run_seconds))
        return stored

    def write(self, work: list[Batch | str]) -> None:
        """Store batches, and the ids of published events.

        The logs come first. They get a batch's readings, state and events in one write.
        """
        for item in work:
            if isinstance(item, Batch):
                self._take(item)
            else:
                self._events.published.append(item)
        unlogged = self._flush_logs()
        if self._writable and (self._events.events or self.pending.closed):
            self._commit()
        if unlogged or self.unread:
            changed = {event.line for event in self._events.events if changes_state(event)}
            self._mark(Marks.ALARMS, changed if self.unread else changed & unlogged)

    def maintain(self) -> None:
        """Once a second: recover from faults, store the running time, and keep within the limits."""
        now, failures = time.monotonic(), self.faults.count
        with self._guard(reopen=True):
            self.pending.close_deleted()
            if self._folder.damage or not (self._writable and self._folder.is_intact):
                self._reopen()
        waiting = self.faults.problem or self._events.published or self._events.events or self.pending.closed
        if self._writable and (waiting or now - self._committed_at >= HEARTBEAT_SECONDS):
            self._commit()
            with self._guard(reopen=True):
                if self._retention:
                    self._retention.expire(self.journal_settings, self.run_seconds)
        self._is_saved()
        self._prune()
        with self._guard():
            self._check_room()
        if self._writable:
            self._folder.verify_if_due()
        if self.faults.count == failures:
            self.faults.clear()

    def close(self) -> bool:
        """Store the rest, and say whether everything is on disk."""
        self.pending.close_all()
        with self._guard(reopen=True):
            if not (self._writable and self._folder.is_intact):
                self._reopen()
        if self._writable:
            self._commit(stopped=True)
        saved = self._is_saved()
        self._folder.close()
        return saved

    def _take(self, batch: Batch) -> None:
        frame, line = batch.frame, batch.line
        frame.run_seconds = self.run_seconds
        self._states.add_state(line, frame)
        if batch.reference:
            self._states.add_reference(batch.basis.model, batch.reference)
        segment = self.pending.segment_for(line, frame.position.number - len(frame.rows), batch.basis)
        wanted = self.history_settings.spectra and self._roomy and not self.pending.backed_up
        if wanted and batch.spectra is not None:
            with self._guard():
                segment.write_spectra(batch.spectra)
                frame.spectra_kept = True
        segment.add(frame)
        if batch.reopened or batch.ended:
            connection, daemon = self._folder.connection, self._daemon
            events = [lot_reopened(daemon, line, lot, batch.wall) for lot in batch.reopened]
            events += [
                lot_end(connection, self.pending, daemon, line, lot, batch.wall) for lot in batch.ended
            ]
            frame.events = [*frame.events, *((event, None) for event in events)]
            self.news += events
        self.pending.log(segment, frame, self.history_settings.max_megabytes * 1e6 / self.lines)
        for event, spectra in frame.events:
            self._events.add(event, spectra, failing=not self._writable)

    def _commit(self, stopped: bool = False) -> None:
        """One transaction for all that waits."""
        run_seconds, sealed = self.run_seconds, self.pending.sealed()
        with self._guard(reopen=True):
            connection = self._folder.connection or self._reopen()
            retention = self._retention = self._retention or Retention(connection, self._folder.path)
            # Events, and blocks whose logs are about to go, must outlast a power cut.
            connection.execute(
                f"PRAGMA synchronous = {'FULL' if sealed or self._events.events else 'NORMAL'}"
            )
            with connection:
                self._states.write(connection)
                connection.execute("INSERT OR IGNORE INTO daemon VALUES (1, 0, NULL, 0, 0)")
                alive = run_seconds, time.time(), stopped
                connection.execute("UPDATE daemon SET run_seconds = ?, alive = ?, stopped = ?", alive)
                sizes = self._events.write(connection, run_seconds)
                added = [block for block, lots in sealed if block.insert(connection, lots)]
            connection.execute("PRAGMA synchronous = NORMAL")
            retention.count(sizes, added)
            self._events.clear()
            self._states.mark_written()
            self._committed_at = time.monotonic()
            self.pending.forget_closed()
        if sealed:
            self._prune()

    def _flush_logs(self) -> set[str]:
        """Gives the lines whose logs could not be written."""
        failed = set()
        for segment in self.pending.unlogged():
            with self._guard():
                segment.flush()
            if segment.unlogged:
                failed.add((segment.line, bool(segment.rows)))
        self._mark(Marks.READINGS, {line for line, has_rows in failed if has_rows})
        return {line for line, _ in failed}

    def _is_saved(self) -> bool:
        """Whether all is on disk after another try. If so, the marks that say otherwise are removed."""
        if saved := not (self._flush_logs() or self._events.events):
            with self._guard():
                self.marks.clear()
        return saved

    def _mark(self, kind: str, lines: set[str]) -> None:
        for line in lines:
            with suppress(OSError):
                self.marks.leave(kind, line)

    def _prune(self) -> None:
        with self._guard(reopen=True):
            if self._writable and (retention := self._retention):
                settings = self.journal_settings, self.history_settings
                end = time.monotonic() + PRUNING_SECONDS
                while retention.step(*settings, self._states.references) and time.monotonic() < end:
                    pass
                self.history_bytes = retention.history_bytes

    def _check_room(self) -> None:
        total, _, free = shutil.disk_usage(self._folder.path)
        self._roomy = free >= min(RESERVED_BYTES, total / 20)
        if not self._roomy:
            raise OSError(errno.ENOSPC, "the disk is nearly full, so no spectra are kept")

    def _reopen(self) -> sqlite3.Connection:
        self._writable, self._retention = False, None
        connection = self._folder.reopen()
        if self.unread:
            stored = Stored.read(connection)
            self._started = min(self._started, time.monotonic() - stored.run_seconds)
            self.unread = False
            self.news.append(stored)
        self._states.mark_unwritten()
        self._writable = True
        return connection

    @contextmanager
    def _guard(self, reopen: bool = False, starting: bool = False) -> Iterator[None]:
        """Note a fault and go on. With `reopen`, the journal rests until `maintain` opens it again."""
        try:
            yield
        except (*FAULTS, UserError) as error:
            if starting and isinstance(error, UserError):
                self._folder.close()
                raise
            self.faults.note(f"the journal in {self._folder.path} cannot be written: {error}", error)
            if reopen:
                self._writable = False
                self._folder.note_error(error)
