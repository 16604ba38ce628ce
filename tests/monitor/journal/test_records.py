import io
import json
import sqlite3
import time
from contextlib import closing
from html.parser import HTMLParser

import numpy as np
import pytest

from made_up import foreign, good, rows, spectrawatch
from spectrawatch.api.records import export_history, history, lot_record
from spectrawatch.base.clock import Now, iso
from spectrawatch.cli import main
from spectrawatch.errors import UserError
from spectrawatch.events import Event
from spectrawatch.journal import chart, pending
from spectrawatch.journal import history as stored
from spectrawatch.model import Model
from spectrawatch.readings.settings import Presence

BEGAN = time.time() // 60 * 60 - 7200
NASTY = "=<script>alert(1)</script>\x1b[2J"


@pytest.fixture
def config(tmp_path, model):
    (file := tmp_path / "edge.yaml").write_text(
        f"name: edge\nbroker: {{url: 'mqtt://127.0.0.1:1'}}\nstate_dir: state\n"
        f"lines: {{a: {{topic: a, model: '{model}'}}}}\n"
    )
    return file


@pytest.fixture
def shift(start, monkeypatch, other_model):
    """Four lots of a reading a second, in blocks of 100 and an open one."""
    monkeypatch.setattr(pending, "MOST_ROWS", 100)
    run = start(shadow=other_model)
    lots = {
        "good": (good(200), range(200)),
        "gap": (good(100, seed=1), [*range(200, 250), *range(280, 330)]),
        "turns": (np.vstack([good(60, seed=2), foreign(40)]), range(330, 430)),
        NASTY: (foreign(30, seed=3), range(430, 460)),
    }
    run.verdicts = []
    for lot, (spectra, numbers) in lots.items():
        if lot == NASTY:
            run.command("shelve", kind="quality", seconds=60, why="<i>lab</i> is on it")
        labels = {"id": [f"r{n}" for n in numbers], "timestamp": [BEGAN + n for n in numbers]}
        run.verdicts += run.send(spectra, lot=lot, sequence=numbers, elapsed=numbers, **labels)
    run.command("unshelve")
    run.command("acknowledge")
    run.settle()
    return run


def test_an_export_scores_to_the_same_ratios_and_conclusions(shift, config, model, tmp_path, capsys):
    with (tmp_path / "all.csv").open("w", newline="") as file:
        assert export_history(config, file, spectra=True) == []
    words = ["score", model, tmp_path / "all.csv", "--format", "csv", "--report", tmp_path / "run.html"]
    assert main([str(word) for word in words]) == 0
    out, err = capsys.readouterr()
    assert [float(row["ratio"]) for row in rows(out)] == pytest.approx(
        [v.ratio for v in shift.verdicts], 1e-4
    )
    assert (rows(out)[-1]["sequence"], float(rows(out)[-1]["elapsed"])) == ("459", 459)
    assert err.splitlines()[-4:-1] == [
        lot_record(config, "a", lot).sentence for lot in ("good", "gap", "turns")
    ]
    assert "Worst spectra" in (tmp_path / "run.html").read_text()


@pytest.mark.parametrize(
    ("choice", "sentence"),
    [
        ({"lot": "good"}, "Lot good conforms"),
        ({"verdict": "accept"}, "Lot bad is incomplete: the file holds only a part"),
        ({"lot": "good", "until": BEGAN + 100}, "Lot good is incomplete: the file holds only a part"),
    ],
)
def test_readings_that_an_export_leaves_out_are_not_missing(start, config, model, capsys, choice, sentence):
    run, spectra = start(), np.stack([good(100, seed=3), good(100, seed=4)], axis=1).reshape(200, -1)
    spectra[100::2] = foreign(50)
    run.send(
        spectra, lot=["bad", "good"] * 100, sequence=range(200), timestamp=range(int(BEGAN), int(BEGAN) + 200)
    )
    run.settle()
    with (table := config.with_name("export.csv")).open("w", newline="") as file:
        export_history(config, file, spectra=True, **choice)
    assert main(["score", str(model), str(table)]) == 0
    out = capsys.readouterr().out
    assert (sentence in out, "missing" in out) == (True, False)


