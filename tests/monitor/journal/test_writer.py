import errno
import shutil
import sqlite3
import threading
import time
from contextlib import closing

import numpy as np
import pytest

from made_up import foreign, good
from plant import reading, wait_for
from spectrawatch.base.clock import Now
from spectrawatch.errors import UserError
from spectrawatch.journal import database, folder, lines_table, lock, segment, writer
from spectrawatch.journal.history import History
from spectrawatch.journal.records import lot_record
from spectrawatch.journal.stored import Stored
from spectrawatch.lots.conclusion import conclude


def states(run):
    return [alarm.state for alarm in run.lines["a"].alarms.alarms.values()]


def changes(run):
    return [getattr(event, "change", None) for event in run.settle()]


def conclusion(run, lot):
    run.settle()
    with History(run.folder) as history:
        return conclude(history.lot("a", lot)).conclusion


@pytest.fixture
def disk(monkeypatch):
    """Add `write` or `read` to this set, and the disk refuses that."""
    refused = set()

    def failing(owner, name, action, error):
        real = getattr(owner, name)

        def call(*arguments):
            if action in refused:
                raise error
            return real(*arguments)

        monkeypatch.setattr(owner, name, call)

    failing(segment, "_write_at", "write", OSError(errno.ENOSPC, "No space left on device"))
    failing(database, "open_to_write", "write", sqlite3.OperationalError("database or disk is full"))
    failing(lines_table.LatestStates, "write", "write", sqlite3.OperationalError("database or disk is full"))
    failing(folder.Folder, "load_read_only", "read", sqlite3.OperationalError("disk I/O error"))
    return refused


def test_an_event_stays_unpublished_until_it_is_marked(start):
    run = start()
    run.command("suppress")
    run.journal.mark_published(run.events.pop(1).id)
    assert run.stop()
    assert start().journal.stored.unpublished == run.events


def test_a_kill_loses_no_reading_state_or_command(start):
    run = start()
    answer = run.command("shelve", kind="data", seconds=3600)
    run.send(np.vstack([good(20), foreign(10)]), sequence=range(30))
    run.send(foreign(5, seed=7), sequence=range(30, 35))
    run.kill()
    again = start()
    assert states(again) == ["unacknowledged", "shelved", "normal"]
    assert again.journal.has_answered("a", answer.command_id)
    again.send(foreign(1, seed=8), sequence=35)
    assert again.lines["a"].counters.missing == 0
    assert [(r.number, r.row.sequence) for r in again.readings()] == [(n, n) for n in range(36)]


def test_a_journal_from_a_newer_release_is_refused(start, tmp_path):
    (tmp_path / "state").mkdir()
    with closing(sqlite3.connect(tmp_path / "state/journal.sqlite")) as connection:
        connection.execute("PRAGMA user_version = 99")
    with pytest.raises(UserError, match="upgrade"):
        start()


def test_what_a_full_disk_refused_is_written_once_it_has_room(start, disk):
    run = start(history={"max_megabytes": 1})
    run.settle()
    disk.add("write")
    run.send(foreign(300), lot="L")
    wait_for(lambda: run.journal.problem)
    run.settle()
    disk.clear()
    wait_for(lambda: "recovered" in changes(run))
    run.send(good(1))
    assert [r.spectrum is None for r in run.readings(spectra=True)] == [True] * 300 + [False]
    run.kill()
    assert states(again := start()) == ["unacknowledged", "normal", "normal"]
    assert "raised" in [event.change for event in again.journal.stored.unpublished]
    assert "doubt" not in changes(again)


def test_a_journal_that_another_program_has_locked_catches_up(start):
    run = start()
    run.settle()
    with closing(sqlite3.connect(run.folder / "journal.sqlite")) as other:
        other.execute("BEGIN EXCLUSIVE")
        run.command("suppress")
        assert "locked" in wait_for(lambda: run.journal.problem)
    wait_for(lambda: not run.journal.problem)
    run.kill()
    assert states(start()) == ["suppressed"] * 3


