"""While the disk fails, the broker retains a note of what it refused. The next start reads that note."""

import os
from contextlib import suppress
from datetime import datetime

import msgspec

from spectrawatch.events import Event
from spectrawatch.journal.events_table import changes_state
from spectrawatch.journal.writer import Journal
from spectrawatch.mqtt.connection import SMALL_PAYLOAD
from spectrawatch.mqtt.outbox import Outgoing

MOST_EVENTS = 100


class Note(msgspec.Struct, tag="unsaved"):
    """Says that readings and events were only in memory at the journal's running time `run_seconds`."""

    run: str
    run_seconds: float
    changed: set[str]
    """The lines whose state had changed."""
    events: list[Event]
    """The latest that fit in a message, routine ones aside."""


class Unsaved:
    """Keeps the note on `topic` current. That is the probe's, which the daemon may read and write already."""

    def __init__(self, topic: str, journal: Journal) -> None:
        self.topic, self._journal = topic, journal
        self._run = os.urandom(8).hex()
        self._heard = {self._run}
        self._retained = False
        self._sent_for: object = None

    def update(self) -> Outgoing | None:
        """The new note or its removal, if that is due."""
        if (events := self._journal.unsaved()) is None:
            retained, self._retained, self._sent_for = self._retained, False, None
            return Outgoing(self.topic, retain=True, optional=True) if retained else None
        if self._sent_for == (latest := [events[-1].id] if events else []):
            return None
        self._retained, self._sent_for = True, latest
        changed = {event.line for event in events if changes_state(event)}
        note = Note(self._run, self._journal.run_seconds, changed, list(events)[-MOST_EVENTS:])
        while len(payload := msgspec.json.encode(note)) > SMALL_PAYLOAD - len(self.topic) and note.events:
            del note.events[: len(note.events) // 10 + 1]
        return Outgoing(self.topic, payload, retain=True, optional=True)

    def reconnected(self) -> None:
        """Note that the last message may not have reached the broker."""
        self._sent_for = None

    def hear(self, payload: bytes) -> Note | None:
        """Take the topic's retained message. Gives an earlier run's note, unless the disk had caught up."""
        with suppress(ValueError, RecursionError, msgspec.MsgspecError):
            note = msgspec.json.decode(payload, type=Note)
            self._retained = True
            for event in note.events:
                datetime.fromisoformat(event.time).timestamp()
                datetime.fromisoformat(event.recorded or "").timestamp()
            if note.run not in self._heard and note.run_seconds >= self._journal.stored.run_seconds:
                self._heard.add(note.run)
                return note
        return None