def test_the_history_is_chosen_by_lot_time_verdict_and_dispute(shift, config):
    def ids(**choice):
        export_history(config, text := io.StringIO(), **choice)
        return [row["id"] for row in rows(text.getvalue())]

    assert ids(lot="turns", since=iso(BEGAN + 399), until=BEGAN + 401) == ["r399", "r400", "r401"]
    assert ids(verdict="reject") == [v.id for v in shift.verdicts if v.verdict == "reject"]
    disputed = [r for r in history(config) if r.row.shadow_verdict != r.row.verdict]
    assert 300 < len(disputed) < 430
    assert ids(disputed=True) == [r.row.id for r in disputed]


def test_a_lot_s_record_bounds_the_suspect_product_and_says_who_did_what(shift, config):
    record = lot_record(config, "a", "turns").as_dict()
    (stretch,) = record["stretches"]
    assert (record["first"], record["readings"], record["running"]) == (iso(BEGAN + 330), 100, False)
    assert "r380" <= stretch["first"]["id"] <= "r390" <= stretch["raised"]["id"] <= "r393"
    assert stretch["last"] == {"id": "r429", "timestamp": iso(BEGAN + 429)}
    last = lot_record(config, "a", NASTY)
    assert [(e.change, e.by) for e in last.events] == [("shelved", "shift 1"), ("acknowledged", "shift 1")]
    assert [row.ratio for row, _ in last.worst] == sorted(
        (v.ratio for v in shift.verdicts[-30:]), reverse=True
    )[:5]
    (gap,) = lot_record(config, "a", "gap").as_dict()["unwatched"]
    assert gap == {"kind": "missing", "first": iso(BEGAN + 249), "last": iso(BEGAN + 280), "missing": 30}


@pytest.mark.parametrize(
    ("since", "until", "readings", "conclusion", "lots"),
    [
        (30, 249, 220, "conforms", ["good", "gap"]),
        (210, 300, 61, "incomplete", ["gap"]),
        (-600, 100, 101, "incomplete", ["good"]),
        (300, 400, 101, "does_not_conform", ["gap", "turns"]),
        (1000, 2000, 0, "incomplete", []),
    ],
)
def test_a_period_has_the_same_record(shift, config, since, until, readings, conclusion, lots):
    record = lot_record(config, "a", since=BEGAN + since, until=BEGAN + until)
    assert (record.tally.readings, record.conclusion, list(record.lots)) == (readings, conclusion, lots)
    assert record.chart["readings"].sum() == readings


def test_a_period_that_reaches_into_the_future_has_not_ended(shift, config):
    records = [lot_record(config, "a", since=BEGAN, until=time.time() + lead) for lead in (-60, 60)]
    assert [record.running for record in records] == [False, True]


@pytest.mark.parametrize("change", ["promoted", "rolled_back"])
def test_a_lot_s_record_says_who_changed_its_model(start, config, other_model, change):
    run, event = start(), Event(type="model", change=change, message="", by="lab", why="new season")
    run.send(good(20), lot="A")
    run.keep("a", run.lines["a"].use_model("live", Model.open(other_model), None, Now.read(), event))
    time.sleep(0.002)  # events are dated to the millisecond
    run.send(foreign(20), lot="A")
    run.settle()
    record = lot_record(config, "a", "A")
    assert (record.conclusion, len(record.tally.models)) == ("conforms", 2)
    assert (record.events[-1].change, record.events[-1].by) == (change, "lab")


def test_an_empty_belt_is_exported_only_when_invalid_readings_are_asked_for(start, config):
    run = start(presence=Presence(min_mean=0.3))
    run.send(np.vstack([good(20), good(30, seed=1) / 100]), lot="A")
    run.settle()
    for verdict, count in ((None, 20), ("invalid", 30)):
        export_history(config, text := io.StringIO(), spectra=True, verdict=verdict)
        assert len(rows(text.getvalue())) == count


def test_users_text_stays_text_on_a_page_that_loads_nothing(shift, config, tmp_path):
    printed = spectrawatch("lot", config, "a", NASTY, "--out", tmp_path / "lot.html").stdout
    assert "\x1b" not in printed
    assert "does not conform" in printed.splitlines()[0]
    parser, tags, texts = HTMLParser(), [], []
    parser.handle_starttag, parser.handle_data = lambda *tag: tags.append(tag), texts.append
    parser.feed((tmp_path / "lot.html").read_text())
    assert {"svg", "polyline", "table"} <= {name for name, _ in tags}
    assert not any(name in ("script", "i") or {"src", "href"} & set(dict(more)) for name, more in tags)
    assert {f"Lot {NASTY}", "<i>lab</i> is on it"} <= set(texts)
    export_history(config, text := io.StringIO(), lot=NASTY)
    assert rows(text.getvalue())[0]["lot"] == f"'{NASTY}"


