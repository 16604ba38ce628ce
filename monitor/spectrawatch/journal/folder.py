"""The state folder as the daemon holds it: locked, open, and opened again after any fault."""

import sqlite3
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

from spectrawatch.errors import UserError
from spectrawatch.events import Event
from spectrawatch.journal import blocks, database, lock, repair, segment
from spectrawatch.journal.database import FAULTS, FILE
from spectrawatch.journal.segment import Segment
from spectrawatch.journal.stored import Stored

VERIFY_SECONDS = 86_400.0
# Each repair sets a copy of the journal aside, so a disk that keeps damaging it must not be filled at once.
REPAIR_SECONDS = 600.0


class Folder:
    """`notify` gets an event for each file that was set aside or written again."""

    def __init__(self, path: Path, notify: Callable[[Event], None]) -> None:
        self.path, self._notify = path, notify
        self.connection: sqlite3.Connection | None = None
        self.damage: str | None = None
        """What `reopen` is to repair."""
        self._verify_at = self._repair_at = 0.0
        self._lock: sqlite3.Connection | None = None
        self._identity = (0, 0)

    @property
    def is_intact(self) -> bool:
        """Whether the open journal is still the file under its name, and nothing beside it is gone."""
        beside = (self.path / name for name in (lock.FILE, segment.OPEN, blocks.SPECTRA))
        return self._file_identity() == self._identity and all(path.exists() for path in beside)

    def note_error(self, error: BaseException) -> None:
        """Plan a repair if the error comes from the journal's content."""
        self.damage = self.damage or (str(error) if database.is_damage(error) else None)

    def verify_if_due(self) -> None:
        """Look for damage. That has a thread of its own, since a large journal takes seconds to read."""
        if time.monotonic() >= self._verify_at:
            self._verify_at = time.monotonic() + VERIFY_SECONDS
            threading.Thread(target=self._verify, name="journal check", daemon=True).start()

    def reopen(self) -> sqlite3.Connection:
        """Open the journal afresh, after a repair if one is due. Raises one of FAULTS or UserError."""
        damage = self.damage if time.monotonic() >= self._repair_at else None
        connection, self.damage = self._open(damage), None
        if damage:
            self._repair_at = time.monotonic() + REPAIR_SECONDS
        return connection

    def load(self) -> Stored:
        """Open the journal and read it, repairing it if that shows damage."""
        try:
            return Stored.read(self._open())
        except FAULTS as error:
            if not database.is_damage(error):
                raise
            return Stored.read(self._open(str(error)))

    def load_read_only(self) -> Stored:
        """Read a journal that cannot be written."""
        try:
            (self.path / FILE).stat()
        except (FileNotFoundError, NotADirectoryError):
            return Stored()
        with closing(database.open_to_read(self.path)) as connection:
            return Stored.read(connection)

    def load_segments(self) -> tuple[list[Segment], set[str]]:
        """The logs that the last daemon left, and the lines of which one is damaged. That is set aside."""
        segments, damaged = [], set()
        for file in segment.log_files(self.path):
            try:
                loaded = Segment.load(file)
                whole = not loaded.damaged if loaded else file.stat().st_size <= segment.PREFIX.size
            except OSError:
                loaded, whole = None, False
            segments += [loaded] if loaded else []
            if not whole:
                damaged.add(segment.line_of(file))
            with suppress(OSError):  # the next start tries again
                self._tidy_log(file, bool(loaded), whole)
        return segments, damaged

    def close(self) -> None:
        """Close the journal and give up the lock."""
        for held in (self.connection, self._lock):
            if held:
                held.close()

    def _open(self, damage: str | None = None) -> sqlite3.Connection:
        for name in (segment.OPEN, blocks.SPECTRA):
            (self.path / name).mkdir(parents=True, exist_ok=True)
        if not (self._lock and (self.path / lock.FILE).exists()):
            if self._lock:
                self._lock.close()
            self._lock = None
            self._lock = lock.take(self.path)
        if self.connection and not (self.path / FILE).exists():
            repair.restore_deleted(self.connection, self.path)
            self._report(
                "restored_file", "The journal was deleted, and has been written again from the open file."
            )
        elif self.connection:
            self.connection.close()
        self.connection = None
        if damage:
            aside = repair.salvage(self.path)
            self._report("damaged", f"The journal was damaged ({damage}). It is now in {aside}.")
        self.connection = database.open_to_write(self.path)
        self._identity = self._file_identity()
        return self.connection

    def _tidy_log(self, file: Path, usable: bool, whole: bool) -> None:
        if self._lock and not whole:
            aside = repair.set_aside(self.path, [] if usable else [file])
            if usable:
                (aside / file.name).write_bytes(file.read_bytes())
            self._report("log_damaged", f"A log of readings was damaged. It is now in {aside}.")
        elif self._lock and not usable:
            file.unlink()

    def _verify(self) -> None:
        repair_at = self._repair_at
        with suppress(*FAULTS, UserError):
            # A repair meanwhile has replaced the file that was read.
            if (damage := repair.find_damage(self.path)) and repair_at == self._repair_at:
                self.damage = damage

    def _report(self, change: str, message: str) -> None:
        self._notify(Event(type="journal", change=change, message=message))

    def _file_identity(self) -> tuple[int, int]:
        try:
            status = (self.path / FILE).stat()
        except FileNotFoundError:
            return 0, 0
        return status.st_dev, status.st_ino
