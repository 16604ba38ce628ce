import re

import numpy as np
import pytest

from made_up import foreign, good, rows, spectrawatch
from plant import reading, wait_for


def test_an_operator_handles_alarms_from_the_command_line(plant, model):
    daemon, client = plant.start(model=model)

    def alarms(action, *words, **options):
        done = spectrawatch("alarms", action, daemon.config, *words, **options)
        return done.stdout + done.stderr

    client.send(foreign(10))
    client.alarm("quality", active=True)
    assert re.search("a +quality +unacknowledged +yes +The product", alarms("list"))
    assert alarms("ack", "a", "--by", "shift 2") == "Acknowledged: quality.\n"
    assert "nothing to acknowledge" in alarms("ack", "a", status=1)
    alarms("shelve", "a", "quality", "--for", "1s", "--why", "=HYPERLINK(1)")
    assert client.event(change="unshelved")["state"] == "unacknowledged"
    history = {row["change"]: row for row in rows(alarms("history", "--line", "a"))}
    assert (history["acknowledged"]["by"], history["shelved"]["why"]) == ("shift 2", "'=HYPERLINK(1)")
    assert rows(alarms("history", "--since", "2999-01-01")) == []

    daemon.stop()
    assert "NOT RUNNING" in alarms("list")
    assert "no answer" in alarms("suppress", "a", "--why", "cleaning", "--wait", "0.1", status=1)
    daemon.start()
    wait_for(lambda: "expired" in client.events(type="command")[-1]["message"])


def test_the_history_finds_a_late_alarm_by_the_time_of_the_product(plant, model):
    daemon, client = plant.start(model=model)
    client.send(foreign(10), timestamp="2020-06-01T10:50:00Z")
    client.alarm("quality", active=True)
    daemon.stop()
    for option, expected in (("--until", True), ("--since", False)):
        events = rows(spectrawatch("alarms", "history", daemon.config, option, "2020-07-01").stdout)
        assert any(event["change"] == "raised" for event in events) == expected


def test_the_spectra_that_raised_an_alarm_score_as_they_did_live(plant, model):
    daemon, client = plant.start(model=model)
    client.publish("plant/a", *(reading(row, id=f"={i}") for i, row in enumerate([*good(20), *foreign(6)])))
    client.alarm("quality", active=True)
    live = {verdict["id"]: verdict["ratio"] for verdict in client.verdicts(26)}
    table = plant.folder / "alarm.csv"
    table.write_text(spectrawatch("alarms", "history", daemon.config, "--spectra").stdout)
    offline = rows(spectrawatch("score", model, table, "--format", "csv").stdout)
    assert (len(offline), offline[-1]["verdict"]) == (10, "reject")
    assert [float(row["ratio"]) for row in offline] == pytest.approx(
        [live[r["id"][1:]] for r in offline], 1e-4
    )


def test_a_lot_s_summary_holds_every_acknowledged_reading_even_after_a_kill(plant, model):
    daemon, client = plant.start(model=model)
    client.send(np.vstack([good(30), np.zeros((2, 96)), foreign(8)]), lot="L1")
    assert client.event(kind="quality")["lot"] == "L1"
    client.send(good(5), lot="L2")
    verdicts = client.verdicts(45)
    wait_for(lambda: daemon.metric("unconfirmed_messages") == 0)
    daemon.kill()
    first, second = rows(spectrawatch("alarms", "history", daemon.config, "--lots").stdout)
    for lot in (first, second):  # the second was made under the alarm that the first raised
        own = [verdict for verdict in verdicts if verdict["lot"] == lot["lot"]]
        counts = [sum(v["verdict"] == name for v in own) for name in ("accept", "reject", "invalid")]
        assert [int(lot[name]) for name in ("accepted", "rejected", "invalid")] == counts
        assert float(lot["worst_ratio"]) == max(verdict.get("ratio", 0) for verdict in own)
        assert (lot["alarms"], lot["model"]) == ("1", own[0]["model"])
