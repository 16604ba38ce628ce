"""Readings that wait to be stored together."""

import msgspec
import numpy as np

from made_up import good
from plant import reading
from spectrawatch.base.clock import Now
from spectrawatch.journal import writer


def stream(run, payloads, first):
    """One message every 10 ms, left to wait."""
    for number, payload in enumerate(payloads):
        now = Now(1.8e9 + (first + number) / 100, Now.read().steady)
        run.journal.keep(run.lines["a"], run.lines["a"].judge([payload], now), now)


def test_they_are_held_until_stored_and_stand_in_the_history_as_if_stored_one_by_one(start, monkeypatch):
    monkeypatch.setattr(writer, "MAINTAIN_SECONDS", 60)
    run, spectra = start(), good(10)
    run.settle()
    stream(run, [reading(row, id=i, lot=f"L{i // 4}") for i, row in enumerate(spectra)], 0)
    held = run.journal.hold()
    assert held()
    run.journal.hurry()
    stored = run.readings(spectra=True)
    assert not held()
    assert [(r.row.id, r.row.lot, r.row.arrived) for r in stored] == [
        (str(i), f"L{i // 4}", 1.8e9 + i / 100) for i in range(10)
    ]
    assert np.array_equal([r.spectrum for r in stored], spectra.astype("f4"))
    assert [event.lot for event in run.events if event.type == "lot"] == ["L0", "L1"]


def test_a_stop_stores_them_with_their_line_s_state(start):
    run = start()
    stream(run, [reading(row, id=i, sequence=i) for i, row in enumerate(good(5))], 0)
    state = msgspec.to_builtins(run.lines["a"].state.stream)
    assert run.stop()
    again = start()
    assert (len(again.readings()), msgspec.to_builtins(again.lines["a"].state.stream)) == (5, state)
