"""The columns that mean the same in a table as in a reading."""

from datetime import datetime

import openpyxl
import pytest

from spectrawatch_trainer.readers import ReadOptions, read

HISTORY = "line,id,timestamp,lot,product,sequence,elapsed,verdict,reason,ratio,alarm,model"
SHADOW = ",shadow_verdict,shadow_ratio,shadow_model"


def of(tmp_path, text, **options):
    (tmp_path / "t.csv").write_text(text)
    return read(tmp_path / "t.csv", ReadOptions(**options))


@pytest.mark.parametrize("count", [1, 2, 40])
@pytest.mark.parametrize("shadow", [False, True])
@pytest.mark.parametrize("axis", ["1100 nm,1102 nm,1104 nm", "1,2,3", "z,ratio,flow"])
def test_an_exported_history_reads_as_it_is(tmp_path, axis, shadow, count):
    rows = [
        f"3,{i},2027-01-02T10:00:{i:02}Z,{7 + i // 9},oil,{i},{1.5 * i},accept,,0.{i}1,false,1234567"
        f"{',reject,1.5,7654321' * shadow},{i % 7}.5,2.25,{i % 3}\n"
        for i in range(count)
    ]
    data = of(tmp_path, f"{HISTORY}{SHADOW * shadow},{axis}\n{''.join(rows)}")
    assert data.spectra.tolist() == [[i % 7 + 0.5, 2.25, i % 3] for i in range(count)]
    assert data.axis.values or data.axis.names == ("z", "ratio", "flow")
    assert data.ids.tolist() == data.columns["sequence"].tolist() == [str(i) for i in range(count)]
    assert data.groups.tolist() == data.columns["lot"].tolist() == [str(7 + i // 9) for i in range(count)]
    assert set(data.classes) == set(data.columns["product"]) == {"oil"}
    assert data.columns["timestamp"][0] == "2027-01-02T10:00:00Z"
    assert list(map(float, data.columns["elapsed"])) == [1.5 * i for i in range(count)]


def test_variables_that_are_named_like_results_are_kept(tmp_path):
    data = of(tmp_path, "id,timestamp,ratio,z,flow\na,2027-01-02T10:00:00Z,1,2,3\n")
    assert data.axis.names == ("ratio", "z", "flow")


def test_the_lot_is_the_group_only_where_no_other_is_given(tmp_path):
    text = "id;Lot;batch;elapsed;10;20\na;007;b1;1,5;0,25;2\n"
    data = of(tmp_path, text)
    assert (data.groups[0], data.columns["lot"][0], data.columns["elapsed"][0]) == ("b1", "007", "1.5")
    assert of(tmp_path, text, ignore_columns=("batch",)).groups[0] == "007"
    assert of(tmp_path, text, group_column="none").groups[0] == ""


def test_files_with_and_without_a_column_are_joined(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["id", "timestamp", 10, 20])
    book.active.append(["a", datetime(2027, 1, 2, 10, 30), 1, 2])
    book.save(tmp_path / "a.xlsx")
    (tmp_path / "b.csv").write_text("id,10,20\nb,3,4\n")
    assert read(tmp_path).columns["timestamp"].tolist() == ["2027-01-02T10:30:00", ""]
