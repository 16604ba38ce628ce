"""What the intake makes of a folder. Its clock is the test's, so no test waits."""

import io
import json
import os
import sys
import time
from contextlib import closing
from types import SimpleNamespace

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from made_up import axis, good
from spectrawatch.base.log import Log
from spectrawatch.errors import UserError
from spectrawatch_trainer.readers import ReadOptions
from spectrawatch_trainer.streams import folder, intake, new_spectra
from spectrawatch_trainer.streams.path_rules import PathRules
from spectrawatch_trainer.streams.watch_state import WatchState

X, Y = axis(24).tolist(), good(200, 24).round(5).tolist()
HEADER = f"id,{','.join(map(str, X))}\n"


def scan(i):
    return "nm,absorbance\n" + "".join(f"{x},{y:.5f}\n" for x, y in zip(X, Y[i], strict=True))


def row(i):
    return f"r{i},{','.join(f'{y:.5f}' for y in Y[i])}\n"


class Bench:
    def __init__(self, here, patch):
        self.root, self.here, self.now, self.state = here / "scans", here, 0.0, None
        self.log = io.StringIO()
        self.root.mkdir()
        clock = SimpleNamespace(monotonic=lambda: self.now, perf_counter=lambda: self.now)
        clock.time, clock.time_ns = time.time, time.time_ns
        patch.setattr(intake, "time", clock)
        patch.setattr(folder, "time", clock)

    def start(self, pattern=None, only=(), ignore=(), existing=False, is_first=False, quantity=None):
        self.close()
        self.state, rules = WatchState(self.here / "state"), PathRules(pattern, only, ignore)
        self.intake = intake.Intake(self.root, rules, self.state, ReadOptions(), 1, Log(self.log))
        self.state.usual.points = self.state.usual.points or ([] if is_first else [len(X)])
        self.intake.start(time.time_ns(), existing, quantity)
        return self

    def close(self):
        if self.state:
            self.state.close()

    def add(self, name, text, mode="a"):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        with (self.root / name).open(mode) as file:
            file.write(text)

    def after(self, seconds=2):
        for _ in range(round(seconds / 0.25)):
            self.now += 0.25
            list(self.intake.poll())
        return [json.loads(reading) for _, reading in self.state.queued(1000)]

    def ids(self, seconds=2):
        return [reading["id"] for reading in self.after(seconds)]


@pytest.fixture
def bench(tmp_path, monkeypatch):
    with closing(Bench(tmp_path, monkeypatch)) as made:
        yield made


def test_a_reading_carries_the_axis_the_files_time_a_number_and_the_labels_of_its_path(bench):
    bench.add("old.csv", scan(0))
    bench.start("{product}/{lot}_*")
    bench.add("Oil/B7_001.csv", scan(1))
    os.utime(bench.root / "Oil/B7_001.csv", (0, 1_800_000_000))
    labels = {"id": "B7_001.csv", "lot": "B7", "product": "Oil", "timestamp": "2027-01-15T08:00:00Z"}
    assert bench.after() == [labels | {"sequence": 1, "axis": X, "spectrum": Y[1]}]


def test_files_come_by_time_and_then_in_natural_order(bench):
    for name, second in (("s10.csv", 5), ("z.csv", 4), ("s9.csv", 5)):
        bench.add(name, scan(1))
        os.utime(bench.root / name, (0, 1_700_000_000 + second))
    assert bench.start(existing=True).ids() == ["z.csv", "s9.csv", "s10.csv"]


@pytest.mark.parametrize("written", [0, 14 + 15 * 12, -3])
def test_a_file_whose_writer_pauses_is_awaited_and_keeps_its_turn(bench, written):
    bench.add("s0.csv", scan(0))
    bench.start().add("s1.csv", scan(1)[:written])
    assert bench.after(2) == []
    bench.add("s2.csv", scan(2))
    assert bench.after(4) == []
    bench.add("s1.csv", scan(1)[written:])
    assert [reading["spectrum"] for reading in bench.after()] == Y[1:3]


