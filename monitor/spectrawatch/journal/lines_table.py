"""The lines' latest states and their models' references, as they wait to be written to the journal."""

import sqlite3

from msgspec import msgpack

from spectrawatch.journal.segment import Frame
from spectrawatch.lots.rows import Reference


class LatestStates:
    """It keeps what it has written, so that a journal which is opened afresh gets everything again."""

    def __init__(self) -> None:
        self.references: dict[str | None, Reference] = {}
        """By model id."""
        self._frames: dict[str, Frame] = {}
        self._changed_lines: set[str] = set()
        self._changed_models: set[str | None] = set()

    def add_state(self, line: str, frame: Frame) -> None:
        """Take a line's state and position, if the frame has a state."""
        if frame.state:
            self._frames[line] = frame
            self._changed_lines.add(line)

    def add_reference(self, model: str | None, reference: Reference) -> None:
        """Take a model's reference."""
        self.references[model] = reference
        self._changed_models.add(model)

    def write(self, connection: sqlite3.Connection) -> None:
        """Insert those that have changed."""
        frames = [(line, self._frames[line]) for line in self._changed_lines]
        states = [(line, f.state.decode(), msgpack.encode(f.position), f.run_seconds) for line, f in frames]
        connection.executemany("REPLACE INTO lines VALUES (?, ?, ?, ?)", states)
        models = [(model, msgpack.encode(self.references[model])) for model in self._changed_models]
        connection.executemany("INSERT OR IGNORE INTO models VALUES (?, ?)", models)

    def mark_written(self) -> None:
        """Note that their transaction is committed."""
        self._changed_lines, self._changed_models = set(), set()

    def mark_unwritten(self) -> None:
        """Have the next `write` insert them all."""
        self._changed_lines, self._changed_models = set(self._frames), set(self.references)
