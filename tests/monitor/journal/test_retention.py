import errno
import time
from contextlib import closing

import numpy as np
import pytest

from made_up import foreign, good
from plant import wait_for
from spectrawatch.journal import database, estimate, lot_parts, retention, store
from spectrawatch.journal.blocks import Block, Stage
from spectrawatch.journal.chart import chart_points
from spectrawatch.journal.history import History, Selection
from spectrawatch.journal.settings import HistorySettings
from spectrawatch.lots.rows import Basis

DAY = 86_400


def query(run, text):
    run.settle()
    with History(run.folder) as history:
        return history.query(text)


def size(run):
    files = (file for file in run.folder.rglob("*") if file.is_file() and "sqlite-" not in file.name)
    return sum(file.stat().st_size for file in files)


def send_float32(run, spectra, line="a"):
    for start in range(0, len(spectra), 100):
        run.judge([row.tobytes() for row in spectra[start : start + 100].astype("<f4")], line)
        run.settle()


def test_spectra_are_thinned_first_keeping_the_rejected_those_near_alarms_and_a_sample(start):
    run, spectra = start(history={"max_megabytes": 1}, payload="float32"), good(4000)
    spectra[500:520] = foreign(20)
    send_float32(run, spectra)
    run.stop()
    readings = run.readings(spectra=True)
    kept = np.array([reading.spectrum is not None for reading in readings])
    assert len(readings) == 4000
    assert all(kept[n] for n, reading in enumerate(readings) if reading.row.verdict == "reject")
    assert kept[::20].all()
    assert kept[500:540].all()
    assert kept[-1000:].all()
    assert kept[600:1500].mean() < 0.15
    assert np.array_equal(
        [r.spectrum for r in readings if r.spectrum is not None], spectra[kept].astype("<f4")
    )


def test_spectra_that_cannot_be_read_do_not_keep_the_history_from_shrinking(start, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EIO, "Input/output error")

    monkeypatch.setattr(Block, "spectra", refuse)
    run = start(history={"max_megabytes": 1}, payload="float32")
    send_float32(run, good(4000))
    wait_for(lambda: run.journal.history_bytes < 1e6 and size(run) < 1.15e6, 10)
    assert not run.journal.failures


def test_a_lot_stays_in_doubt_when_its_repaired_blocks_are_dropped(start):
    for seed in range(2):
        run = start()
        run.send(good(20, seed=seed), lot="long")
        run.stop()
    with closing(database.open_to_write(run.folder)) as connection:
        connection.execute("UPDATE daemon SET damaged_block = 1")
        lot_parts.drop_parts(connection, "a", 1)
        tally = lot_parts.lot_tally(connection, "a", "long", {})
    assert (tally.readings, [gap.kind for gap in tally.gaps]) == (40, ["damaged"])


def test_a_full_history_levels_off_keeps_a_lot_s_sum_and_spares_a_quiet_line(start):
    run = start(lines=("a", "quiet"), history={"max_megabytes": 1}, payload="float32")
    send_float32(run, good(200), "quiet")
    run.command("set_lot", lot="long")
    for seed in range(4):
        send_float32(run, good(10_000, seed=seed))
        assert wait_for(lambda: size(run) < 1.15e6 and size(run), 10) > 0.7e6
    run.stop()
    assert [r.spectrum is not None for r in run.readings(spectra=True, line="quiet")] == [True] * 200
    stages = [stage for (stage,) in query(run, "SELECT stage FROM blocks WHERE line = 'a' ORDER BY block")]
    assert (stages == sorted(stages, reverse=True), set(stages)) == (True, set(Stage))
    verdicts = len(run.readings(line="a"))
    with History(run.folder) as history:
        assert verdicts < chart_points(history, "a", Selection(), 1000)["readings"].sum() < 40_000
        assert history.lot("a", "long").readings == 40_000
    basis = Basis(1, points=96, alphas={"": 0.01})
    assert estimate.readings_kept(HistorySettings(1), 1, basis)[Stage.VERDICTS] == pytest.approx(
        verdicts, 0.5
    )


def test_a_flood_of_lots_pushes_out_no_alarm_of_any_line(start):
    run = start(lines=("a", "b"), journal={"max_megabytes": 1})
    run.send(foreign(8), "b")
    run.send(np.vstack([foreign(8), good(30), foreign(8, seed=2), good(30, seed=2)]))
    run.send(good(3000, seed=3), lot=range(3000), batch=500)
    wait_for(lambda: query(run, "SELECT sum(bytes) FROM events")[0][0] <= 1e6)
    assert query(run, "SELECT line FROM events WHERE change = 'raised' ORDER BY number") == [
        ("b",),
        ("a",),
        ("a",),
    ]
    assert 1000 < query(run, "SELECT count(*) FROM events WHERE change = 'ended'")[0][0] < 2999


@pytest.mark.parametrize("days", [400, -20_000])
def test_a_wrong_wall_clock_deletes_nothing(start, monkeypatch, days):
    monkeypatch.setattr(store, "HEARTBEAT_SECONDS", 0)
    run, real = start(), time.time
    for offset in (days * DAY, 0, days * DAY, 0):
        monkeypatch.setattr(time, "time", lambda offset=offset: real() + offset)
        run.command("suppress")
        wait_for(lambda: abs(query(run, "SELECT alive FROM daemon")[0][0] - time.time()) < 60)
    assert query(run, "SELECT count(*) FROM events") == [(len(run.events),)]


def test_events_go_after_a_year_of_running_but_for_those_of_the_present_alarm(start, monkeypatch):
    monkeypatch.setattr(retention, "EVENTS_AT_ONCE", 2)
    monkeypatch.setattr(store, "HEARTBEAT_SECONDS", 0)
    run = start()
    run.send(np.vstack([foreign(8), good(30), foreign(8, seed=2)]))
    run.command("acknowledge")
    run.settle()
    run.journal._store._started -= 366 * DAY
    run.journal.mark_published(run.events[0].id)
    wait_for(
        lambda: query(run, "SELECT change FROM events ORDER BY number") == [("raised",), ("acknowledged",)]
    )
