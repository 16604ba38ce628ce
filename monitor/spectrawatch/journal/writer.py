"""The journal as the scoring thread sees it. Between the start and the end, a slow disk cannot hold it up."""

import queue
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import msgspec

from spectrawatch.base.clock import Now
from spectrawatch.base.log import Log
from spectrawatch.events import Event
from spectrawatch.journal.events_table import MOST_WAITING, is_routine
from spectrawatch.journal.gathering import Gathering
from spectrawatch.journal.marks import Marks
from spectrawatch.journal.recorder import Batch, Recorder
from spectrawatch.journal.segment import Position
from spectrawatch.journal.settings import HistorySettings, JournalSettings
from spectrawatch.journal.store import Store
from spectrawatch.journal.stored import REMEMBERED_COMMANDS, Stored, StoredLine
from spectrawatch.line.judge import Line
from spectrawatch.line.outcome import Outcome
from spectrawatch.line.state import UNSAVED, LineState, cast_doubt

# Acknowledgements and events wait this long for the disk. Any longer, and the broker's window of
# unacknowledged readings would fill, which delays verdicts.
PATIENCE_SECONDS = 0.25
# The scoring thread stands aside for this long while the journal's thread writes.
TURN_SECONDS = 0.002
# Nothing tells it of the end of a longer write, so it looks this often.
LOOK_SECONDS = 0.001
MAINTAIN_SECONDS, SLOW_SECONDS, CLOSE_SECONDS = 1.0, 5.0, 10.0
# While the disk is slow, spectra wait in memory up to the first size, readings and events up to the others.
SPECTRA_BYTES, READINGS_BYTES, EVENTS_BYTES = 16_000_000, 48_000_000, 64_000_000
ROW_BYTES, EVENT_BYTES = 300, 2000
# More readings of one line than this gain nothing by being stored together.
MOST_GATHERED = 16


