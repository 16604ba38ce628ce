"""Events as the page lists them: one row for each thing that happened, the latest first."""

from collections.abc import Iterable
from datetime import datetime

import msgspec

from spectrawatch.events import Event
from spectrawatch.journal.events_table import latest_events
from spectrawatch.journal.history import History
from spectrawatch.lots.conclusion import WORDS

MOST_EVENTS, MOST_ROUTINE = 300, 50
# Such an event comes once for each line. Those that are this close together are one.
OF_ALL_LINES, TOGETHER_SECONDS = ("outage", "configuration", "journal"), 5
TITLES = {
    "daemon_back": "Monitor was not running",
    "broker_lost": "Broker lost",
    "broker_back": "Broker is back",
    "loaded": "Model loaded",
    "shadow_loaded": "Shadow model loaded",
    "obeyed": "Command obeyed",
}


class Row(msgspec.Struct, omit_defaults=True):
    """`kinds` are the alarms that it is about, and `serious` marks an alarm's rise or a failed lot."""

    id: str
    time: float
    lines: list[str]
    title: str
    message: str
    kinds: list[str]
    serious: bool = False
    lot: str | None = None
    by: str | None = None
    why: str | None = None


def of_plant(history: History, since: float) -> dict[str, object]:
    """What happened on all lines since a time, but for lots that conform. `cut` says that there was more."""
    connection = history.connection
    events = latest_events(connection, "time >= ? AND NOT routine", MOST_EVENTS, since)
    notable = "time >= ? AND routine AND json_extract(event, '$.conclusion') IS NOT 'conforms'"
    routine = latest_events(connection, notable, MOST_ROUTINE, since)
    cut = len(events) == MOST_EVENTS or len(routine) == MOST_ROUTINE
    in_order = sorted([*events, *routine], key=lambda event: seconds(event.recorded or event.time))
    return {"rows": rows(in_order), "cut": cut}


def rows(events: Iterable[Event]) -> list[Row]:
    """The rows of events that are given in order. A command and all that it changed are one row."""
    found: list[Row] = []
    commands: dict[tuple[str, str], Row] = {}
    shared: dict[tuple[str, str], Row] = {}
    for event in events:
        row, command = _row(event), (event.line, event.command_id or "")
        if (earlier := commands.get(command)) and event.change not in ("refused", "repeated"):
            if event.type == "alarm":
                earlier.kinds += row.kinds
                earlier.title = _title(event, earlier.kinds)
                earlier.message = event.message.replace(
                    f"{event.kind} alarm was", f"{listed(earlier.kinds)} alarms were", 1
                )
            continue
        if event.type in OF_ALL_LINES or event.change == "loaded":
            what = event.type, event.change if event.type in OF_ALL_LINES else event.message
            same = shared.get(what)
            if same and abs(row.time - same.time) <= TOGETHER_SECONDS and event.line not in same.lines:
                same.lines.append(event.line)
                continue
            shared[what] = row
        elif event.type == "alarm" and event.command_id:
            commands[command] = row
        found.append(row)
    return sorted(found, key=lambda row: row.time)[::-1]


def listed(words: list[str]) -> str:
    """Words as in `quality, data and silence`."""
    return " and ".join(filter(None, (", ".join(words[:-1]), words[-1])))


def seconds(time: str) -> float:
    """An event's time as seconds since the epoch."""
    return datetime.fromisoformat(time).timestamp()


def _row(event: Event) -> Row:
    kinds: list[str] = [event.kind] if event.type == "alarm" and event.kind else []
    serious = (bool(kinds) and event.change == "raised") or event.conclusion == "does_not_conform"
    lot = None if event.type in OF_ALL_LINES else event.lot
    when = event.id, seconds(event.time), [event.line]
    return Row(*when, _title(event, kinds), event.message, kinds, serious, lot, event.by, event.why)


def _title(event: Event, kinds: list[str]) -> str:
    change = event.change.replace("_", " ")
    if kinds:
        return f"{listed(kinds)} alarm{'s' * (len(kinds) > 1)} {change}".capitalize()
    if event.conclusion:
        return f"Lot {WORDS.get(event.conclusion, change)}"
    return TITLES.get(event.change) or f"{event.type} {change}".capitalize()
