"""Tables that invite a silent misread: each reads right, marks the row, or is refused with the cause."""

import numpy as np
import pytest

from spectrawatch.errors import UserError
from spectrawatch_trainer.readers import ReadOptions, read

RNG = np.random.default_rng(0)
X = list(range(950, 1070, 2))
Y = (0.5 + 0.3 * np.sin(np.arange(60) / 7) + RNG.normal(0, 0.05, (30, 1))).round(5)
IDS = [f"s{i}" for i in range(30)]
ROWS = [[name, *spectrum] for name, spectrum in zip(IDS, Y.tolist(), strict=True)]
COLUMNS = [[x, *point] for x, point in zip(X, Y.T.tolist(), strict=True)]


@pytest.fixture
def table(tmp_path):
    def read_rows(rows, separator=",", **options):
        text = "".join(separator.join(map(str, row)) + "\n" for row in rows)
        (tmp_path / "t.csv").write_text(text, encoding="utf-8")
        return read([tmp_path / "t.csv"], ReadOptions(**options))

    return read_rows


def headed(form):
    return [["id", "fat", *(form.format(x, i) for i, x in enumerate(X))], *([r[0], 3, *r[1:]] for r in ROWS)]


CLEAN = {
    "a year before the axis": [["id", 2019, *X], *([r[0], 7, *r[1:]] for r in ROWS)],
    "numbered columns after it": [["id", *X, 1, 2], *([*r, 7, 8] for r in ROWS)],
    "dummy columns": [["id", 0, 1, 2, *X], *([r[0], 1, 0, 0, *r[1:]] for r in ROWS)],
    "a digit in the prefix": headed("d1_{}"),
    "band numbers": headed("Band {1} ({0} nm)"),
    "exponents": headed("X{:.4e}"),
    "spaced thousands": [["id", *(f"{x:,}".replace(",", " ") for x in X)], *ROWS],
    "pixels above the axis": [["id", *range(60)], ["", *X], *ROWS],
    "numbered names below it": [["", *X], ["id", *(f"V{i + 1}" for i in range(60))], *ROWS],
    "the axis in a second unit": [["id", *X], ["", *(round(1e7 / x, 1) for x in X)], *ROWS],
    "files end to end": [["id", *X], *ROWS[:9], ["\ufeffID", *map(float, X)], *ROWS[9:]],
    "statistics below": [["id", *X], *ROWS, ["Mean:", *Y[0]], ["Std. Dev.", *Y[1]]],
    "quoted ids": [["id", *X], *([f'"{r[0]}"', *r[1:]] for r in ROWS)],
    "no name above the axis": [IDS, *COLUMNS],
    "the axis last": [[*IDS, "Wavelength"], *([*r[1:], r[0]] for r in COLUMNS)],
    "grouped axis": [["nm", *IDS], *([f'"{r[0]:,}"', *r[1:]] for r in COLUMNS)],
    "summary and remarks": [
        ["nm", *IDS, "Mean", "SD", "Remarks"],
        *([*r, r[1], r[2], "ok"] for r in COLUMNS),
    ],
    "a second axis": [["nm", *IDS, "Wavelength.1"], *([*r, r[0]] for r in COLUMNS)],
    "numbers at the foot": [["nm", *IDS], *COLUMNS, [32, *[4] * 30]],
}


@pytest.mark.parametrize("case", CLEAN)
def test_the_table_reads_as_the_clean_one(table, case):
    data = table(CLEAN[case])
    assert (list(data.axis.values), data.ids.tolist()) == (X, IDS)
    assert np.array_equal(data.spectra, Y)


