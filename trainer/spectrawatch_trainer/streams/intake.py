"""Taking a folder's changed files in order, each once it is whole, and queueing their readings."""

import math
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from spectrawatch.base.clock import iso
from spectrawatch.base.log import Log
from spectrawatch.errors import UserError
from spectrawatch.readings.labels import LONGEST
from spectrawatch_trainer.data.reading_labels import reading_labels
from spectrawatch_trainer.readers.folders import natural, readable
from spectrawatch_trainer.readers.options import ReadOptions
from spectrawatch_trainer.streams.folder import Folder, Stamp
from spectrawatch_trainer.streams.new_spectra import Found, Place, Spectrum, new_spectra
from spectrawatch_trainer.streams.open_files import is_surely_closed
from spectrawatch_trainer.streams.path_rules import PathRules
from spectrawatch_trainer.streams.watch_state import WatchState

REREAD_SECONDS, LONGEST_POLL_SECONDS = 1, 8
# The extra time for a file that cannot be parsed, and for one that cannot be opened.
UNREADABLE_SECONDS, LOCKED_SECONDS = 3, 30
# The extra time for a file that looks cut short, and for such a one with no later file behind it.
CUT_SECONDS, NEWEST_CUT_SECONDS = 8, 30
# The extra time for the very first text file, if nothing shows that it is whole.
FIRST_SECONDS = 5
# Past this, files wait in the folder instead of in the queue.
QUEUE_BYTES = 200_000_000


@dataclass
class _Waiting:
    """A file that has changed. The times, on the monotonic clock, are of its first and last change."""

    order: tuple[int, tuple[str, str]]
    stamp: Stamp
    first_change: float
    last_change: float
    next_read: float
    is_reported: bool = False


class Intake:
    """Reads `root` into the queue of `state`. A file is read once it has rested for `settle` seconds."""

    def __init__(
        self, root: Path, rules: PathRules, state: WatchState, options: ReadOptions, settle: float, log: Log
    ) -> None:
        self.folder = Folder(root, rules.wanted)
        self._root, self._rules, self._state, self._options = root, rules, state, options
        self._settle, self._log = settle, log
        self._waiting: dict[str, _Waiting] = {}
        self._stored = 0

    def start(self, began: int, existing: bool, quantity: str | None = None) -> None:
        """At the very first start, pass over the files from before `began`, and learn from the newest.

        `existing` sends those files after all, at this start or a later one. `quantity` replaces the
        one that was learnt.
        """
        files, state = self.folder.changes(), self._state
        if state.is_new and "" in self.folder.problems:
            raise UserError(f"{self._root}: {self.folder.problems['']}")
        if state.is_new:
            now = time.time_ns()
            old = {p: stamp for p, stamp in files.items() if not began <= stamp.modified <= now}
            state.begin(old)
            for path in sorted((path for path in old if old[path].size), key=old.__getitem__)[-3:]:
                with suppress(OSError):
                    self._learn(path, old[path])
            if old and not existing:
                self._log.info("earlier files are passed over; --existing sends them", files=len(old))
        if existing:
            state.take_back_passed_over()
        if quantity:
            state.usual.quantity = quantity
        self._note(files)

    def _learn(self, path: str, stamp: Stamp) -> None:
        if stamp.size < 10_000_000:
            found = new_spectra(self._root / path, Place(), self._state.usual, self._options, False)
            if found.spectra and self.folder.check(path) == stamp:
                self._state.usual.quantity = ""  # so that the newest file decides
                found.update_usual(self._state.usual)
                self._state.learn(path, found.place)

    def poll(self) -> Iterator[None]:
        """Look once, and yield after each file that was tried."""
        self._note(self.folder.changes())
        for path, cause in self.folder.problems.items():
            self._log.throttled(
                "warning", "cannot list a folder", path, folder=str(self._root / path), cause=cause
            )
        paths, began = sorted(self._waiting, key=lambda path: self._waiting[path].order), time.monotonic()
        for path in paths:
            if self._state.queued_bytes() > QUEUE_BYTES:
                return
            entry, stamp = self._waiting[path], self.folder.check(path)
            if stamp is None:
                del self._waiting[path]
                continue
            self._note({path: stamp})
            if time.monotonic() >= entry.next_read:
                self._read(path, entry, is_last=path == paths[-1])
                yield
            # Later files wait for this one, but not without end.
            longest = 2 * self._settle + CUT_SECONDS + 2 * REREAD_SECONDS
            is_awaited = time.monotonic() < entry.first_change + longest
            if (path in self._waiting and is_awaited) or time.monotonic() > began + LONGEST_POLL_SECONDS:
                return

    def _note(self, files: dict[str, Stamp]) -> None:
        now = time.monotonic()
        for path in self._state.unread({p: stamp for p, stamp in files.items() if p not in self._waiting}):
            order = files[path].modified, natural(path)
            self._waiting[path] = _Waiting(order, files[path], now, now, now + self._settle)
        for path in files.keys() & self._waiting.keys():
            if (entry := self._waiting[path]).stamp != files[path]:
                entry.stamp, entry.last_change = files[path], now

    def _read(self, path: str, entry: _Waiting, is_last: bool) -> None:
        now, state = time.monotonic(), self._state
        overdue = now - entry.last_change - self._settle
        is_final = overdue > (NEWEST_CUT_SECONDS if is_last else CUT_SECONDS)
        entry.next_read = now + (REREAD_SECONDS if overdue >= 0 else min(-overdue, REREAD_SECONDS))
        place = state.place(path)
        try:
            found = new_spectra(self._root / path, place, state.usual, self._options, is_final)
        except OSError as error:
            # It may be locked by the program that writes it, so it is tried until it opens.
            if overdue > LOCKED_SECONDS and not entry.is_reported:
                entry.is_reported = True
                self._store(path, entry, Found(place, error=error.strerror or str(error)), is_done=False)
            return
        if found.in_rows and (overdue >= 0 or found.place.count > 1):
            # The whole rows of a table are sent even while it grows.
            is_done = overdue >= 0 and not found.looks_cut
        else:
            is_early = overdue < self._extra_seconds(path, entry, found, is_last)
            is_started = not (found.is_header and found.error and is_last)
            is_done = (
                is_started and not (is_early or found.looks_cut) and self.folder.check(path) == entry.stamp
            )
            if not is_done:
                return
        if place == Place() and self._was_moved(path, entry.stamp, found.place):
            found = Found(found.place)
        self._store(path, entry, found, is_done)

    def _extra_seconds(self, path: str, entry: _Waiting, found: Found, is_last: bool) -> float:
        """How much longer than `settle` a file must rest, though it does not look cut short."""
        if found.error:
            return UNREADABLE_SECONDS
        if not (is_last and found.is_text) or self._state.usual.points:
            return 0
        # Text that stops between two lines looks whole, and no earlier file shows how long it should be.
        is_slow = entry.last_change - entry.first_change > self._settle
        return FIRST_SECONDS if is_slow or not is_surely_closed(self._root / path) else 0

    def _was_moved(self, path: str, stamp: Stamp, place: Place) -> bool:
        """Whether the file was read before under another name, or in another subfolder."""
        return any(
            (earlier.digest == place.digest if earlier.digest else Path(old).name == Path(path).name)
            and self.folder.check(old) != stamp
            for old, earlier in self._state.with_stamp(stamp).items()
        )

    def _store(self, path: str, entry: _Waiting, found: Found, is_done: bool) -> None:
        found.update_usual(usual := self._state.usual)
        if other := {each.data.quantity for each in found.spectra} - {"", usual.quantity}:
            about = {"file": readable(path), "expected": usual.quantity, "found": min(other)}
            self._log.throttled("warning", "a file holds another quantity", min(other), **about)
        # A file that is not done gets no true time, so that a restart reads on in it.
        stamp = entry.stamp if is_done else Stamp(0, found.place.offset)
        readings = _readings(readable(path), entry.stamp, found, self._rules, usual.quantity)
        self._state.store(path, stamp, found.place, readings)
        if found.error:
            self._log.write("warning", "cannot read a file", file=readable(path), cause=found.error)
        if is_done:
            del self._waiting[path]
        elif found.spectra:
            entry.order, entry.first_change = (entry.stamp.modified, entry.order[1]), -math.inf
        self._stored += 1
        if self._stored % 10_000 == 1:
            self._state.prune(self.folder.files)


