"""Keeping the journal and the history within their sizes. The line that takes the most room gives way.

Nothing here reads the wall clock: order is that of arrival, and age is the daemon's running time.
"""

import sqlite3
from collections import Counter, defaultdict
from collections.abc import Container, Iterable
from pathlib import Path

import msgspec
import numpy as np

from spectrawatch.journal import blocks
from spectrawatch.journal.blocks import Block, Stage
from spectrawatch.journal.lot_parts import drop_parts
from spectrawatch.journal.settings import HistorySettings, JournalSettings
from spectrawatch.lots.rows import DATA, QUALITY, Row
from spectrawatch.model.verdict import ACCEPT, NO_SAMPLE

# A full history's shares of a line's room. A stage may take more while the later ones leave theirs unused.
SHARES = {Stage.ALL_SPECTRA: 0.4, Stage.THINNED: 0.25, Stage.VERDICTS: 0.25, Stage.SUMMARY: 0.1}
# Thinning keeps one in this many accepted spectra, and this many on each side of an alarm's start or end.
SAMPLE, AROUND_ALARMS = 20, 20
# The part of the history's limit that is left for the blocks in the making and for half-empty pages.
RESERVE = 0.1
EVENTS_AT_ONCE = 500
# The last time that each alarm rose, and all that was done about it since, explain its present state.
NOT_CURRENT = """(routine OR kind IS NULL OR number < coalesce((
    SELECT max(number) FROM events AS raised
    WHERE raised.line = events.line AND raised.change = 'raised' AND raised.kind = events.kind
), number + 1))"""


