"""Layouts that instruments and programs save: each reads right or is refused, and none is misread."""

import csv
import gzip
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spectrawatch.errors import UserError
from spectrawatch_trainer.readers import ReadOptions, read, read_chunks

FOLDER = Path(__file__).with_name("layouts")
EXPECTED = list(csv.DictReader((FOLDER / "expected.csv").read_text().splitlines()))
AXES = {
    "nm": lambda p: 900 + 2.0 * np.arange(p),
    "whole nm": lambda p: 350.0 + np.arange(p),
    "falling": lambda p: (4000 - 3.857 * np.arange(p)).round(3),
    "raman": lambda p: (1e7 / 785 - 1e7 / (800 + 0.21 * np.arange(p))).round(2),
}


def spectra(n, p, seed, drifting=False):
    rng, t = np.random.default_rng(seed), np.linspace(0, 1, p)
    shape = 0.2 + np.exp(-(((t - 0.3) / 0.1) ** 2)) + 0.5 * np.exp(-(((t - 0.7) / 0.06) ** 2))
    sizes = np.linspace(1, 2, n) if drifting else rng.normal(1, 0.1, n)
    return (np.outer(sizes, shape) + rng.normal(0, 0.002, (n, p))).round(5)


def names(y):
    return [f"s{i}x" for i in range(len(y))]


def side(x, y, *before):
    return [[*(b[i] for b in before), x[i], *y[:, i]] for i in range(len(x))]


def top(y, *before):
    return [[*(b[i] for b in before), *y[i]] for i in range(len(y))]


def times(y):
    return (2.5 * np.arange(len(y))).tolist()


def long(x, y, keys):
    return [[*keys(i), a, b] for i in range(len(y)) for a, b in zip(x, y[i], strict=True)]


