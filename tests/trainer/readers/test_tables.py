"""Tables that the tests write in many ways must read back to the values that went in."""

import csv
import io
import math

import numpy as np
import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spectrawatch.errors import UserError
from spectrawatch_trainer.readers import ReadOptions, read, read_chunks

PREAMBLES = [
    [],
    [["Tablets, line 3"], []],
    [["Exported", "2026-01-02"], ["Scans", 32], ["Integration time (ms)", 12.5], []],
    [["Coefficients", 1.5, 0.25, 0.125], ["***Data***"]],
]
AXES = {
    "counted": lambda p: np.arange(1.0, p + 1),
    "rising": lambda p: 1100 + 2.0 * np.arange(p),
    "falling": lambda p: (4000 - 1.92875 * np.arange(p)).round(3),
    "uneven": lambda p: (1e7 / (900 + 1.5 * np.arange(p))).round(2),
}
styles = st.fixed_dictionaries(
    {
        "marks": st.sampled_from([",.", ";.", ";,", "\t.", "\t,", "|."]),
        "ending": st.sampled_from(["\n", "\r\n", "\r"]),
        "encoding": st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
        "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        "preamble": st.sampled_from(PREAMBLES),
        "padded": st.booleans(),
    }
)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("tables") / "table.csv"


def write(path, rows, marks=",.", ending="\n", encoding="utf-8", quoting=0, preamble=(), padded=False):
    rows = [*preamble, *rows]
    width = max(map(len, rows)) + 1 if padded else 0
    out = io.StringIO()
    writer = csv.writer(out, delimiter=marks[0], lineterminator=ending, quoting=quoting)
    for row in rows:
        cells = [c if isinstance(c, str) else str(c).replace(".", marks[1]) for c in row]
        writer.writerow(cells + [""] * (width - len(cells)))
    path.write_bytes(out.getvalue().encode(encoding))
    return path


def values(seed, n, p):
    rng = np.random.default_rng(seed)
    return rng.normal(1, 0.3, (n, p)) * 10.0 ** rng.integers(-3, 5)


def of(path, text, **options):
    path.write_text(text, encoding="utf-8")
    return read([path], ReadOptions(**options))


@settings(max_examples=300)
@given(
    styles,
    st.sampled_from(list(AXES)),
    st.sampled_from([1, 2, 3, 7, 30]),
    st.sampled_from([2, 3, 9, 52]),
    st.sampled_from(["none", "text", "serial", "all"]),
    st.integers(0, 1000),
)
def test_spectra_in_rows_read_back_exactly(path, style, axis, n, p, labels, seed):
    x, y = AXES[axis](p), values(seed, n, p)
    ids = [str(i + 1) if labels == "serial" else f"Probe {i} ü" for i in range(n)]
    before = {"none": [], "all": ["ID", "Class", "Batch", "Moisture"]}.get(labels, ["id"])
    after = ["Protein", "Note"] if labels == "all" else []
    rows = [
        [*[ids[i], "good", "b1", 10.5][: len(before)], *y[i].tolist(), *[3.25, "ok"][: len(after)]]
        for i in range(n)
    ]
    try:
        data = read([write(path, [[*before, *x.tolist(), *after], *rows], **style)])
    except UserError as error:
        # With no labels, two or three points may be as good a row of values as a header.
        if labels == "none" and p <= 3 and "--" in str(error):
            return
        raise
    assert data.axis.values == tuple(x)
    assert np.array_equal(data.spectra, y)
    if before:
        assert data.ids.tolist() == ids
    assert set(data.classes) == {"good" if labels == "all" else ""}


@settings(max_examples=300)
@given(
    styles,
    st.sampled_from(["rising", "falling", "uneven"]),
    st.sampled_from([1, 2, 5, 30]),
    st.sampled_from([12, 52, 700]),
    st.sampled_from(["Wavelength (nm)", "cm-1", "x", ""]),
    st.sampled_from(["S{}", "Sample {}", "oil {} a", "{}"]),
    st.integers(0, 1000),
)
def test_spectra_in_columns_read_back_exactly(path, style, axis, n, p, corner, name, seed):
    x, y = AXES[axis](p), values(seed, n, p)
    ids = [name.format(i + 1) for i in range(n)]
    data = read([write(path, [[corner, *ids], *np.c_[x, y.T].tolist()], **style)])
    assert data.axis.values == tuple(x)
    assert np.array_equal(data.spectra, y)
    assert data.ids.tolist() == (ids if n > 1 else ["table"])


@settings(max_examples=150)
@given(styles, st.sampled_from(list(AXES)), st.sampled_from([5, 40, 900]), st.booleans(), st.integers(0, 999))
def test_a_bare_pair_of_columns_is_one_spectrum(path, style, axis, p, spaces, seed):
    x, y = AXES[axis](p), values(seed, 1, p)
    if spaces:
        style = style | {"marks": " " + style["marks"][1], "quoting": 0, "padded": False}
    data = read([write(path, [*np.c_[x, y.T].tolist(), [], ["End of data"]], **style)])
    assert data.axis.values == tuple(x)
    assert np.array_equal(data.spectra, y)