class Retention:
    """Knows the room that each line takes, and frees some in small steps."""

    def __init__(self, connection: sqlite3.Connection, folder: Path) -> None:
        self._connection, self._folder = connection, folder
        self._events = Counter(dict(connection.execute("SELECT line, sum(bytes) FROM events GROUP BY line")))
        self._blocks: dict[str, Counter[int]] = defaultdict(Counter)
        for line, stage, size in connection.execute(
            "SELECT line, stage, sum(bytes) FROM blocks GROUP BY 1, 2"
        ):
            self._blocks[line][stage] = size

    @property
    def history_bytes(self) -> int:
        """The room that all blocks and their spectra take."""
        return sum(stages.total() for stages in self._blocks.values())

    def count(self, events: Iterable[tuple[str, int]], added: Iterable[Block]) -> None:
        """Note what a transaction has added: events as their line and size, and blocks."""
        for line, size in events:
            self._events[line] += size
        for block in added:
            self._blocks[block.line][block.stage] += block.bytes_used

    def expire(self, settings: JournalSettings, run_seconds: float) -> None:
        """Drop the oldest events, if they are past their age."""
        if (cutoff := run_seconds - settings.keep_days * 86_400) > 0:
            young = "SELECT number FROM events WHERE run_seconds >= ? ORDER BY number LIMIT 1"
            self._drop_events(f"number < coalesce(({young}), 9e18) AND {NOT_CURRENT}", cutoff)
            with self._connection:
                self._connection.execute("DELETE FROM lots")  # the first release's, from before second 0

    def step(self, journal: JournalSettings, history: HistorySettings, models: Container[str | None]) -> bool:
        """Free a little room if any limit is passed, and say whether it did. `models` are those in use."""
        if (excess := self._events.total() - journal.max_megabytes * 1e6) > 0:
            for line, _ in self._events.most_common():
                for routine in (True, False):
                    if self._drop_events(
                        f"line = ? AND routine = ? AND {NOT_CURRENT}", line, routine, most=excess
                    ):
                        return True
        if self.history_bytes <= history.max_megabytes * 1e6 * (1 - RESERVE):
            return False
        line, stages = max(self._blocks.items(), key=lambda item: item[1].total())
        stage = next((s for s in Stage if stages[s] > SHARES[s] * stages.total()), Stage.SUMMARY)
        query = "SELECT min(block) FROM blocks WHERE line = ? AND stage = ?"
        ((number,),) = self._connection.execute(query, (line, stage)).fetchall()
        if block := blocks.fetch(self._connection, number):
            self._reduce(number, block, models)
        else:
            stages[stage] = 0
        return True

    def _drop_events(self, condition: str, *values: object, most: float = float("inf")) -> bool:
        query = (
            f"SELECT number, line, bytes FROM events WHERE {condition} ORDER BY number LIMIT {EVENTS_AT_ONCE}"
        )
        found = self._connection.execute(query, values).fetchall()
        if not found:
            return False
        with self._connection:
            for number, line, size in found:
                self._connection.execute("DELETE FROM events WHERE number = ?", (number,))
                self._events[line] -= size
                if (most := most - size) <= 0:
                    break
        self._connection.executescript("PRAGMA incremental_vacuum")
        return True

    def _reduce(self, number: int, block: Block, models: Container[str | None]) -> None:
        """Take a block to its next stage. Files go first, so that a kill leaves none behind."""
        after, execute = msgspec.structs.replace(block, stage=block.stage + 1), self._connection.execute
        if block.stage == Stage.ALL_SPECTRA:
            after.kept = self._thin(block, after.file(self._folder))
        elif block.stage == Stage.THINNED:
            after.kept = bytes(len(block.kept))
        else:
            after.content = None
        if block.stage < Stage.VERDICTS:
            block.file(self._folder).unlink(missing_ok=True)
        after.bytes_used = max(block.bytes_used + _content_room(after) - _content_room(block), 1)
        with self._connection:
            if block.stage == Stage.SUMMARY:
                self._drop(number, block, models)
            else:
                changed = after.stage, after.bytes_used, after.kept, number
                execute("UPDATE blocks SET stage = ?, bytes = ?, kept = ? WHERE block = ?", changed)
                if after.stage == Stage.SUMMARY:
                    execute("DELETE FROM verdicts WHERE block = ?", (number,))
                self._blocks[block.line][after.stage] += after.bytes_used
        self._blocks[block.line][block.stage] -= block.bytes_used
        self._connection.executescript("PRAGMA incremental_vacuum")

    def _thin(self, block: Block, file: Path) -> bytes:
        """Copy the spectra that are worth keeping, and give their bits."""
        rows = block.unpack()[0]
        kept = np.logical_and(block.has_spectrum(len(rows)), worth_keeping(rows, block.start))
        # Without the source, the copy was made before a kill, or both are gone.
        if kept.any() and block.file(self._folder).exists():
            try:
                spectra = list(block.spectra(self._folder, rows, np.flatnonzero(kept).tolist()))
            except OSError:  # a file that cannot be read must not keep the history from shrinking
                return bytes(len(block.kept))
            absent = bytes(block.basis.points * blocks.FLOAT32.itemsize)
            file.write_bytes(b"".join(absent if one is None else one.tobytes() for one in spectra))
        return np.packbits(kept).tobytes()

    def _drop(self, number: int, block: Block, models: Container[str | None]) -> None:
        execute = self._connection.execute
        drop_parts(self._connection, block.line, number)
        execute("DELETE FROM blocks WHERE block = ?", (number,))
        if block.model not in models:
            unused = "NOT EXISTS (SELECT 1 FROM blocks WHERE blocks.model = models.model)"
            execute(f"DELETE FROM models WHERE model = ? AND {unused}", (block.model,))


def worth_keeping(rows: list[Row], start: int) -> list[bool]:
    """Which spectra stay: the rejected, faulty and disputed, those near alarms, and an even sample."""
    kept = [
        (row.verdict != ACCEPT and row.reason != NO_SAMPLE) or row.disputed or (start + place) % SAMPLE == 0
        for place, row in enumerate(rows)
    ]
    alarms = np.array([row.flags for row in rows]) & (QUALITY | DATA)
    for place in np.flatnonzero(np.diff(alarms)).tolist():
        around = range(max(place - AROUND_ALARMS + 1, 0), min(place + AROUND_ALARMS + 1, len(rows)))
        kept[around.start : around.stop] = [True] * len(around)
    return kept


def _content_room(block: Block) -> int:
    """The room of a block's spectra and verdicts, which it loses as it passes through the stages."""
    spectra = int.from_bytes(block.kept).bit_count() * block.basis.points * blocks.FLOAT32.itemsize
    return blocks.room(spectra, block.content)
