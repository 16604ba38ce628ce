"""The file that says which sessions the broker should hold, so that a lost or left-over one is noticed."""

from contextlib import suppress
from pathlib import Path

import msgspec

from spectrawatch.base.log import Log


class _Record(msgspec.Struct):
    daemon: str
    sessions: dict[str, set[str]]


class SessionRecord:
    """`sessions` has each session's topic filters by its client id, or is None with no usable record."""

    def __init__(self, file: Path, daemon: str, log: Log) -> None:
        self.sessions: dict[str, set[str]] | None = None
        self._file, self._daemon, self._log = file, daemon, log
        with suppress(OSError, msgspec.MsgspecError, UnicodeError):
            record = msgspec.json.decode(file.read_bytes(), type=_Record)
            # In a state folder that was copied from another daemon, the sessions are that daemon's.
            if record.daemon == daemon:
                self.sessions = record.sessions

    def save(self, sessions: dict[str, set[str]]) -> None:
        """Write the record if it has changed. After a failure, the next call tries again."""
        if sessions == self.sessions:
            return
        draft = self._file.with_suffix(".new")
        try:
            draft.write_bytes(msgspec.json.encode(_Record(self._daemon, sessions), order="deterministic"))
            draft.replace(self._file)
        except OSError as error:
            self._log.throttled("warning", "cannot record the broker's sessions", "", cause=str(error))
        else:
            self.sessions = {session: set(filters) for session, filters in sessions.items()}