def _readings(
    path: str, stamp: Stamp, found: Found, rules: PathRules, quantity: str
) -> Iterator[dict[str, object]]:
    """A table's own labels come before those of the path, and its group stands in for a lot."""
    name = path.rpartition("/")[2]
    of_file: dict[str, object] = {"id": name, "timestamp": iso(stamp.modified / 1e9), **rules.labels(path)}
    if found.error:
        yield of_file | {"error": f"{path}: {found.error}"}
    for spectrum in found.spectra:
        data, row, number = spectrum
        own = reading_labels({key: cells[row] for key, cells in data.columns.items() if key != "sequence"})
        own["id"] = (data.ids[row] or (name if found.place.count == 1 else f"{name}:{number}"))[-LONGEST:]
        reading = ({"lot": data.groups[row]} if data.groups[row] else {}) | of_file | own
        if fault := _fault(spectrum, found.in_rows, quantity):
            yield reading | {"error": f"{path}: {fault}"}
        else:
            yield reading | {
                "axis": data.axis.names or data.axis.values,
                "spectrum": data.spectra[row].tolist(),
            }


def _fault(spectrum: Spectrum, in_rows: bool, quantity: str) -> str:
    """Why a spectrum must not be judged, or ""."""
    # After scaling, a model may well accept another quantity, such as percent in place of fractions.
    if (own := spectrum.data.quantity) not in ("", quantity):
        mend = f'set the instrument back, or, if the model expects that, give `watch --quantity "{own}"`'
        return f"it holds {own}, not {quantity}; {mend}"
    fault = spectrum.data.faults.get(spectrum.row, "")
    # Only the top and the end of a growing table were read, so its rows have other numbers.
    return re.sub(r"^row \d+", f"spectrum {spectrum.number}", fault) if in_rows else fault
