"""What a daemon remembers, for Python programs. The commands `history` and `lot` are built on this."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import TextIO, TypedDict, Unpack

from spectrawatch.config.loading import load_config
from spectrawatch.config.schema import Config
from spectrawatch.errors import UserError
from spectrawatch.journal import reading_export, records
from spectrawatch.journal.history import History, PastReading, Selection
from spectrawatch.lots.record import Record
from spectrawatch.model.verdict import ACCEPT, INVALID, REJECT

# For a line that the configuration no longer has.
SILENCE_SECONDS = 60.0

Time = datetime | str | float | None
"""A moment, as a datetime, ISO 8601 text or seconds since the epoch. One with no zone is local."""


class Choice(TypedDict, total=False):
    """Which readings: those of a line, a lot, a time, a verdict, or that the shadow model disputes."""

    line: str | None
    lot: str | None
    since: Time
    until: Time
    verdict: str | None
    disputed: bool


def history(config: Path | str, *, spectra: bool = False, **choice: Unpack[Choice]) -> Iterator[PastReading]:
    """The chosen readings in the order of their arrival, read as they are needed.

    `config` is the daemon's YAML file. With `spectra`, each reading has its spectrum if that is still kept.
    Raises UserError, at the first reading, for an unknown line or lot or a journal that cannot be read.
    """
    with _opened(config, choice) as (_, stored, selection):
        yield from stored.readings(selection, spectra)


def export_history(
    config: Path | str, file: TextIO, *, spectra: bool = False, **choice: Unpack[Choice]
) -> list[str]:
    """Write what `history` gives as CSV, and return a sentence for each thing that the table lacks."""
    with _opened(config, choice) as (_, stored, selection):
        notes = []
        if not spectra:
            reading_export.write_readings(stored, selection, file)
        elif absent := reading_export.write_spectra(stored, selection, file):
            notes.append(f"{absent:,} readings are left out: they had no sample, or no spectrum is kept.")
        return notes + reading_export.omissions(stored, selection)


def lot_record(
    config: Path | str, line: str, lot: str | None = None, *, since: Time = None, until: Time = None
) -> Record:
    """The record of a lot, or with no lot that of all that the line made from `since` to `until`.

    Raises UserError for an unknown line or lot, or a journal that cannot be read.
    """
    choice = Choice(line=line, lot=lot, since=since, until=until)
    with _opened(config, choice) as (settings, stored, chosen):
        timed = math.isfinite(chosen.since) or math.isfinite(chosen.until)
        if timed == (chosen.lot is not None):
            raise UserError("a record is either of a lot, or of a time given by --since and --until")
        if chosen.lot is not None:
            return records.lot_record(stored, line, chosen.lot)
        silence = settings.lines[line].silence_seconds if line in settings.lines else SILENCE_SECONDS
        return records.period_record(stored, line, chosen.since, chosen.until, silence)


@contextmanager
def _opened(path: Path | str, choice: Choice) -> Iterator[tuple[Config, History, Selection]]:
    if unknown := set(choice) - set(Selection._fields):
        raise UserError(f"unknown argument `{min(unknown)}`; choose by {', '.join(Selection._fields)}")
    line, lot, verdict = choice.get("line"), choice.get("lot"), choice.get("verdict")
    # A name from a command line may hold bytes that are no text.
    lot = None if lot is None else str(lot).encode(errors="replace").decode()
    since, until = _seconds(choice.get("since"), -math.inf), _seconds(choice.get("until"), math.inf)
    if not since <= until:
        raise UserError("the start of the time lies after its end")
    if verdict not in (None, ACCEPT, REJECT, INVALID):
        raise UserError(f"a verdict is {ACCEPT}, {REJECT} or {INVALID}, not {verdict!r}")
    config = load_config(Path(path))
    with History(config.state_dir) as stored:
        if line is not None and line not in stored.lines():
            config.line(line)
        if lot is not None and not any(
            stored.lot(name, lot) for name in ([line] if line else stored.lines())
        ):
            raise UserError(
                f"the history has no lot {lot[:80]!r}; `spectrawatch alarms history --lots` lists them"
            )
        yield config, stored, Selection(line, lot, since, until, verdict, bool(choice.get("disputed")))


def _seconds(time: Time, default: float) -> float:
    if time is None or time == default:
        return default
    try:
        moment = datetime.fromisoformat(time) if isinstance(time, str) else time
        return (moment if isinstance(moment, datetime) else datetime.fromtimestamp(moment, UTC)).timestamp()
    except (TypeError, ValueError, OverflowError, OSError):
        raise UserError(f"{time!r} is no time; give a datetime, or text such as 2027-01-02T06:00Z") from None
