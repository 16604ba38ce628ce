import numpy as np
import pytest

from spectrawatch.errors import UserError
from spectrawatch_trainer.readers import ReadOptions, read, read_chunks, size_caps

GRID = np.arange(1000.0, 1040, 2)


def scan(path, x=GRID, unit="nm"):
    """A straight line, which interpolation keeps."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"{unit},Absorbance\n" + "".join(f"{point},{point / 1000}\n" for point in x))
    return path


def test_folders_give_classes_and_groups_in_natural_order(tmp_path):
    for name in ("good/b1/s10.csv", "good/b1/s9.csv", "bad/s9.csv", "bad/.hidden.csv", "bad/~$lock.xlsx"):
        scan(tmp_path / name)
    (tmp_path / "README.txt").write_text("About these")
    data = read([tmp_path])
    assert data.ids.tolist() == ["bad/s9.csv", "good/b1/s9.csv", "s10"]
    assert data.classes.tolist() == ["bad", "good", "good"]
    assert data.groups.tolist() == ["", "b1", "b1"]
    assert data.notes == ("Ignored files: README.txt.",)
    assert read([tmp_path / "bad", tmp_path / "good"]).classes.tolist() == data.classes.tolist()
    assert set(read([tmp_path], ReadOptions(class_column="none")).classes) == {""}


def test_a_labels_table_is_joined_by_id_or_file_name(tmp_path):
    scan(tmp_path / "a.csv"), scan(tmp_path / "b.csv")
    (labels := tmp_path / "labels.csv").write_text(
        "Week 12\nFile;Origin;Batch\nb.csv;日本;7\na;Perú;8\n", "utf-8"
    )
    options = ReadOptions(labels=str(labels), class_column="origin")
    data = read([tmp_path], options)
    assert (data.classes.tolist(), data.groups.tolist()) == (["Perú", "日本"], ["8", "7"])
    scan(tmp_path / "c.csv")
    with pytest.raises(UserError, match="has no row for 'c'"):
        read([tmp_path], options)


def test_grids_that_differ_slightly_meet_on_their_common_range(tmp_path):
    scan(tmp_path / "a.csv"), scan(tmp_path / "b.csv", GRID[::-1] + 2.5), scan(tmp_path / "c.csv")
    data = read([tmp_path])
    assert data.axis.values == tuple(GRID[2:])
    assert np.allclose(data.spectra, GRID[2:] / 1000)
    assert "common range, 1004 to 1038 nm" in data.notes[0]
    assert [chunk.axis.values[0] for chunk in read_chunks([tmp_path])] == [1000, 1040.5, 1000]


@pytest.mark.parametrize(
    ("x", "unit", "message"), [(GRID, "cm-1", "in nm and .* in cm-1"), (GRID + 30, "nm", "share too little")]
)
def test_files_that_do_not_belong_together_are_refused(tmp_path, x, unit, message):
    with pytest.raises(UserError, match=message):
        read([scan(tmp_path / "a.csv"), scan(tmp_path / "b.csv", x, unit)])


def test_named_variables_are_matched_by_name(tmp_path):
    (tmp_path / "a.csv").write_text("id,temp,flow\na,1,2\nb,1,2\n")
    (tmp_path / "b.csv").write_text("id,Flow,Temp\nb,4,3\nc,,5\n")
    data = read([tmp_path])
    assert data.spectra[1:3].tolist() == [[1, 2], [3, 4]]
    assert list(data.faults) == [3]
    (tmp_path / "c.csv").write_text("id,temp,flow,level\nd,1,2,3\n")
    with pytest.raises(UserError, match="level"):
        read([tmp_path])


def test_spellings_of_one_class_are_joined_but_short_codes_are_not(tmp_path):
    rows = "".join(f"{name},1,2\n" for name in ("good", "Good", "good", "Aa", "AA"))
    (tmp_path / "a.csv").write_text(f"class,10,20\n{rows}")
    assert read([tmp_path]).classes.tolist() == ["good", "good", "good", "Aa", "AA"]


@pytest.mark.parametrize("limit", ["LINE_CHARACTERS", "POINTS", "FILE_VALUES", "SET_BYTES"])
def test_a_file_past_a_limit_is_refused_by_name(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(size_caps, limit, 10)
    with pytest.raises(UserError, match=r"a\.csv: it has more than 10 "):
        read([scan(tmp_path / "a.csv")])