LAYOUTS = {
    "pandas columns": lambda x, y: [["", "wl", *range(len(y))], *side(x, y, range(len(x)))],
    "pandas unnamed": lambda x, y: [["", *range(len(y) + 1)], *side(x, y, range(len(x)))],
    "pandas index twice": lambda x, y: [
        ["", "Unnamed: 0", "nm", *names(y)],
        *side(x, y, *[range(len(x))] * 2),
    ],
    "pandas rows": lambda x, y: [["", *x], *top(y, range(len(y)))],
    "pandas transposed": lambda x, y: [["", *range(len(y))], *side(x, y)],
    "sample numbers": lambda x, y: [
        ["", "wl", *range(1001, 1001 + len(y))],
        *side(x, y, range(1, len(x) + 1)),
    ],
    "R columns": lambda x, y: [["wavelength", *names(y)], *side(x, y, range(1, len(x) + 1))],
    "R axis as row names": lambda x, y: [names(y), *side(x, y)],
    "R rows": lambda x, y: [x, *top(y, [i * i % 3 + 3 * i + 2 for i in range(len(y))])],
    "series in rows": lambda x, y: [["", *x], *top(y, times(y))],
    "series in rows, 0": lambda x, y: [[0, *x], *top(y, times(y))],
    "series in columns": lambda x, y: [["NaN", *times(y)], *side(x, y)],
    "series in columns, 0": lambda x, y: [[0, *(t + 5 for t in times(y))], *side(x, y)],
    "series with names": lambda x, y: [["Time (s)", *x], *top(y, times(y))],
    "map": lambda x, y: [["", "", *x], *top(y, times(y), [i % 3 for i in range(len(y))])],
    "named map": lambda x, y: [["x", "y", *x], *top(y, times(y), [7] * len(y))],
    "pixel row below": lambda x, y: [["id", *x], ["Pixel index", *range(len(x))], *top(y, names(y))],
    "pixel row above": lambda x, y: [["Pixel", *range(len(x))], ["Axis", *x], *top(y, names(y))],
    "two units": lambda x, y: [["A/nm", *x], ["B/eV", *(round(1e6 / v, 3) for v in x)], *top(y, names(y))],
    "orange": lambda x, y: [["kind", *x], ["a b", *"c" * len(x)], ["class"], *top(y, "ab" * len(y))],
    "orange, no flags": lambda x, y: [x, ["continuous"] * len(x), [""] * len(x), *top(y)],
    "support first": lambda x, y: [
        ["nm", "Dark", "Lamp", *names(y)],
        *side(x, np.r_[y[:1] / 9, 4 * y[:1], y]),
    ],
    "reference last": lambda x, y: [["nm", *names(y), "Reference"], *side(x, np.r_[y, 4 * y[:1]])],
    "long": lambda x, y: [["#X", "#Y", "#Wave", "#Intensity"], *long(x, y, lambda i: (i % 4, i // 4))],
    "long, bare": lambda x, y: long(x, y, lambda i: (1.5 * i,)),
    "long, tidy": lambda x, y: [["sample", "wavelength", "absorbance"], *long(x, y, lambda i: (f"s{i}",))],
    "long, by wavelength": lambda x, y: [
        ["sample", "wavelength", "absorbance"],
        *sorted(long(x, y, lambda i: (f"s{i}",)), key=lambda row: x.index(row[1])),
    ],
    "long, by wavelength, numbered": lambda x, y: [
        ["wavelength", "scan", "value"],
        *([a, i + 1, y[i, j]] for j, a in enumerate(x) for i in np.roll(range(len(y)), j)),
    ],
    "calibration rows": lambda x, y: [
        ["id", *x],
        *top(np.r_[y[:1] / 9, y[:1], 4 * y[:1], y[1:]], ["Dark", "s", "White reference", *names(y)]),
    ],
    "index of a slice": lambda x, y: [["", "nm", *names(y)], *side(x, y, range(250, 250 + len(x)))],
    "blocks": lambda x, y: [r for s in y for r in (["Title = a"], ["[Data]"], *zip(x, s, strict=True))],
}


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("layouts") / "table.csv"


def written(path, rows):
    path.write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
    return path


@pytest.mark.parametrize("row", EXPECTED, ids=lambda row: row["file"])
def test_a_saved_layout_reads_as_it_was_written(row):
    if row["may_refuse"] == "yes":
        with pytest.raises(UserError, match=r"is (absorbance|reflectance|transmittance).*export all as"):
            list(read_chunks(FOLDER / row["file"]))
        return
    data = read(FOLDER / row["file"])
    assert data.spectra.shape == (int(row["spectra"]), int(row["points"]))
    points = dict(zip(data.axis.values, data.spectra[0], strict=True))
    assert sorted(points)[:: len(points) - 1] == pytest.approx(
        sorted(float(row[k]) for k in ("first_x", "last_x"))
    )
    assert points[float(row["first_x"])] == pytest.approx(float(row["first_y"]), rel=1e-4)


@pytest.mark.parametrize("layout", LAYOUTS)
@settings(max_examples=12)
@given(
    st.sampled_from(list(AXES)),
    st.sampled_from([2, 3, 6, 25, 120]),
    st.sampled_from([30, 101, 650]),
    st.booleans(),
)
def test_a_layout_reads_back_at_any_size(path, layout, axis, n, p, drifting):
    x, y = AXES[axis](p).tolist(), spectra(min(n, 20_000 // p), p, n, drifting)
    data = read(written(path, LAYOUTS[layout](x, y)))
    assert list(data.axis.values) == x
    assert np.array_equal(data.spectra, y)


SMALL_AXES = {
    "nm": AXES["nm"],
    "um": lambda p: (0.9 + 0.05 * np.arange(p)).round(4),
    "eV": lambda p: (1239.84 / (400 + 10.0 * np.arange(p))).round(4),
}
DOUBTFUL = {
    "numbered rows": lambda x, y: [["", *x], *top(y, range(200, 200 + 5 * len(y), 5))],
    "numbered columns": lambda x, y: [["", *range(1001, 1001 + len(y))], *side(x, y)],
    "named columns": lambda x, y: [["um", *names(y)], *side(x, y)],
    "by axis, key first": lambda x, y: [[101 + i, x[j], y[i, j]] for j, i in np.ndindex(y.T.shape)],
    "by axis, key second": lambda x, y: [[x[j], i + 1, y[i, j]] for j, i in np.ndindex(y.T.shape)],
    "by axis, no key": lambda x, y: [[x[j], y[i, j]] for j, i in np.ndindex(y.T.shape)],
}
for name in ("pandas unnamed", "R rows", "series in rows, 0", "series in columns, 0", "pixel row above"):
    DOUBTFUL[name] = LAYOUTS[name]
DOUBTFUL |= {name: LAYOUTS[name] for name in ("pixel row below", "blocks")}


@pytest.mark.parametrize("layout", DOUBTFUL)
def test_a_small_or_bare_table_reads_right_or_asks_for_an_option(path, layout):
    for axis, (n, p) in product(SMALL_AXES, [(2, 3), (2, 5), (3, 40), (14, 8), (30, 3), (30, 14)]):
        x, y = SMALL_AXES[axis](p).tolist(), spectra(n, p, n, drifting=p % 2)
        try:
            data = read(written(path, DOUBTFUL[layout](x, y)))
        except UserError as error:
            assert " --" in str(error)  # noqa: PT017
        else:
            assert (list(data.axis.values), data.spectra.tolist()) == (x, y.tolist())


@pytest.mark.parametrize(("layout", "column"), [("by axis, key first", "2"), ("by axis, key second", "1")])
def test_a_bare_long_table_sorted_by_its_axis_reads_once_that_is_named(path, layout, column):
    x, y = AXES["nm"](30).tolist(), spectra(14, 30, 0)
    with pytest.raises(UserError, match="--x-column"):
        read(written(path, DOUBTFUL[layout](x, y)))
    assert read(path, ReadOptions(x_column=column)).spectra.tolist() == y.tolist()


def test_calibration_scans_are_named_and_numbered_references_stay(path):
    x, y = AXES["nm"](20), spectra(4, 20, 0)
    ids = ["Std", "DARK", "ref 1", "Reference"]
    data = read(written(path, [["id", *x], *top(y, ids)]))
    assert data.ids.tolist() == ["Std", "ref 1"]
    assert [note.split("'")[1] for note in data.notes] == ["DARK", "Reference"]
    with pytest.raises(UserError, match="no spectra but calibration scans"):
        read(written(path, [["id", *x], *top(y[:1], ["Dark"])]))
    with pytest.raises(UserError, match="'DARK' seem a calibration scan"):
        read(written(path, [["id", "nm", "value"], *long(x, y, lambda i: (ids[i],))]))


def test_many_samples_with_a_name_such_as_white_are_never_left_out(path):
    x, y = AXES["nm"](20), spectra(20, 20, 0)
    assert len(read(written(path, [["class", *x], *top(y, ["white", "red"] * 10)]))) == 20
    with pytest.raises(UserError, match="--id-column none"):
        read(written(path, [["sample", *x], *top(y, ["white", "red"] * 10)]))
    assert len(read(path, ReadOptions(id_column="none"))) == 20


def test_a_long_table_gives_its_labels_and_is_refused_if_cut_short(path):
    x, y = AXES["nm"](20), spectra(3, 20, 0)
    rows = [["id", "class", "nm", "value"], *long(x, y, lambda i: (f"s{i}", "ab"[i > 0]))]
    data = read(written(path, rows))
    assert (data.ids.tolist(), data.classes.tolist()) == (["s0", "s1", "s2"], ["a", "b", "b"])
    with pytest.raises(UserError, match=r"from row 42 .* cut short"):
        read(written(path, rows[:-3]))


def test_blocks_that_may_be_dark_and_reference_are_not_taken_for_samples(path):
    x, y = AXES["nm"](20), spectra(2, 20, 0)
    blocks = [[[f"Title = {name}"], ["[Data]"], *side(x, y[[i]])] for i, name in enumerate(["dark", "leaf"])]
    with pytest.raises(UserError, match="a file of its own"):
        read(written(path, blocks[0] + blocks[1]))


def test_two_plausible_axes_need_the_orientation(path):
    excitation, y = (250.0 + 5 * np.arange(30)).tolist(), spectra(1, 30, 0).T * spectra(1, 40, 1)
    with pytest.raises(UserError, match="--orientation"):
        read(written(path, [["", *excitation], *side(AXES["nm"](40), y)]))


@pytest.mark.parametrize("first", ["temperature", "Thickness (nm)", "Time", "id", "Run"])
@pytest.mark.parametrize("trend", [0, 5])
def test_a_rising_process_variable_is_never_taken_for_an_axis(path, first, trend):
    values = np.random.default_rng(0).normal(trend, size=(50, 4)).cumsum(axis=0).round(3)
    written(path, [[first, "flow", "level", "pH", "speed"], *top(values, range(200, 450, 5))])
    try:
        assert read(path).axis.names[-4:] == ("flow", "level", "pH", "speed")
    except UserError as error:
        assert "--orientation" in str(error)  # noqa: PT017


@pytest.mark.parametrize("x", [2.5 + 0.0125 * np.arange(60), 2.0 * np.arange(60), -50 + 2.0 * np.arange(60)])
@pytest.mark.parametrize(("title", "first"), [("x", 0), ("band", 0), ("V1", 1), ("band", 250)])
def test_an_unusual_axis_behind_an_index_is_found_or_asked_for(path, x, title, first):
    x, y = x.round(4).tolist(), spectra(5, 60, 0)
    written(path, [["", title, *names(y)], *side(x, y, range(first, first + 60))])
    try:
        data = read(path)
    except UserError as error:
        assert "--orientation" in str(error)  # noqa: PT017
        data = read(path, ReadOptions(orientation="columns"))
    assert (list(data.axis.values), data.spectra.tolist()) == (x, y.tolist())


@pytest.mark.parametrize("first", ["lot", "sequence", "No", ""])
def test_numbers_that_look_like_wavelengths_do_not_make_variables_into_spectra(path, first):
    values = np.random.default_rng(0).normal([5, 70, 300, 7], size=(40, 4)).round(3)
    written(path, [[first, "flow", "level", "speed", "pH"], *top(values, range(200, 400, 5))])
    if not first:
        with pytest.raises(UserError, match="--orientation"):
            read(path)
    assert read(path, ReadOptions(orientation=None if first else "rows")).spectra.tolist() == values.tolist()


def test_a_row_of_pixel_numbers_is_no_spectrum_among_values_of_its_own_size(path):
    x, y = AXES["nm"](50), 40 * spectra(3, 50, 0)
    assert read(written(path, LAYOUTS["pixel row below"](x, y))).spectra.tolist() == y.tolist()


def test_the_number_of_a_lone_scan_is_no_spectrum(path):
    x, y = AXES["nm"](20), spectra(1, 20, 0)
    assert read(written(path, LAYOUTS["long, by wavelength, numbered"](x, y))).spectra.tolist() == y.tolist()


def test_a_named_axis_that_is_empty_or_last_in_a_long_table_is_never_passed_over(path):
    x, y = AXES["nm"](20), spectra(4, 20, 0)
    with pytest.raises(UserError, match="column 2 is empty"):
        read(written(path, [["", "wl", 101, 102, 103, 104], *side([""] * 20, y, range(1, 21))]))
    written(path, [["id", "value", "nm"], *([f"s{i}", y[i, j], x[j]] for j, i in np.ndindex(20, 4))])
    with pytest.raises(UserError, match="--x-column 'nm'"):
        read(path)
    assert read(path, ReadOptions(x_column="nm")).spectra.tolist() == y.tolist()


def test_a_melted_table_is_not_taken_for_two_variables(path):
    x, y = AXES["nm"](20), spectra(3, 20, 0)
    written(path, [["id", "variable", "value"], *([f"s{i}", x[j], y[i, j]] for j, i in np.ndindex(20, 3))])
    with pytest.raises(UserError, match="--x-column 'variable'"):
        read(path)
    data = read(path, ReadOptions(x_column="variable"))
    assert (data.ids.tolist(), data.spectra.tolist()) == (["s0", "s1", "s2"], y.tolist())


@pytest.mark.parametrize("other", [lambda y: 60 * y, lambda y: 10**-y, lambda y: 100 * 10**-y])
@pytest.mark.parametrize("odd", ["a.csv", "z.csv"])
def test_a_mix_in_files_that_name_no_quantity_is_refused(tmp_path, other, odd):
    x, y = AXES["nm"](50), spectra(3, 50, 0)
    written(tmp_path / "m.csv", side(x, y[:1])), written(tmp_path / "n.csv", side(x, y[1:2]))
    written(tmp_path / "foreign.csv", side(x, 3 - y[:1] - 0.5))
    assert len(read(tmp_path)) == 3
    (tmp_path / "foreign.csv").unlink()
    written(tmp_path / odd, side(x, other(y[2:])))
    with pytest.raises(UserError, match=f"{odd} .*seem to mix"):
        read(tmp_path)


def test_a_compressed_table_that_is_cut_short_is_refused(tmp_path):
    packed = gzip.compress((FOLDER / "matlab_nan_corner.csv").read_bytes())
    (tmp_path / "t.csv.gz").write_bytes(packed[:-200])
    with pytest.raises(UserError, match="cut short"):
        read(tmp_path / "t.csv.gz")
