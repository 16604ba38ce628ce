import shutil
import sqlite3
from pathlib import Path

import pytest

from made_up import rows
from spectrawatch.cli import main
from spectrawatch.journal import migrations

RELEASES = sorted(path.parent for path in Path(__file__).parents[2].glob("released/*/state"))


def test_a_step_that_fails_changes_nothing(tmp_path, monkeypatch):
    connection = sqlite3.connect(tmp_path / "file")
    steps = len(migrations.STEPS)
    monkeypatch.setattr(migrations, "STEPS", [*migrations.STEPS, "DROP TABLE lines; DROP TABLE absent"])
    with pytest.raises(sqlite3.OperationalError, match="absent"):
        migrations.migrate(connection)
    assert migrations.version(connection) == steps
    assert connection.execute("SELECT count(*) FROM lines").fetchall() == [(0,)]


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_a_released_journal_opens_whole(release, plant, capsys):
    def assert_whole():
        for name, options in {"events": [], "lots": ["--lots"], "spectra": ["--spectra"]}.items():
            assert main(["alarms", "history", str(daemon.config), *options]) == 0
            then = rows((release / f"expected/journal-{name}.csv").read_text())
            now = rows(capsys.readouterr().out)[: len(then)]
            assert [{column: row[column] for column in then[0]} for row in now] == then

    plant.start_broker()
    daemon = plant.daemon({"line1": {"model": release / "models/consensus"}})
    (state := plant.folder / "edge-state").mkdir()
    shutil.copyfile(release / "state/journal.sqlite", state / "journal.sqlite")
    assert_whole()
    daemon.start()
    assert daemon.metric("alarm_active", kind="quality") == 1
    assert any(sample.value and sample.labels.get("state") == "suppressed" for sample in daemon.samples())
    daemon.stop()
    assert_whole()
