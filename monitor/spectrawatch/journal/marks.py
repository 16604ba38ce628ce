"""The marks that a failing disk leaves in the state folder."""

from pathlib import Path


class Marks:
    """Empty files that say, after a restart, that a line's latest changes never reached the disk.

    A full disk still has room for an empty file.
    """

    ALARMS, READINGS = "unsaved-alarms", "unsaved-readings"

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._files = set(folder.glob("unsaved-*.*"))

    def lines(self, kind: str) -> set[str]:
        """The lines that have a mark of this kind."""
        return {file.name.partition(".")[2] for file in self._files if file.name.startswith(kind)}

    def leave(self, kind: str, line: str) -> None:
        """Leave a mark."""
        if (file := self._folder / f"{kind}.{line}") not in self._files:
            file.touch()
            self._files.add(file)

    def clear(self) -> None:
        """Remove all marks, once everything is stored."""
        for file in list(self._files):
            file.unlink(missing_ok=True)
            self._files.remove(file)