def test_a_start_on_a_disk_that_cannot_be_written_keeps_the_alarms_and_recovers(start, disk):
    run = start()
    run.send(foreign(10))
    run.stop()
    disk.add("write")
    run = start()
    assert (states(run), bool(run.journal.problem)) == (["unacknowledged", "normal", "normal"], True)
    run.command("acknowledge")
    disk.clear()
    wait_for(lambda: not run.journal.problem)
    assert run.stop()
    assert states(start())[0] == "acknowledged"


def test_states_that_cannot_be_read_are_in_doubt_and_are_not_overwritten(start, disk):
    run = start()
    run.command("shelve", kind="data", seconds=3600)
    run.send(foreign(10))
    run.stop()
    disk.update(("write", "read"))
    run = start()
    assert states(run) == ["returned_unacknowledged", "normal", "normal"]
    assert "in doubt" in run.lines["a"].alarms.alarms["quality"].message
    run.send(foreign(1, seed=9))
    disk.clear()
    (stored,) = wait_for(lambda: [news for news in run.settle() if isinstance(news, Stored)])
    run.keep("a", run.lines["a"].restore(stored.line_state("a"), Now.read()))
    assert states(run) == ["unacknowledged", "shelved", "normal"]
    run.stop()
    assert states(again := start()) == ["unacknowledged", "shelved", "normal"]
    assert len(again.readings()) == 11


def test_a_suppression_whose_end_was_not_stored_does_not_come_back(start, disk):
    run = start()
    run.command("suppress")
    run.send(good(20), lot="L")
    run.settle()
    disk.add("write")
    run.command("resume")
    run.send(foreign(10), lot="L")
    assert conclusion(run, "L") == "incomplete"
    assert not run.stop()
    disk.clear()
    run = start()
    assert states(run) == ["returned_unacknowledged", "normal", "normal"]
    assert "doubt" in changes(run)
    assert run.lines["a"].alarms.alarms["quality"].doubted
    assert conclusion(run, "L") == "incomplete"
    run.command("acknowledge")
    run.stop()
    assert states(start()) == ["normal"] * 3


@pytest.mark.parametrize("whole_folder", [False, True])
def test_a_deleted_journal_is_written_again_with_all_that_it_held(start, whole_folder):
    run = start()
    run.send(foreign(10))
    run.settle()
    shutil.rmtree(run.folder, ignore_errors=True) if whole_folder else (
        run.folder / "journal.sqlite"
    ).unlink()
    wait_for(lambda: "restored_file" in changes(run))
    run.send(foreign(5, seed=3))
    wait_for(lambda: len(run.readings()) == 15)
    assert lock.is_held(run.folder)
    run.kill()
    assert states(again := start())[0] == "unacknowledged"
    assert "raised" in [event.change for event in again.journal.stored.unpublished]


@pytest.mark.parametrize("gone", ["open", "open/*", "spectra", "spectra/*"])
def test_deleted_files_of_the_latest_readings_cost_no_verdict(start, gone):
    run = start()
    run.send(good(10))
    run.settle()
    (path,) = run.folder.glob(gone)
    path.rename(run.folder.parent / "elsewhere")
    run.send(good(5, seed=1))
    wait_for(lambda: run.journal.history_bytes and not run.journal.problem)
    run.send(good(5, seed=2))
    run.kill()
    readings = run.readings(spectra=True)
    assert (len(readings), readings[-1].spectrum is not None) == (20, True)


def test_a_disk_that_hangs_holds_nothing_up_for_long_and_leaves_a_gap_that_shows(start, monkeypatch):
    run, answers = start(), threading.Event()
    run.send(good(10), lot="L")
    run.settle()
    real = segment._write_at
    monkeypatch.setattr(segment, "_write_at", lambda *arguments: answers.wait(60) and real(*arguments))
    for name, value in {"SLOW_SECONDS": 0, "SPECTRA_BYTES": 20_000, "READINGS_BYTES": 80_000}.items():
        monkeypatch.setattr(writer, name, value)
    run.send(good(10, seed=1), lot="L")
    assert run.journal.hold()()
    monkeypatch.setattr(writer, "PATIENCE_SECONDS", 0.01)
    assert len(run.send(good(500, seed=2), lot="L")) == 500
    time.sleep(0.02)
    assert not run.journal.hold()()
    assert "has not answered" in wait_for(lambda: run.journal.problem)
    monkeypatch.setattr(writer, "PATIENCE_SECONDS", 60)
    answers.set()
    run.settle()
    run.judge([reading(good(1, seed=3)[0], lot="L")])
    kept = run.readings(spectra=True)
    assert 20 < sum(r.spectrum is not None for r in kept) < len(kept) < 400
    assert conclusion(run, "L") == "incomplete"


