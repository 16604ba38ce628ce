"""Changing a running line's model. The commands `promote` and `rollback` are built on this."""

from collections import Counter
from itertools import groupby
from pathlib import Path

import msgspec
import numpy as np

from spectrawatch.axis import AxisMismatchError, align
from spectrawatch.config.loading import load_config
from spectrawatch.daemon.requests import Promote, Rollback, ask
from spectrawatch.errors import UserError, as_user_error
from spectrawatch.events import is_blank
from spectrawatch.journal.history import History, PastReading
from spectrawatch.lots.rows import QUALITY
from spectrawatch.model import Model
from spectrawatch.model.store import read_files
from spectrawatch.model.verdict import ACCEPT, INVALID, REJECT

RECENT_READINGS = 2000
WAIT_SECONDS = 30.0
LONGEST_NAME, LONGEST_REASON = 256, 1000


class Trial(msgspec.Struct, frozen=True):
    """How a candidate would have judged a line's latest valid readings whose spectra are kept."""

    model: str
    verdicts: Counter[tuple[str, str]]
    """Readings by the verdict that they had and the candidate's."""
    under_alarm: Counter[str]
    """The candidate's verdicts on those that were rejected under a quality alarm."""

    def __str__(self) -> str:
        if not (total := self.verdicts.total()):
            return f"The history has no spectra on which to try model {self.model}."
        lines = [f"Model {self.model} on the line's latest {total:,} readings:", f"{'':9}Then  Candidate"]
        for verdict in (ACCEPT, REJECT, INVALID):
            then, now = (sum(n for pair, n in self.verdicts.items() if pair[i] == verdict) for i in (0, 1))
            lines.append(f"{verdict:7}{then / total:6.1%}{now / total:11.1%}")
        lines.append(
            f"It accepts {self.verdicts[REJECT, ACCEPT]:,} that were rejected, "
            f"and rejects {self.verdicts[ACCEPT, REJECT]:,} that were accepted."
        )
        if alarmed := self.under_alarm.total():
            accepted = self.under_alarm[ACCEPT]
            lines.append(f"Of the {alarmed:,} rejected under a quality alarm, it accepts {accepted:,}.")
        return "\n".join(lines)


def try_model(config: Path | str, line: str, model: Path | str) -> Trial:
    """Judge the line's recent history with the model in the folder `model`. Nothing changes."""
    settings, candidate = load_config(Path(config)), Model.open(model)
    settings.line(line)
    trial = Trial(candidate.id, Counter(), Counter())
    with History(settings.state_dir) as history:
        recent = history.latest(line, RECENT_READINGS)
        valid = (past for past in recent if past.spectrum is not None and past.row.verdict != INVALID)
        for _, group in groupby(valid, lambda past: (past.model, past.row.product)):
            alike = list(group)
            for past, verdict in zip(alike, _verdicts(candidate, history, alike), strict=True):
                trial.verdicts[past.row.verdict, verdict] += 1
                if past.row.verdict == REJECT and past.row.flags & QUALITY:
                    trial.under_alarm[verdict] += 1
    return trial


def promote(
    config: Path | str,
    line: str,
    model: Path | str,
    *,
    by: str,
    why: str,
    force: bool = False,
    wait: float = WAIT_SECONDS,
) -> str:
    """Make the model in the folder `model` live on a line of the running daemon, and give its answer.

    Raises UserError if the daemon refuses, or does not answer in `wait` seconds. `force` takes a model
    that is graded not fit, is much blunter than the live one, or lacks one of its classes.
    """
    _require_signed(by, why)
    settings, candidate = load_config(Path(config)), Model.open(model)
    settings.line(line)
    with as_user_error(OSError):
        files = read_files(Path(model))
    return ask(settings, Promote(line, by, why, candidate.id, files, force), wait)


def rollback(config: Path | str, line: str, *, by: str, why: str, wait: float = WAIT_SECONDS) -> str:
    """Put back the model that was live before the present one. The result and errors are `promote`'s."""
    _require_signed(by, why)
    settings = load_config(Path(config))
    settings.line(line)
    return ask(settings, Rollback(line, by, why), wait)


def _require_signed(by: str, why: str) -> None:
    for name, text, most in (("by", by, LONGEST_NAME), ("why", why, LONGEST_REASON)):
        if not isinstance(text, str) or is_blank(text) or len(text) > most:
            raise UserError(f"`{name}` goes into the journal: give text of 1 to {most:,} characters")


def _verdicts(candidate: Model, history: History, alike: list[PastReading]) -> list[str]:
    spectra = np.array([past.spectrum for past in alike], float)
    try:
        if reference := history.reference(alike[0].model):
            spectra = align(spectra, reference.axis, candidate.axis)
    except AxisMismatchError:
        return [INVALID] * len(alike)
    ages = np.array([past.row.elapsed for past in alike], float)
    return [verdict.verdict for verdict in candidate.score(spectra, alike[0].row.product, ages)]