@settings(max_examples=150)
@given(
    styles,
    st.sampled_from([1, 3, 40]),
    st.integers(2, 5),
    st.sampled_from(["", "id", "Time"]),
    st.integers(0, 999),
)
def test_named_variables_read_back_exactly(path, style, n, p, first, seed):
    names, y = ["TI101", "TI102", "flow (m3/h)", "pH", "ratio"][:p], values(seed, n, p)
    rows = [[first, *names], *([60 * i, *row] for i, row in enumerate(y.tolist()))]
    data = read([write(path, [row[not first :] for row in rows], **style)])
    assert data.axis.names == tuple(names)
    assert np.array_equal(data.spectra, y)


@given(
    st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=2, max_size=30),
    st.sampled_from(["{!r}", "{:.17e}", "{:+.25G}", "{:.7g}"]),
)
def test_every_value_is_the_nearest_float64(path, numbers, form):
    cells = [form.format(number) for number in numbers]
    data = read([write(path, [["id", *range(1, len(cells) + 1)], ["a", *cells]])])
    assert data.spectra[0].tolist() == [float(cell) for cell in cells]


@given(
    styles,
    st.integers(0, 5),
    st.integers(0, 9),
    st.sampled_from(["", "n/a", "NaN", "inf", "#DIV/0!", "1e999", "true", "1_0", "[1]"]),
)
def test_a_bad_cell_spoils_only_its_row_and_is_named(path, style, row, column, cell):
    y = values(0, 6, 10)
    rows = [[f"s{i}", *spectrum] for i, spectrum in enumerate(y.tolist())]
    rows[row][column + 1], y[row, column] = cell, math.nan
    data = read([write(path, [["id", *range(1100, 1120, 2)], *rows], **style)])
    assert np.array_equal(data.spectra, y, equal_nan=True)
    assert list(data.faults) == [row]
    place = f"row {len(style['preamble']) + row + 2}, column {column + 2} ({1100 + 2 * column})"
    assert data.faults[row].startswith(f"{path}: {place}")


@settings(max_examples=500)
@given(
    st.lists(
        st.lists(
            st.sampled_from(
                ["", "1", "2", "3", "4.5", "1,5", "id", "nm", "x", '"', "class", "X1", "-", "1e999", "\0"]
            ),
            max_size=5,
        ),
        max_size=8,
    ),
    st.sampled_from(",; \t"),
    st.sampled_from([None, "rows", "columns"]),
    st.sampled_from([None, 0, 1]),
)
def test_any_text_is_read_or_refused_by_name(path, rows, separator, orientation, header_row):
    try:
        data = of(path, "\n".join(map(separator.join, rows)), orientation=orientation, header_row=header_row)
    except UserError as error:
        message = str(error)
    else:
        assert set(np.flatnonzero(np.isnan(data.spectra).any(axis=1))) == set(data.faults)
        return
    assert message.startswith(str(path))


@pytest.mark.parametrize(
    ("form", "unit"),
    [
        ("{} nm", "nm"),
        ("X{}", ""),
        ("nm_{}", "nm"),
        ("{}nm", "nm"),
        ("{} cm-1", "cm-1"),
        ("wl{}", ""),
        ("{} (cm^-1)", "cm-1"),
    ],
)
def test_an_axis_may_carry_a_prefix_or_a_unit(path, form, unit):
    data = of(path, f"id,fat,{form.format(1100)},{form.format(1102.5)},{form.format(1105)}\na,9,3,1,2\n")
    assert (data.axis.values, data.axis.unit) == ((1100, 1102.5, 1105), unit)
    assert data.spectra.tolist() == [[3, 1, 2]]
    assert data.notes == ("Ignored columns: fat.",)


@pytest.mark.parametrize(
    "text",
    [
        "id,10,20,30\na,5,1,2\n\n,,,\nb,7,3,4\n",
        "id,10,20,30\na,5,1,2\nid,10,20,30\nb,7,3,4\n",
        "id,10,20,30\na,5,1,2\nb,7,3,4\nTotal,12,4,6\n",
        "id,10,20,30\n,AU,AU,AU\na,5,1,2\nb,7,3,4\n",
        "id,20,30,10\na,1,2,5\nb,3,4,7\n",
        "10,20,30,name\n5,1,2,a\n7,3,4,b\n",
        ",10,20,30\na,5,1,2\nb,7,3,4\n",
        '"10" "20" "30"\n"a" 5 1 2\n"b" 7 3 4\n',
        "pixel,1,2,3\nwavelength,10,20,30\na,5,1,2\nb,7,3,4\n",
        "id,2019,site,10,20,30\na,8,x,5,1,2\nb,8,y,7,3,4\n",
        "id,timestamp,lot,ratio,10,20,30\na,2027-01-02T10:00:00Z,7,0.5,5,1,2\nb,,,,7,3,4\n",
        "id,a,b\nclass,,\n10,5,7\n20,1,3\n30,2,4\n",
        "a,,b,\nWavelength (nm),Abs,Wavelength (nm),Abs\n10,5,10,7\n20,1,20,3\n30,2,30,4\n",
    ],
)
def test_untidy_tables_read_as_the_clean_one(path, text):
    data = of(path, text)
    assert (data.axis.values, data.ids.tolist()) == ((10, 20, 30), ["a", "b"])
    assert data.spectra.tolist() == [[5, 1, 2], [7, 3, 4]]