def test_a_long_chart_comes_from_outlines_and_leads_to_the_worst_reading(shift, monkeypatch):
    monkeypatch.setattr(chart, "MOST_UNPACKED", 0)
    worst = max(shift.verdicts, key=lambda verdict: verdict.ratio)
    with stored.History(shift.folder) as past:
        points = chart.chart_points(past, "a", stored.Selection(), 20)
        reading = past.reading("a", int(points["worst"][points["high"].argmax()]))
        assert [lot for lot, _ in past.lots("a", stored.Selection(), latest_first=True)] == [
            NASTY,
            "turns",
            "gap",
            "good",
        ]
    assert (points["readings"].sum(), reading.row.id, len(reading.spectrum)) == (430, worst.id, 96)


def test_a_long_lot_s_chart_leaves_out_the_lot_that_ran_in_turn_with_it(start, config, monkeypatch):
    monkeypatch.setattr(pending, "MOST_ROWS", 100)
    monkeypatch.setattr(chart, "MOST_UNPACKED", 0)
    run = start()
    run.send(np.stack([foreign(200), good(200)], axis=1).reshape(400, -1), lot=["bad", "good"] * 200)
    run.settle()
    record = lot_record(config, "a", "good")
    assert (record.chart["readings"].sum(), record.chart["rejected"].sum()) == (200, record.tally.rejected)


def test_an_export_that_is_left_open_holds_no_transaction(shift, config):
    readings = history(config)
    next(readings)
    shift.command("suppress")
    shift.settle()
    with closing(sqlite3.connect(shift.folder / "journal.sqlite")) as connection:
        assert connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall() == [(0, 0, 0)]
    assert len(list(readings)) == 429


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"line": "b", "lot": "good"}, "no line 'b'"),
        ({"line": "a", "lot": "other"}, "no lot 'other'"),
        ({"line": "a"}, "either of a lot"),
        ({"line": "a", "lot": "good", "since": BEGAN}, "either of a lot"),
        ({"line": "a", "since": "yesterday"}, "is no time"),
        ({"line": "a", "since": 1e20}, "is no time"),
        ({"line": "a", "lot": "\udcff"}, "no lot"),
        ({"line": "a", "since": 5, "until": 4}, "after its end"),
    ],
)
def test_a_wrong_choice_is_refused(shift, config, arguments, message):
    with pytest.raises(UserError, match=message):
        lot_record(config, **arguments)


def test_one_old_timestamp_does_not_lower_the_rate_that_check_gives(start, config, capsys):
    run = start()
    run.send(good(60), timestamp=[BEGAN - 86_400, *(BEGAN + 2 * n for n in range(59))])
    run.stop()
    assert main(["check", str(config)]) == 0
    assert "at its 0.5 readings a second" in capsys.readouterr().out


def test_check_estimates_the_history_s_reach_and_finds_damage(shift, config, capsys):
    shift.stop()
    assert main(["check", str(config)]) == 0
    assert "history: at its 0.933 readings a second, all spectra for 11 days" in capsys.readouterr().out
    assert main(["lot", str(config), "a", "good", "--format", "json"]) == 0
    assert json.loads(capsys.readouterr().out)["conclusion"] == "conforms"
    file = shift.folder / "journal.sqlite"
    file.write_bytes(file.read_bytes().replace(b'"change":"raised"', b'#change":"raised"'))
    for words in (["check"], ["alarms", "history"]):
        assert main([*words, str(config)]) == 1
        assert "is damaged" in capsys.readouterr().err


def test_an_alarm_is_found_at_the_time_of_its_reading(shift, config, capsys):
    period = ["--since", iso(BEGAN + 390), "--until", iso(BEGAN + 400)]
    assert main(["alarms", "history", str(config), *period]) == 0
    assert [row["change"] for row in rows(capsys.readouterr().out)] == ["raised"]
    assert main(["alarms", "history", str(config), *period, "--spectra"]) == 0
    for row in rows(capsys.readouterr().out):
        assert (row["timestamp"], row["lot"]) == (iso(BEGAN + int(row["id"][1:])), "turns")