def test_a_reading_that_was_not_yet_handed_over_is_held_however_long_that_takes(start, monkeypatch):
    monkeypatch.setattr(writer, "MAINTAIN_SECONDS", 60)
    monkeypatch.setattr(writer, "PATIENCE_SECONDS", 0)
    run = start()
    run.send(good(10))
    held = run.journal.hold()
    assert held()
    monkeypatch.setattr(writer, "PATIENCE_SECONDS", 60)
    assert len(run.readings()) == 10
    assert not held()


def test_readings_that_only_the_log_refused_leave_their_own_lot_incomplete(start, monkeypatch):
    """On a full disk SQLite can reuse its pages, and so store a position that the logs never reached."""

    def refuse(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    run = start()
    run.send(good(10), lot="A")
    run.settle()
    with monkeypatch.context() as patch:
        patch.setattr(segment, "_write_at", refuse)
        run.send(good(20, seed=1), lot=["A"] * 10 + ["B"] * 10)
        run.kill()
    run = start()
    run.send(good(10, seed=2), lot="B")
    run.settle()
    with History(run.folder) as history:
        assert [lot_record(history, "a", lot).conclusion for lot in "AB"] == ["incomplete"] * 2


def test_a_kill_while_the_journal_is_locked_loses_no_event(start):
    run = start()
    run.command("suppress")
    run.settle()
    with closing(sqlite3.connect(run.folder / "journal.sqlite")) as other:
        other.execute("BEGIN EXCLUSIVE")
        answer = run.command("resume")
        run.send(foreign(10), lot="L")
        run.command("end_lot")
        run.kill()
    again, expected = start(), [event for event in run.events if event.line]
    assert (states(again), changes(again)) == (["unacknowledged", "normal", "normal"], [])
    assert again.journal.has_answered("a", answer.command_id)
    assert sorted(e.id for e in again.journal.stored.unpublished) == sorted(e.id for e in expected)
    again.stop()
    with History(run.folder) as history:
        assert history.query("SELECT count(*), (SELECT count(*) FROM evidence) FROM events") == [
            (len(expected), 1)
        ]


@pytest.mark.parametrize("loss", ["power cut", "damaged header", "unreadable"])
def test_readings_that_a_log_has_lost_leave_their_lot_incomplete(start, loss):
    run = start()
    run.send(good(10), lot="L", sequence=range(10))
    run.stop()
    run = start()
    run.send(good(10, seed=1), lot="L", sequence=range(10, 20))
    run.settle()
    (log,) = run.folder.glob("open/*")
    synced = log.read_bytes()
    run.send(good(10, seed=2), lot="L", sequence=range(20, 30))
    if loss == "power cut":
        run.command("suppress", kind="data")  # the journal is synced, with the last sequence number
    run.kill()
    log.unlink()
    if loss == "unreadable":
        log.mkdir()
    else:
        log.write_bytes(synced if loss == "power cut" else b"?" + synced[1:])
    run = start()
    run.send(good(10, seed=3), lot="L", sequence=range(30, 40))
    run.settle()
    with History(run.folder) as history:
        assert "not_stored" in [gap.kind for gap in history.lot("a", "L").gaps]


def test_a_start_that_cannot_read_the_journal_counts_the_running_time_once(start, disk):
    run = start()
    run.journal._store._started -= 10**6
    run.command("suppress")
    run.kill()
    disk.update(("write", "read"))
    run = start()
    disk.clear()
    wait_for(lambda: not run.journal._store.unread)
    assert run.journal._store.run_seconds == pytest.approx(10**6, abs=1000)