def test_the_very_first_file_is_not_sent_in_part_while_its_writer_pauses(bench):
    lines = scan(1).splitlines(keepends=True)
    bench.start(is_first=True)
    with (bench.root / "s1.csv").open("w", buffering=1) as file:
        file.writelines(lines[:12])
        assert bench.after(5) == []
        file.writelines(lines[12:])
    assert [reading["spectrum"] for reading in bench.after(7)] == [Y[1]]
    bench.add("s2.csv", scan(2))
    assert bench.ids() == ["s1.csv", "s2.csv"]


def test_the_very_first_file_is_not_sent_in_part_if_its_writer_closes_it_after_each_line(bench):
    bench.start(is_first=True)
    for number, line in enumerate(scan(1).splitlines(keepends=True)):
        bench.add("s1.csv", line)
        assert bench.after(4 if number == 12 else 0.25) == []
    assert [reading["spectrum"] for reading in bench.after(7)] == [Y[1]]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells that a file is closed")
def test_the_very_first_file_waits_no_longer_than_others_once_it_is_closed(bench):
    bench.start(is_first=True).add("s1.csv", scan(1))
    assert bench.ids(1.5) == ["s1.csv"]


LAYOUTS = {
    "scan": scan,
    "no last line end": lambda i: scan(i).rstrip(),
    "decimal commas": lambda i: scan(i).replace(",", ";").replace(".", ",").rstrip(),
    "one row": lambda i: HEADER + row(i),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("is_first", [True, False])
@pytest.mark.parametrize("missing", [2, 6])
def test_a_number_that_is_cut_short_is_never_sent_and_the_whole_file_is(bench, layout, is_first, missing):
    if not is_first:
        bench.add("old.csv", LAYOUTS[layout](0))
        os.utime(bench.root / "old.csv", (0, 1_700_000_000))
    text = LAYOUTS[layout](1)
    bench.start(is_first=True).add("s1.csv", text[:-missing])
    assert bench.after(2) == []
    bench.now += 30
    (early,) = bench.after()
    assert "last number looks cut short" in early["error"]
    bench.add("s1.csv", text[-missing:])
    assert [reading.get("spectrum") for reading in bench.after(7)] == [None, Y[1]]


def test_a_short_last_number_is_whole_if_the_instrument_drops_zeros_and_the_last_line_end(bench):
    bench.start()
    for name, last in (("a.csv", 0.12345), ("b.csv", 0.5)):
        values = [0.12345] * 23 + [last]
        bench.add(name, "\n".join(f"{x},{y}" for x, y in zip(X, values, strict=True)))
        assert bench.after()[-1]["spectrum"] == values


@pytest.mark.parametrize("written", [2, 3])
def test_no_spectrum_in_columns_is_lost_because_the_first_lines_looked_like_rows(bench, written):
    lines = ["nm,a,b\n", *(f"{x},{a},{b}\n" for x, a, b in zip(X, Y[1], Y[2], strict=True))]
    bench.start(is_first=True).add("s.csv", "".join(lines[:written]))
    early = len(bench.after(8))
    bench.add("s.csv", "".join(lines[written:]))
    assert [reading["spectrum"] for reading in bench.after()[early:]] == Y[1:3]


def test_the_usual_length_is_learnt_from_an_earlier_file_behind_empty_ones(bench):
    for number, text in enumerate([scan(0), "", "", ""]):
        bench.add(f"old{number}.csv", text)
        os.utime(bench.root / f"old{number}.csv", (0, 1_700_000_000 + number))
    bench.start(is_first=True).add("s1.csv", "".join(scan(1).splitlines(keepends=True)[:12]))
    assert bench.after(20) == []


def test_files_that_were_passed_over_can_be_asked_for_later_and_come_once(bench):
    for i in range(5):
        bench.add(f"old{i}.csv", scan(i))
    bench.start().add("new.csv", scan(5))
    assert bench.ids() == ["new.csv"]
    assert "--existing" in bench.log.getvalue()
    for _ in range(2):
        assert bench.start(existing=True).ids() == ["new.csv", *(f"old{i}.csv" for i in range(5))]


def test_files_of_another_quantity_are_errors_until_a_person_says_that_it_is_right(bench):
    def errors(name, title):
        bench.add(name, scan(len(name)).replace("absorbance", title))
        reading = bench.after()[-1]
        assert (reading["id"], "spectrum" in reading) == (name, "error" not in reading)
        return reading.get("error", "")

    bench.start()
    assert not errors("a.csv", "absorbance")
    assert "it holds transmittance in percent, not absorbance" in errors("b.csv", "%T")
    bench.start()
    assert '--quantity "transmittance in percent"' in errors("c.csv", "%T")
    assert not errors("d.csv", "Abs")
    bench.start(quantity="transmittance in percent")
    assert not errors("e.csv", "%T")
    bench.start()
    assert not errors("f.csv", "%T")
    assert "not transmittance in percent" in errors("g.csv", "absorbance")


def test_a_slow_share_that_does_not_update_folder_times_is_soon_listed_often(bench, monkeypatch):
    def listdir(path):
        bench.now += 0.05
        return os.listdir(path)  # noqa: PTH208

    frozen = os.stat(bench.root)  # noqa: PTH116
    share = SimpleNamespace(sep=os.sep, listdir=listdir)
    share.stat = lambda path: frozen if path.endswith(os.sep) else os.stat(path)  # noqa: PTH116
    monkeypatch.setattr(folder, "os", share)
    bench.start().after(5)
    bench.add("s0.csv", scan(0))
    assert bench.ids(40) == ["s0.csv"]
    for i in range(1, 4):
        bench.add(f"s{i}.csv", scan(i))
        assert bench.ids(2.5)[-1] == f"s{i}.csv"


def test_files_with_no_last_line_end_are_not_delayed(bench):
    bench.start()
    for i in range(3):
        bench.add(f"s{i}.csv", scan(i).rstrip())
        assert bench.after()[i]["spectrum"] == Y[i]


@pytest.mark.parametrize("text", ["not a spectrum\n", "\1\2\3" * 99, "", scan(1).replace("\n1", "\nx", 3)])
def test_a_file_that_cannot_be_read_is_named_once_and_clutter_never(bench, text):
    bench.start(ignore=["dark*", "archive"])
    for name in ("Thumbs.db", "desktop.ini", "~$a.xlsx", "a.csv.tmp", ".b", "Dark1.csv", "archive/a.csv"):
        bench.add(name, "x")
    bench.add("bad.csv", text)
    (reading,) = bench.after(40)
    assert (reading["id"], reading["error"][:9], "spectrum" in reading) == ("bad.csv", "bad.csv: ", False)
    bench.add("bad.csv", scan(2), "w")
    assert bench.after()[1]["spectrum"] == Y[2]


def test_a_locked_file_is_reported_and_still_read_once_it_opens(bench, monkeypatch):
    def locked(*_):
        raise PermissionError(13, "Permission denied")

    bench.start().add("a.csv", scan(1))
    with monkeypatch.context() as patch:
        patch.setattr(intake, "new_spectra", locked)
        assert [reading["error"] for reading in bench.after(40)] == ["a.csv: Permission denied"]
    assert bench.after()[1]["spectrum"] == Y[1]


@settings(max_examples=15)
@given(st.integers(0, 90), st.lists(st.tuples(st.integers(1, 900), st.sampled_from("wwr-")), max_size=8))
def test_a_growing_table_gives_each_row_once_however_it_is_written(tmp_path_factory, old, steps):
    with pytest.MonkeyPatch.context() as patch, closing(Bench(tmp_path_factory.mktemp("t"), patch)) as bench:
        bench.add("log.csv", HEADER + "".join(map(row, range(old))))
        bench.start()
        text = "".join(map(row, range(old, old + 40)))
        for size, then in steps:
            bench.add("log.csv", text[:size])
            text = text[size:]
            bench.after(2) if then == "w" else bench.start() if then == "r" else None
        bench.add("log.csv", text)
        sent = [(reading["id"], reading["spectrum"], reading["sequence"]) for reading in bench.after(3)]
        assert sent == [(f"r{old + i}", Y[old + i], i + 1) for i in range(40)]


def test_a_table_that_never_rests_is_followed_without_reading_it_all_again(bench, monkeypatch):
    for i in range(4):
        bench.add(f"s{i}.csv", scan(i))
    bench.add("log.csv", HEADER + "".join(map(row, range(150))))
    os.utime(bench.root / "log.csv", (0, 1_700_000_000))
    bench.start()
    sizes, parse = [], new_spectra._parse
    monkeypatch.setattr(
        new_spectra, "_parse", lambda text, *rest: sizes.append(len(text)) or parse(text, *rest)
    )
    for i in range(150, 170):
        bench.add("log.csv", row(i).replace(f"r{i}", ""))
        sent = bench.ids(0.25)
    assert sent[:12] == [f"log.csv:{number}" for number in range(151, 163)]
    assert max(sizes) < 70 * len(row(100))


def test_a_table_may_wait_for_its_first_row_and_a_bad_row_spoils_no_other(bench):
    bench.start().add("log.csv", HEADER)
    assert bench.after(60) == []
    bench.add("log.csv", row(0) + row(1).replace(",0.", ",x", 1) + row(2))
    assert [(r["id"], "error" in r) for r in bench.after()] == [("r0", False), ("r1", True), ("r2", False)]


def test_a_file_that_is_written_anew_gives_only_its_new_spectra(bench):
    bench.start()
    for i in range(3):
        bench.add("latest.csv", scan(i), "w")
        book = openpyxl.Workbook()
        for cells in (["id", *X], *([f"r{k}", *Y[k]] for k in range(max(i - 1, 0), i + 1))):
            book.active.append(cells)
        book.save(bench.root / "run.xlsx")
        bench.after()
    os.utime(bench.root / "latest.csv")
    assert bench.ids() == ["latest.csv", "r0", "latest.csv", "r1", "latest.csv", "r2"]


def test_a_file_that_is_moved_or_on_a_share_that_comes_back_is_not_sent_again(bench):
    bench.add("old.csv", scan(0))
    bench.start().add("a.csv", scan(1))
    bench.after()
    (bench.root / "done").mkdir()
    (bench.root / "a.csv").rename(bench.root / "done/b.csv")
    (bench.root / "old.csv").rename(bench.root / "done/old.csv")
    bench.after()
    bench.add("c.csv", scan(2))
    away = bench.root.rename(bench.here / "away")
    assert bench.start().ids() == ["a.csv"]
    away.rename(bench.root)
    assert bench.ids() == ["a.csv", "c.csv"]


def test_a_new_file_is_found_where_the_folders_time_does_not_change(bench, monkeypatch):
    bench.start().after(3)
    monkeypatch.setattr(folder.Folder, "_check_folder", lambda *_: None)
    bench.add("a.csv", scan(1))
    assert bench.ids() == ["a.csv"]


def test_a_second_watcher_is_refused(bench):
    bench.start()
    with pytest.raises(UserError, match="another watcher"):
        WatchState(bench.here / "state")


@pytest.mark.parametrize("pattern", ["{batch}/*", "*.csv", "{lot}/{lot}"])
def test_a_wrong_pattern_is_refused(pattern):
    with pytest.raises(UserError, match="pattern"):
        PathRules(pattern, (), ())
