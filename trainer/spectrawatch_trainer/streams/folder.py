"""Finding the new and changed files of a folder by polling, since a network share sends no change notice.

A folder is listed when its own time changes, and the paths that changed last are checked at every poll.
Everything else is checked in turn, in a fixed share of the time, so a large folder costs no more.
"""

import os
import stat
import time
from collections.abc import Callable, Collection, Iterator
from heapq import nlargest
from pathlib import Path
from typing import NamedTuple

RECENT = 64
TURN_SECONDS = 0.003
# The share of the time for checking folders, checking files, and listing folders that seem unchanged.
FOLDER_SHARE, FILE_SHARE, LISTING_SHARE = 0.004, 0.002, 0.003
# The share for listing the few folders in use, once their times have failed to show a new file.
IN_USE, IN_USE_SHARE = 4, 0.1


class Stamp(NamedTuple):
    """What shows that a file has changed: its time of change, in ns since 1970, and its size."""

    modified: int
    size: int


class Folder:
    """A folder with its subfolders. Paths are relative to it, with `/` between their parts."""

    def __init__(self, root: Path, wanted: Callable[[str, bool], bool]) -> None:
        """`wanted` takes a path and whether it is a folder."""
        self.files: dict[str, Stamp] = {}
        self.problems: dict[str, str] = {}
        self._root, self._wanted = f"{root}{os.sep}", wanted
        self._names: dict[str, set[str]] = {}
        self._times: dict[str, tuple[int, int]] = {}
        self._list_again: dict[str, float] = {}
        self._changed: dict[str, Stamp] = {}
        self._recent_files: list[str] = []
        self._recent_folders: list[str] = []
        self._in_use: list[str] = []
        self._times_fail = False
        self._rounds = [
            _Round(self._names, self._check_folder, FOLDER_SHARE),
            _Round(self.files, self.check, FILE_SHARE),
            _Round(self._names, self._list_unchanged, LISTING_SHARE),
            _Round(self._in_use, self._list, IN_USE_SHARE),
        ]

    def changes(self) -> dict[str, Stamp]:
        """The files that have come or changed since the last call; at first, all of them."""
        for path in [p for p, due in self._list_again.items() if due < time.monotonic()]:
            del self._list_again[path]
            self._list(path)
        for path in dict.fromkeys(["", *self._recent_folders]):
            self._check_folder(path)
        for path in self._recent_files:
            self.check(path)
        for each in self._rounds:
            each.take_turn()
        changed, self._changed = self._changed, {}
        newest = nlargest(RECENT, changed, key=changed.__getitem__)
        folders = [parent.as_posix() for path in newest for parent in Path(path).parents[:-1]]
        self._recent_files = list(dict.fromkeys(newest + self._recent_files))[:RECENT]
        self._recent_folders = list(dict.fromkeys(folders + self._recent_folders))[:RECENT]
        self._in_use[:] = {"", *self._recent_folders[:IN_USE]} if self._times_fail else ()
        return changed

    def check(self, path: str) -> Stamp | None:
        """The file's present stamp; None if it is gone, or is no file of interest."""
        try:
            status = os.stat(self._root + path)  # noqa: PTH116 (a Path costs more than the call)
        except OSError:
            self._forget(path)
            return None
        if stat.S_ISDIR(status.st_mode):
            if self._wanted(path, True) and not Path(self._root + path).is_symlink():
                self._check_folder(path)
                self._recent_folders.insert(0, path)
        elif stat.S_ISREG(status.st_mode) and (path in self.files or self._wanted(path, False)):
            stamp = Stamp(status.st_mtime_ns, status.st_size)
            if self.files.get(path) != stamp:
                self.files[path] = self._changed[path] = stamp
            return stamp
        return None

    def _check_folder(self, path: str) -> None:
        try:
            status = os.stat(self._root + path)  # noqa: PTH116
        except OSError as error:
            self._forget(path)
            self.problems |= {} if path else {path: error.strerror or str(error)}
            return
        if self._times.get(path) == (times := (status.st_mtime_ns, status.st_ctime_ns)):
            return
        self._times[path] = times
        # A file that comes within the same tick of the file system's clock leaves that time as it is.
        tick = 0.05 if status.st_mtime_ns % 10**9 else 2.1
        if abs(time.time() - status.st_mtime) < tick:
            self._list_again[path] = time.monotonic() + tick
        self._names.setdefault(path, set())
        self._list(path)

    def _list_unchanged(self, path: str) -> None:
        before, times = self._names.get(path, set()), self._times.get(path)
        self._list(path)
        if not self._names.get(path, before) <= before and path not in self._list_again:
            self._check_folder(path)
            self._times_fail |= self._times.get(path) == times

    def _list(self, path: str) -> None:
        if path not in self._names:
            return
        try:
            names = set(os.listdir(self._root + path))  # noqa: PTH208
        except OSError as error:
            self.problems[path] = error.strerror or str(error)
            self._times.pop(path, None)
            return
        self.problems.pop(path, None)
        before, self._names[path], prefix = self._names[path], names, f"{path}/" if path else ""
        for name in names ^ before if names != before else ():
            (self.check if name in names else self._forget)(prefix + name)

    def _forget(self, path: str) -> None:
        """A path that is gone, or out of reach for now, is found again by the next listing."""
        parent, _, name = path.rpartition("/")
        self._names.get(parent, set()).discard(name)
        for known in (self.files, self._times, self._changed, self.problems):
            known.pop(path, None)
        for child in self._names.pop(path, ()):
            self._forget(f"{path}/{child}" if path else child)


class _Round:
    """Does `action` on each of `paths` in turn, over and over, in no more than `share` of the time."""

    def __init__(self, paths: Collection[str], action: Callable[[str], object], share: float) -> None:
        self._paths, self._action, self._share = paths, action, share
        self._left: Iterator[str] = iter(())
        self._due = 0.0

    def take_turn(self) -> None:
        if (began := time.perf_counter()) < self._due:
            return
        for path in self._left:
            self._action(path)
            if time.perf_counter() > began + TURN_SECONDS:
                break
        else:
            self._left = iter(list(self._paths))
        self._due = began + (time.perf_counter() - began) / self._share