@pytest.mark.parametrize("row", ["b,7,3,4,5,9", "b,7,4,9", "b"])
def test_a_row_whose_cells_have_moved_is_bad(path, row):
    data = of(path, f"id,10,20,30,fat\na,5,1,2,9\n{row}\nc,5,1,2,\n")
    assert list(data.faults) == [1]
    assert "row 3 has" in data.faults[1]


@pytest.mark.parametrize(
    ("text", "message", "options", "first"),
    [
        ('id,1,2\na,"1,234",567\n', "--decimal", {"decimal": "."}, [1234, 567]),
        ("id;1;2\na;1.234;567\n", "--decimal", {"decimal": ","}, [1234, 567]),
        ("5,1,3\n2,8,4\n", "--header-row", {"header_row": 0}, [5, 1, 3]),
        (
            ",10,20,30\n400,5,1,2\n402,7,3,4\n404,6,2,9\n",
            "--orientation",
            {"orientation": "columns"},
            [5, 7, 6],
        ),
        (",10,20,30\n400,5,1,2\n402,7,3,4\n404,6,2,9\n", "--orientation", {"orientation": "rows"}, [5, 1, 2]),
        ("400,5,1\n402,7,3\n404,6,2\n", "--y-column", {"y_column": "3"}, [1, 3, 2]),
        ("id,10,2O,30,40\na,5,1,2,3\n", "column 3 is headed '2O'", {"ignore_columns": ("2O",)}, [5, 2, 3]),
        ("id,ID,10,20\na,b,5,1\n", "--id-column", {"id_column": "2"}, [5, 1]),
    ],
)
def test_a_doubt_is_refused_with_the_option_that_settles_it(path, text, message, options, first):
    with pytest.raises(UserError, match=message):
        of(path, text)
    assert of(path, text, **options).spectra[0].tolist() == first


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("id,10,20\n", "no spectra"),
        ("id,10,20,20\na,1,2,3\n", "two columns are headed 20"),
        ("id,class,,20,30\na,b,1,2,3\n", "column 3 is headed ''"),
        ('id,10,20\n"a,1,2\nb,3,4\n', "row 2 opens a quote"),
        ("id,wavelength,value\na,10,1\nb,10,3\na,20,2\na,20,4\n", "axis holds 10 2 times"),
        ("nm,a\n1,5\n2,6\n3,5\noops,2\n5,1\n6,1\n", "row 5"),
    ],
)
def test_a_broken_table_is_refused_with_the_cause(path, text, message):
    with pytest.raises(UserError, match=message):
        of(path, text)


def test_a_label_in_another_encoding_is_never_garbled(path):
    write(path, [["id", 1, 2], ["Müller", 0.5, 0.25]], encoding="cp1252")
    with pytest.raises(UserError, match="--encoding"):
        read([path])
    assert read([path], ReadOptions(encoding="cp1252")).ids[0] == "Müller"


def test_a_long_table_comes_in_bounded_chunks_with_running_ids(path):
    y = values(0, 400, 6000).round(2)
    chunks = list(read_chunks([write(path, [range(1, 6001), *y.tolist()])]))
    assert max(chunk.spectra.nbytes for chunk in chunks) <= 2**23 < y.nbytes
    assert np.array_equal(np.concatenate([chunk.spectra for chunk in chunks]), y)
    assert chunks[-1].ids[-1] == "table:400"


def test_a_workbook_is_read_from_the_sheet_that_holds_spectra(tmp_path):
    book, y = openpyxl.Workbook(), values(0, 3, 8).round(6)
    book.active.append(["Measured in week", 12])
    sheet = book.create_sheet("NIR")
    for row in [[], [None, "id", *range(10, 18)], *([None, 100 + i, *y[i]] for i in range(3))]:
        sheet.append(row)
    sheet["D4"], y[1, 1] = "#N/A", math.nan
    book.save(file := tmp_path / "book.xlsx")
    data = read([file])
    assert np.array_equal(data.spectra, y, equal_nan=True)
    assert data.ids.tolist() == ["100", "101", "102"]
    assert "row 4, column 4 (11): '#N/A'" in data.faults[1]

    book.copy_worksheet(sheet).title = "Again"
    book.save(file)
    with pytest.raises(UserError, match=r"NIR, Again.*--sheet"):
        read([file])
    assert len(read([file], ReadOptions(sheet="again"))) == 3

    sheet["XFD1000000"] = 1
    book.save(file)
    with pytest.raises(UserError, match="cells in a sheet"):
        read([file])
