import csv
import subprocess
import sys

import numpy as np

from made_up import good, rows, spectrawatch, write_csv
from spectrawatch_trainer.readers import read

IDS = ["=1+1", "-5", "@x", "'=y", "試料 1", 'a,"b"', "two\nlines", "007"]


def test_the_clean_table_reads_back_and_holds_no_formula(tmp_path):
    spectra = good(len(IDS))
    first = write_csv(tmp_path / "first.csv", spectra, id=IDS, group=IDS[::-1])
    printed = spectrawatch("inspect", first, "--format", "csv", encoding="utf-8").stdout
    assert not any(row[name][0] in "=+-@" for row in rows(printed) for name in ("id", "group"))
    assert next(csv.reader([printed.partition("\n")[0]]))[:4] == ["id", "class", "group", "1000"]
    (second := tmp_path / "second.csv").write_text(printed, encoding="utf-8")
    before, after = read([first]), read([second])
    assert after.ids.tolist() == before.ids.tolist() == [name.replace("'", "") for name in IDS]
    assert after.groups.tolist() == before.groups.tolist()
    assert np.array_equal(after.spectra, spectra)


def test_the_summary_shows_what_was_understood(tmp_path):
    (path := tmp_path / "a.csv").write_text("id,class,fat,20 nm,10 nm\na,x,1,1,2\nb,x,1,1,2\nb,y,1,3,?\n")
    printed = spectrawatch("inspect", path).stdout
    for fact in (
        "text table, spectra in rows",
        "2 points, 10 to 20 nm, falling",
        "x (2), y (1)",
        "ids used more than once: b",
        "identical spectra: a, b",
        "row 4, column 5 (10 nm)",
        "Ignored columns: fat.",
    ):
        assert fact in printed


def test_a_model_is_summed_up(tmp_path):
    data, model = write_csv(tmp_path / "a.csv", good(30)), tmp_path / "model"
    spectrawatch("train", data, "--out", model, "--method", "dd-simca", "--no-report")
    printed = spectrawatch("inspect", model).stdout
    assert all(fact in printed for fact in ("dd-simca", "alpha 0.05", "96 points", "self-test"))


def test_a_wrong_option_names_what_it_takes(tmp_path):
    assert "rows|columns" in spectrawatch("inspect", tmp_path, "--orientation", "up", status=1).stderr


def test_help_loads_no_numpy_and_a_plain_table_no_heavy_library(tmp_path):
    script = (
        "import sys, spectrawatch_trainer.commands.inspect as command\n"
        "assert 'numpy' not in sys.modules\n"
        "command.read(sys.argv[1:])\n"
        "assert not {'scipy', 'sklearn', 'pandas', 'brukeropus', 'python_calamine'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, write_csv(tmp_path / "a.csv", good(3))], check=True)
