"""A journal and its lines in this process, with no broker."""

import io
import time

import pytest

from plant import reading, wait_for
from spectrawatch.base.clock import Now
from spectrawatch.base.log import Log
from spectrawatch.events import Command
from spectrawatch.journal import writer
from spectrawatch.journal.history import History, Selection
from spectrawatch.journal.settings import HistorySettings, JournalSettings
from spectrawatch.line.judge import Line
from spectrawatch.line.settings import LineSettings
from spectrawatch.model import Model


class Run:
    """What the daemon's loop does with a journal, from one start to `stop`."""

    def __init__(self, folder, model, lines=("a",), journal=None, history=None, shadow=None, **settings):
        self.folder, self.log, self.events, self.lines = folder, io.StringIO(), [], {}
        self.journal, self.stopped = writer.Journal(folder, "edge", Log(self.log)), False
        self.journal.configure(JournalSettings(**journal or {}), HistorySettings(**history or {}), len(lines))
        for name in lines:
            state, doubt = self.journal.line_state(name, now := Now.read())
            own = LineSettings(model=model, shadow=shadow, **{"topic": name} | settings)
            line = self.lines[name] = Line(name, "edge", own, state, now)
            for role, path in {"live": model, "shadow": shadow}.items():
                self.keep(name, line.use_model(role, path and Model.open(path), None, now))
            if doubt:
                self.keep(name, line.report(doubt, now))
        self.journal.start()

    def keep(self, line, outcome):
        self.journal.keep(self.lines[line], outcome, Now.read())
        self.journal.record()
        self.events += [event for event, _ in outcome.events]
        return outcome

    def judge(self, payloads, line="a"):
        return [one.verdict for one in self.keep(line, self.lines[line].judge(payloads, Now.read())).judged]

    def send(self, spectra, line="a", batch=50, **labels):
        """A label is one value for all readings, or a list or range with one for each."""
        each = {k: v if isinstance(v, list | range) else [v] * len(spectra) for k, v in labels.items()}
        sent = [reading(row, **{k: v[i] for k, v in each.items()}) for i, row in enumerate(spectra.tolist())]
        return [
            v for start in range(0, len(sent), batch) for v in self.judge(sent[start : start + batch], line)
        ]

    def command(self, command, line="a", **fields):
        given = Command(id=f"c{time.time_ns()}", command=command, by="shift 1", **{"why": "test"} | fields)
        return self.keep(line, self.lines[line].obey(given, Now.read())).events[-1][0]

    def fall_silent(self, line="a"):
        self.keep(line, self.lines[line].tick(now := Now.read(), now.steady + 10**6, True))

    def settle(self):
        """Wait until the readings could be acknowledged, and give all news so far."""
        self.journal.hand_over()
        held = self.journal.hold()
        wait_for(lambda: not held())
        self.events += self.journal.news()
        return self.events

    def readings(self, spectra=False, **choice):
        self.settle()
        with History(self.folder) as history:
            return list(history.readings(Selection(**choice), spectra))

    def stop(self):
        self.stopped = True
        return self.journal.close()

    def kill(self):
        """Stop as a killed process does, with nothing more written."""
        self.settle()
        store = self.journal._store
        store.close = store._folder.close
        self.stop()


@pytest.fixture
def start(tmp_path, model, monkeypatch):
    monkeypatch.setattr(writer, "PATIENCE_SECONDS", 60)
    monkeypatch.setattr(writer, "MAINTAIN_SECONDS", 0.02)
    runs = []

    def started(**options):
        runs.append(Run(tmp_path / "state", **{"model": model} | options))
        return runs[-1]

    yield started
    for run in runs:
        if not run.stopped:
            run.stop()
