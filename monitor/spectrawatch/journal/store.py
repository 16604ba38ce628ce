"""All writing to the state folder, on the journal's thread. What the disk refuses waits in memory."""

import errno
import shutil
import sqlite3
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from msgspec import msgpack

from spectrawatch.base.log import Log
from spectrawatch.errors import UserError
from spectrawatch.events import Event
from spectrawatch.journal import database, repair
from spectrawatch.journal.database import FAULTS
from spectrawatch.journal.events_table import MOST_WAITING, WaitingEvents, changes_state
from spectrawatch.journal.faults import Faults
from spectrawatch.journal.folder import Folder
from spectrawatch.journal.growing import Growing
from spectrawatch.journal.lot_events import lot_end, lot_reopened
from spectrawatch.journal.marks import Marks
from spectrawatch.journal.recorder import Batch
from spectrawatch.journal.retention import Retention
from spectrawatch.journal.segment import Frame, in_order
from spectrawatch.journal.settings import HistorySettings, JournalSettings
from spectrawatch.journal.stored import Stored, StoredLine
from spectrawatch.lots.rows import Reference

# The daemon's running time is stored this often, if nothing else is.
HEARTBEAT_SECONDS = 30.0
VERIFY_SECONDS, REPAIR_SECONDS = 86_400.0, 600.0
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
        self.growing, self.marks, self.faults = Growing(path), Marks(path), Faults(log, self.news.append)
        self._folder, self._daemon = Folder(path), daemon
        self._events = WaitingEvents()
        self._frames: dict[str, Frame] = {}
        self._references: dict[str | None, Reference] = {}
        self._changed_lines: set[str] = set()
        self._changed_models: set[str | None] = set()
        self._retention: Retention | None = None
        self._damage: str | None = None
        self._writable, self._roomy = False, True
        self._started = self._committed_at = time.monotonic()
        self._verify_at = self._repair_at = 0.0

    @property
    def run_seconds(self) -> float:
        """How long daemons have run with this journal. Any thread may ask."""
        return time.monotonic() - self._started

    def load(self) -> Stored:
        """Open the folder and read it. If it cannot even be read, `unread` is set."""
        stored = None
        with self._guard(reopen=True, starting=True):
            stored, self._writable = self._folder.load(), True
        if stored is None:
            with suppress(*FAULTS):
                stored = self._folder.load_read_only()
        self.unread, stored = stored is None, stored or Stored()
        segments, incomplete = self._folder.load_segments()
        for event, spectra in stored.add_segments(segments):
            self._events.add(event, spectra)
        self._started -= stored.run_seconds
        self.growing.closed += in_order(segments)
        incomplete |= self.marks.lines(Marks.READINGS)
        for name in incomplete:
            stored.lines.setdefault(name, StoredLine())
        for name, line in stored.lines.items():
            # A position is stored after its readings, but only the journal is synced against a power cut.
            if name in incomplete or (line.position.number > line.end and not self.unread):
                line.note_loss()
            if line.state and not self.unread:
                self._frames[name] = Frame([], [], line.position, line.state, line.run_seconds)
                self._changed_lines.add(name)
        self._tell_repairs()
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
        if self._writable and (self._events.events or self.growing.closed):
            self._commit()
        if unlogged or self.unread:
            changed = {event.line for event in self._events.events if changes_state(event)}
            self._mark(Marks.ALARMS, changed if self.unread else changed & unlogged)

    def maintain(self) -> None:
        """Once a second: recover from faults, store the running time, and keep within the limits."""
        now, failures = time.monotonic(), self.faults.count
        with self._guard(reopen=True):
            self.growing.close_deleted()
            if self._damage or not (self._writable and self._folder.is_intact):
                self._reopen()
        waiting = self.faults.problem or self._events.published or self._events.events or self.growing.closed
        if self._writable and (waiting or now - self._committed_at >= HEARTBEAT_SECONDS):
            self._commit()
            with self._guard(reopen=True):
                if self._retention:
                    self._retention.expire(self.journal_settings, self.run_seconds)
        self._is_saved()
        self._prune()
        with self._guard():
            self._check_room()
        if self._writable and now >= self._verify_at:
            self._verify_at = now + VERIFY_SECONDS
            threading.Thread(target=self._verify, name="journal check", daemon=True).start()
        if self.faults.count == failures:
            self.faults.clear()

    def close(self) -> bool:
        """Store the rest, and say whether everything is on disk."""
        self.growing.close_all()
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
        if frame.state:
            self._frames[line] = frame
            self._changed_lines.add(line)
        if batch.reference:
            self._references[batch.basis.model] = batch.reference
            self._changed_models.add(batch.basis.model)
        segment = self.growing.segment_for(line, frame.position.number - len(frame.rows), batch.basis)
        if (
            batch.spectra is not None
            and self.history_settings.spectra
            and self._roomy
            and not self.growing.backed_up
        ):
            with self._guard():
                segment.write_spectra(batch.spectra)
                frame.spectra_kept = True
        segment.add(frame)
        if batch.reopened or batch.ended:
            connection, daemon = self._folder.connection, self._daemon
            events = [lot_reopened(daemon, line, lot, batch.wall) for lot in batch.reopened]
            events += [
                lot_end(connection, self.growing, daemon, line, lot, batch.wall) for lot in batch.ended
            ]
            frame.events = [*frame.events, *((event, None) for event in events)]
            self.news += events
        self.growing.log(segment, frame, self.history_settings.max_megabytes * 1e6 / self.lines)
        for event, spectra in frame.events:
            self._events.add(event, spectra, failing=not self._writable)

    def _commit(self, stopped: bool = False) -> None:
        """One transaction for all that waits."""
        run_seconds, sealed = self.run_seconds, self.growing.sealed()
        with self._guard(reopen=True):
            connection = self._folder.connection or self._reopen()
            retention = self._retention = self._retention or Retention(connection, self._folder.path)
            # Events, and blocks whose logs are about to go, must outlast a power cut.
            connection.execute(
                f"PRAGMA synchronous = {'FULL' if sealed or self._events.events else 'NORMAL'}"
            )
            with connection:
                self._write_lines(connection, run_seconds, stopped)
                sizes = self._events.write(connection, run_seconds)
                added = [block for block, lots in sealed if block.insert(connection, lots)]
            connection.execute("PRAGMA synchronous = NORMAL")
            retention.count(sizes, added)
            for waiting in (self._events, self._changed_lines, self._changed_models):
                waiting.clear()
            self._committed_at = time.monotonic()
            self.growing.forget_closed()
        if sealed:
            self._prune()

    def _write_lines(self, connection: sqlite3.Connection, run_seconds: float, stopped: bool) -> None:
        frames = [(line, self._frames[line]) for line in self._changed_lines]
        states = [(line, f.state.decode(), msgpack.encode(f.position), f.run_seconds) for line, f in frames]
        connection.executemany("REPLACE INTO lines VALUES (?, ?, ?, ?)", states)
        models = [(model, msgpack.encode(self._references[model])) for model in self._changed_models]
        connection.executemany("INSERT OR IGNORE INTO models VALUES (?, ?)", models)
        connection.execute("INSERT OR IGNORE INTO daemon VALUES (1, 0, NULL, 0, 0)")
        alive = run_seconds, time.time(), stopped
        connection.execute("UPDATE daemon SET run_seconds = ?, alive = ?, stopped = ?", alive)

    def _flush_logs(self) -> set[str]:
        """Gives the lines whose logs could not be written."""
        failed = set()
        for segment in self.growing.unlogged():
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
                end, settings = (
                    time.monotonic() + PRUNING_SECONDS,
                    (self.journal_settings, self.history_settings),
                )
                while retention.step(*settings, self._references) and time.monotonic() < end:
                    pass
                self.history_bytes = retention.history_bytes

    def _check_room(self) -> None:
        total, _, free = shutil.disk_usage(self._folder.path)
        self._roomy = free >= min(RESERVED_BYTES, total / 20)
        if not self._roomy:
            raise OSError(errno.ENOSPC, "the disk is nearly full, so no spectra are kept")

    def _reopen(self) -> sqlite3.Connection:
        self._writable, self._retention = False, None
        damage = self._damage if self._damage and time.monotonic() >= self._repair_at else None
        connection = self._folder.open(damage)
        if damage:
            self._repair_at = time.monotonic() + REPAIR_SECONDS
        self._damage = None
        if self.unread:
            stored = Stored.read(connection)
            self._started = min(self._started, time.monotonic() - stored.run_seconds)
            self.unread = False
            self.news.append(stored)
        self._changed_lines, self._changed_models = set(self._frames), set(self._references)
        self._writable = True
        self._tell_repairs()
        return connection

    def _verify(self) -> None:
        """Runs on a thread of its own, since a large journal takes seconds to read."""
        repaired = self._repair_at
        with suppress(*FAULTS, UserError):
            if (damage := repair.find_damage(self._folder.path)) and repaired == self._repair_at:
                self._damage = damage

    def _tell_repairs(self) -> None:
        self.news += [
            Event(type="journal", change=change, message=text) for change, text in self._folder.repairs
        ]
        self._folder.repairs.clear()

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
                self._damage = self._damage or (str(error) if database.is_damage(error) else None)