class Journal:
    """Takes each outcome of a line, and has a thread of its own store it."""

    def __init__(self, folder: Path, daemon: str, log: Log) -> None:
        self._store = store = Store(folder, daemon, log)
        self.stored = store.load()
        """What was found at the start. The states, and the commands that were answered, are kept current."""
        self._unread = store.unread
        self._damaged = any(isinstance(news, Event) and news.change == "damaged" for news in store.news)
        self._marked = store.marks.lines(Marks.ALARMS)
        self._recorders: dict[str, Recorder] = {}
        self._gathered: dict[Line, tuple[Outcome, Now]] = {}
        self._kept: deque[tuple[list[Batch | str], int]] = deque()
        # Each wakes the journal's thread, which releases a lock once it has written, and ends on None.
        self._turns: queue.SimpleQueue[threading.Lock | None] = queue.SimpleQueue()
        # Each counts bytes, and only one thread writes it.
        self._given = self._handed_over = self._done = self._safe = 0
        # The latest events that are not routine, and the count that `_safe` reaches once each is on disk.
        self._unsaved: deque[Event] = deque()
        self._safe_at: deque[int] = deque()
        self._busy_since: float | None = None
        self._gathering = Gathering()
        self._saved = self._at_risk = False
        self._thread = threading.Thread(target=self._run, name="journal", daemon=True)

    def configure(self, journal: JournalSettings, history: HistorySettings, lines: int) -> None:
        """Set the limits, at the start or on a reload."""
        store = self._store
        store.journal_settings, store.history_settings, store.lines = journal, history, lines

    def start(self) -> None:
        """Begin to write."""
        self._thread.start()

    def close(self) -> bool:
        """Store the rest, and say whether everything is on disk."""
        if not self._thread.ident:
            self.start()
        self.record()
        self._turns.put(None)
        self._thread.join(CLOSE_SECONDS)
        return self._saved

    @property
    def problem(self) -> str | None:
        """Why the journal is not being written, if it is not."""
        if seconds := self._hung_seconds:
            return f"the journal's disk has not answered for {seconds:.0f} s"
        return self._store.faults.problem

    @property
    def failures(self) -> int:
        """How often the disk has refused."""
        return self._store.faults.count

    @property
    def history_bytes(self) -> int:
        """The room that the history takes."""
        return self._store.history_bytes

    @property
    def run_seconds(self) -> float:
        """How long daemons have run with this journal."""
        return self._store.run_seconds

    def unsaved(self) -> Sequence[Event] | None:
        """While a failing disk lacks something: the events that a kill would lose, routine ones aside."""
        while self._safe_at and (self._safe_at[0] <= self._safe or len(self._safe_at) > MOST_WAITING):
            self._safe_at.popleft()
            self._unsaved.popleft()
        return self._unsaved if self.problem and (self._at_risk or self._hung_seconds) else None

    def note_unstored(self) -> None:
        """Note that any line's readings before the next one may have been judged and never stored."""
        self.record()
        for recorder in self._recorders.values():
            recorder.note_unstored()

    def line_state(self, name: str, now: Now) -> tuple[LineState, Event | None]:
        """The state that a line goes on from, and an event if that state is in doubt."""
        stored = self.stored.lines.setdefault(name, StoredLine())
        state = self.stored.line_state(name)
        if name in self._recorders:
            return state, None
        # Numbers must rise, even past a history that cannot be read.
        unknown = self._unread and not stored.position.number
        position = Position(int(now.wall * 1e6)) if unknown else stored.position
        recorder = self._recorders[name] = Recorder(position, stored.rows)
        stored.rows = []
        if self._damaged:
            recorder.note_unstored()
        if self._unread:
            why = "the journal cannot be read"
        elif name in self._marked:
            why = UNSAVED
        elif self._damaged and not stored.state:
            why = "the journal was damaged"
        else:
            return state, None
        return state, cast_doubt(state, why, now.wall)

    def keep(self, line: Line, outcome: Outcome, now: Now) -> None:
        """Queue an outcome with the line's state.

        Readings with no event are joined with the line's next ones, as if they had come in one batch. So
        call `record` before anything but further readings changes a line.
        """
        if not (outcome.replies or outcome.events):
            return
        if line in self._gathered:
            earlier, _ = self._gathered[line]
            replies, judged = earlier.replies + outcome.replies, earlier.judged + outcome.judged
            outcome = msgspec.structs.replace(outcome, replies=replies, judged=judged)
        self._gathered[line] = outcome, now
        self._given += 1  # so that `hold` waits for it
        self._gathering.add(now.steady)
        if outcome.events:
            self.record()
        elif len(outcome.judged) >= MOST_GATHERED:
            self.hurry()

    def hurry(self) -> None:
        """Have the next `hand_over` store the readings that wait."""
        if self._gathered:
            self._gathering.hurry()

    def record(self) -> None:
        """The same, and take their lines' states now."""
        self.hurry()
        self._record_gathered()

    def note_outage(self, line: str, since: float, until: float) -> None:
        """Note a time in which a line's readings could not arrive."""
        self.record()
        self._recorders[line].note_outage(since, until)

    def expect_redelivery(self) -> None:
        """Note a new connection, on which the broker sends again what was not acknowledged."""
        self.record()
        for recorder in self._recorders.values():
            recorder.repeats.expect_redelivery()

    def has_answered(self, line: str, command_id: str) -> bool:
        """Whether a command with this id came before."""
        return command_id in self.stored.lines[line].commands

    def mark_published(self, event_id: str) -> None:
        """Note that the broker has an event."""
        if self._given - self._done <= EVENTS_BYTES:
            self.record()
            self._given += ROW_BYTES
            self._kept.append(([event_id], self._given))

    def hand_over(self) -> float:
        """Wake the journal's thread for what was kept, or give the seconds that it may still wait.

        Unless that thread is busy already, it gets a moment alone: two threads that run at once pass the
        interpreter back and forth at every system call.
        """
        if self._handed_over < self._given:
            if seconds := self._gathering.seconds_left(now := time.monotonic()):
                return seconds
            self._gathering.end(now)
            self._record_gathered()
            self._handed_over, idle, written = self._given, self._busy_since is None, threading.Lock()
            written.acquire()
            self._turns.put(written)
            written.acquire(timeout=TURN_SECONDS if idle else 0)
        return 0

    def hold(self) -> Callable[[], float]:
        """A test of whether all that was kept so far is stored, or the disk has had its time.

        If so it gives 0, and otherwise the seconds after which to ask again.
        """
        return partial(self._seconds_held, self._given)

    @property
    def has_news(self) -> bool:
        """Whether `news` would give anything."""
        return bool(self._store.news)

    def news(self) -> Iterator[Event | Stored]:
        """What has happened on the journal's thread since the last call; see `Store`."""
        while self._store.news:
            news = self._store.news.popleft()
            if isinstance(news, Stored):
                self._unread = False
                for name, line in news.lines.items():
                    own = self.stored.lines.setdefault(name, line)
                    own.commands = [*line.commands, *own.commands][-REMEMBERED_COMMANDS:]
            elif news.change == "damaged":
                self.note_unstored()
            yield news

    @property
    def _hung_seconds(self) -> float:
        seconds = 0 if (since := self._busy_since) is None else time.monotonic() - since
        return seconds if seconds > SLOW_SECONDS else 0

    def _seconds_held(self, given: int) -> float:
        now, since = time.monotonic(), self._busy_since
        # Only a disk that is at work can have had its time.
        if self._done >= given or (since is not None and now - since >= PATIENCE_SECONDS):
            return 0
        return (self._handed_over < given and self._gathering.seconds_left(now)) or LOOK_SECONDS

    def _record_gathered(self) -> None:
        if gathered := self._gathered:
            self._gathered = {}
            batches = [self._batch(line, *latest) for line, latest in gathered.items()]
            self._kept.append(([batch for batch in batches if batch], self._given))

    def _batch(self, line: Line, outcome: Outcome, now: Now) -> Batch | None:
        """What memory has no room for is left out, as a gap."""
        recorder, waiting = self._recorders[line.name], self._given - self._done
        if outcome.judged and (waiting > READINGS_BYTES or self._store.pending.full):
            recorder.note_unstored()
            outcome = msgspec.structs.replace(outcome, judged=[], replies=[])
        stored = self.stored.lines[line.name]
        stored.add_commands([event.command_id for event, _ in outcome.events if event.command_id])
        for event, _ in outcome.events:
            if not is_routine(event):
                self._unsaved.append(event)
                self._safe_at.append(self._given + 1)
        if not (outcome.replies or outcome.events) or waiting > EVENTS_BYTES:
            return None
        batch = recorder.record(line, outcome, now.wall)
        stored.state = batch.frame.state
        size = len(stored.state) + ROW_BYTES * len(batch.frame.rows) + EVENT_BYTES * len(outcome.events)
        size += sum(sum(map(len, spectra.spectra)) for _, spectra in outcome.events if spectra)
        if self._unread:
            batch.frame.state = b""
        if waiting > SPECTRA_BYTES:
            batch.spectra = None
        self._given += size + (0 if batch.spectra is None else batch.spectra.nbytes)
        return batch

    def _run(self) -> None:
        due, closing = time.monotonic() + MAINTAIN_SECONDS, False
        while not closing:
            try:
                written = self._turns.get(timeout=max(due - time.monotonic(), 0))
                closing = written is None
            except queue.Empty:
                written = None
            self._busy_since = time.monotonic()
            if work := [self._kept.popleft() for _ in range(len(self._kept))]:
                self._survive(self._store.write, [item for items, _ in work for item in items])
                self._note_progress(work[-1][1])
            if written:
                written.release()
            if time.monotonic() >= due:
                self._survive(self._store.maintain)
                self._note_progress(self._done)
                due = time.monotonic() + MAINTAIN_SECONDS
            self._busy_since = None
        self._saved = self._store.close()

    def _note_progress(self, done: int) -> None:
        self._at_risk = not self._store.is_safe
        self._safe, self._done = self._safe if self._at_risk else done, done

    def _survive(self, step: Callable[..., None], *arguments: object) -> None:
        try:
            step(*arguments)
        except Exception as error:  # the thread must go on, or nothing would be stored again
            self._store.faults.note(f"the journal has met a fault: {error!r}", error, unexpected=True)