REFUSED = {
    "another header": [["id", *X], *ROWS[:9], ["id", *(x + 1 for x in X)], *ROWS[9:]],
    "row 11 is another header": [X, *Y[:9], [x + 0.5 for x in X], *Y[9:]],
    "--orientation": [["Emission (nm)", *(f"{250 + 5 * i} nm" for i in range(30))], *COLUMNS],
    "row 62 holds only part": [["nm", "Abs"], *(r[:2] for r in COLUMNS), [10]],
    "turns back from 1008 to 950.1": [["id", *X[:30], *(f"{x}.1" for x in X[:30])], *ROWS],
    "headed '#DIV/0!'": [["id", "#DIV/0!", *X[1:]], *ROWS],
    "headed 'NaN'": [["", "NaN", *X[1:]], *([i, *r[1:]] for i, r in enumerate(ROWS))],
    "broken at row 2": [
        ["um", "a", "b"],
        ["about 0.9", 9, 8],
        *([x / 1000, *y] for x, *y in (c[:3] for c in COLUMNS[:6])),
    ],
    "headed '1030 cm-1'": [["id", *(f"{x} {'nm' if x < 1030 else 'cm-1'}" for x in X)], *ROWS],
    "looks like an axis": [["", *IDS], *([f"X{r[0]}", *r[1:]] for r in COLUMNS)],
    "row 7 has 30 cells": [["nm", *IDS], *COLUMNS[:5], COLUMNS[5][:-1], *COLUMNS[6:]],
    "broken at row 2, column 1": [["nm", *IDS], ["#DIV/0!", *COLUMNS[0][1:]], *COLUMNS[1:]],
    "broken at row 61, column 1": [["nm", *IDS], *COLUMNS[:-1], ["n/a", *COLUMNS[-1][1:]]],
    "another decimal mark": [
        ["", "wl", *range(101, 131)],
        *([i, f'"{r[0]},5"', *r[1:]] for i, r in enumerate(COLUMNS)),
    ],
    "any of TR1, TR2, CT1": [["nm", "TR1", "TR2", "CT1"], *(r[:4] for r in COLUMNS)],
}


@pytest.mark.parametrize("message", REFUSED)
def test_the_table_is_refused_with_the_cause(table, message):
    with pytest.raises(UserError, match=message):
        table(REFUSED[message])


@pytest.mark.parametrize(
    ("rows", "orientation"),
    [
        ([["Sample", *IDS], *([400 + i, *r[1:]] for i, r in enumerate(COLUMNS))], "columns"),
        ([["index", *IDS], *COLUMNS], "columns"),
    ],
)
def test_an_axis_under_a_name_for_ids_needs_the_orientation(table, rows, orientation):
    with pytest.raises(UserError, match="--orientation"):
        table(rows)
    data = table(rows, orientation=orientation)
    assert np.array_equal(data.spectra, Y)
    assert orientation == "rows" or data.ids.tolist() == IDS


@pytest.mark.parametrize("moved", [["s5,7", *Y[5], "", ""], ["s5", *Y[5][1:], 3, "ok"]])
def test_a_moved_row_is_bad_even_where_metadata_hides_the_gap(table, moved):
    rows = [[*row, 3, ""] for row in ROWS]
    assert list(table([["id", *X, "fat", "note"], *rows[:5], moved, *rows[6:]]).faults) == [5]


@pytest.mark.parametrize(("separator", "mark", "decimal"), [("\t", ",", "."), (";", ".", ",")])
def test_counts_in_thousands_are_not_taken_for_fractions(table, separator, mark, decimal):
    counts = (20_000 * Y + 5000).round()
    rows = [["id", *X], *(["s", *(f"{c:,.0f}".replace(",", mark) for c in row)] for row in counts)]
    with pytest.raises(UserError, match="--decimal"):
        table(rows, separator)
    assert np.array_equal(table(rows, separator, decimal=decimal).spectra, counts)


def test_clocks_and_counters_are_no_process_variables_but_tags_are(table):
    tags = [f"TI{100 + 10 * i}" for i in range(25)] + ["FI100"]
    rows = ([r[0], 5 * i, i + 1, *r[1:27]] for i, r in enumerate(ROWS))
    assert list(table([["id", "Time (min)", "Run", *tags], *rows]).axis.names) == tags


def test_whole_numbers_under_an_unusual_name_are_the_ids(table):
    data = table([["Probe", *X], *([1000 + i, *r[1:]] for i, r in enumerate(ROWS))])
    assert data.ids[:2].tolist() == ["1000", "1001"]


def test_a_header_that_numpy_wrote_is_the_axis(tmp_path):
    np.savetxt(tmp_path / "t.txt", Y, header=" ".join(map(str, X)))
    data = read([tmp_path / "t.txt"])
    assert list(data.axis.values) == X
    assert np.array_equal(data.spectra, Y)
