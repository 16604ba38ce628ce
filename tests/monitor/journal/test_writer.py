import io
import os
import sqlite3
from contextlib import closing

import pytest

from made_up import rows
from spectrawatch.axis import Axis
from spectrawatch.base.log import Log
from spectrawatch.errors import UserError
from spectrawatch.events import AlarmSpectra, Event
from spectrawatch.journal import history
from spectrawatch.journal.settings import JournalSettings
from spectrawatch.journal.writer import Journal

DAY = 86_400


def open_journal(folder, **settings):
    return closing(Journal(folder, JournalSettings(**settings), Log(io.StringIO())))


def event(number):
    return Event(id=f"e{number}", line="a", type="alarm", change="raised", message="m")


def exported(write, folder):
    write(folder, history.Selection(), text := io.StringIO())
    return rows(text.getvalue())


def test_an_event_stays_unpublished_until_it_is_marked(tmp_path):
    with open_journal(tmp_path) as journal:
        for number in range(3):
            journal.add(event(number), None, 0)
        journal.mark_published("e1")
    with open_journal(tmp_path) as journal:
        assert journal.unpublished() == [event(0), event(2)]


def test_what_is_older_than_a_year_goes(tmp_path):
    with open_journal(tmp_path) as journal:
        for day in range(400):
            journal.add(event(day), None, day * DAY)
            journal.lot("a", f"L{day}", "m", day * DAY).accept += 1
        journal.commit()
        journal.prune(399.5 * DAY)
    assert [row["id"] for row in exported(history.write_events, tmp_path)] == [
        f"e{d}" for d in range(35, 400)
    ]
    assert len(exported(history.write_lots, tmp_path)) == 365


def test_the_oldest_goes_when_the_file_outgrows_its_size(tmp_path):
    with open_journal(tmp_path, max_megabytes=1) as journal:
        for number in range(60):
            journal.add(event(number), AlarmSpectra(Axis(), ["s"], [os.urandom(80_000)]), number)
            journal.commit()
            journal.prune(number)
            assert len(journal.latest("a", 100)) >= min(number + 1, 8)
        assert journal.latest("a", 1) == [event(59)]
    assert (tmp_path / "journal.sqlite").stat().st_size <= 1e6


def test_what_could_not_be_written_is_written_once_it_can_be(tmp_path):
    with open_journal(tmp_path) as journal:
        with closing(sqlite3.connect(tmp_path / "journal.sqlite")) as other:
            other.execute("BEGIN EXCLUSIVE")
            journal.add(event(0), None, 0)
            journal.lot("a", "L", "m", 0).accept += 2
            journal.commit()
            assert "locked" in journal.problem
        journal.commit()
        assert (journal.problem, journal.unpublished()) == (None, [event(0)])
    assert exported(history.write_lots, tmp_path)[0]["accepted"] == "2"


def test_a_journal_from_a_newer_release_is_refused(tmp_path):
    with closing(sqlite3.connect(tmp_path / "journal.sqlite")) as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(UserError, match="upgrade"):
        open_journal(tmp_path)


@pytest.mark.parametrize("fault", ["locked", "unwritable"])
def test_stored_states_are_read_even_when_nothing_can_be_written(tmp_path, monkeypatch, fault):
    def refuse(_folder):
        raise sqlite3.OperationalError("attempt to write a readonly database")

    with open_journal(tmp_path) as journal:
        journal.keep_state("a", {"active": True})
    with closing(sqlite3.connect(tmp_path / "journal.sqlite")) as other:
        if fault == "locked":
            other.execute("BEGIN IMMEDIATE")
        else:
            monkeypatch.setattr("spectrawatch.journal.database.open_to_write", refuse)
            monkeypatch.setattr(os, "access", lambda *_: False)
        with open_journal(tmp_path) as journal:
            assert journal.states() == {"a": '{"active":true}'}


def test_pruning_keeps_up_with_a_new_lot_in_every_reading(tmp_path):
    with open_journal(tmp_path, max_megabytes=1) as journal:
        for number in range(40_000):
            journal.lot("a", f"L{number}", "m" * 16, number).accept += 1
            if number % 4000 == 3999:
                journal.commit()
                journal.prune(number)
    assert 0.5e6 < (tmp_path / "journal.sqlite").stat().st_size <= 1e6
