import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.interpolate import CubicSpline

from spectrawatch.axis import Axis, AxisMismatchError, align
from spectrawatch.errors import UserError

TARGET = Axis(tuple(np.linspace(1000, 2000, 51)), unit="nm")


@given(st.floats(900, 1000), st.floats(2000, 2100), st.integers(30, 300), st.booleans())
def test_a_covering_grid_in_either_direction_gives_the_curve(start, end, points, falling):
    grid = np.linspace(start, end, points)
    values, step = np.sin(grid / 300), -1 if falling else 1
    (result,) = align(values[None, ::step], Axis(tuple(grid[::step])), TARGET)
    # A point within a twentieth of a step may be taken as it is, which moves this curve by at most 1/300.
    assert result == pytest.approx(np.sin(np.array(TARGET.values) / 300), abs=1 / 300)


def band(x):
    return np.exp(-0.5 * ((np.asarray(x) - 1500) / 70) ** 2)


@pytest.mark.parametrize("offset", [10, 3, 0.6])
def test_a_recalibrated_grid_is_interpolated_as_scipy_s_cubic_spline_does(offset):
    grid = np.arange(980, 2030, 20) + offset
    (result,) = align(band(grid)[None], Axis(grid), TARGET)
    assert result == pytest.approx(CubicSpline(grid, band(grid))(TARGET.values), abs=1e-5)


def test_a_step_where_two_detectors_join_does_not_overshoot():
    grid = np.r_[np.arange(995, 1500, 20), np.arange(1495.1, 2020, 20)]
    (result,) = align((grid > 1495.05)[None], Axis(grid), TARGET)
    assert -0.3 < result.min() < result.max() < 1.3


def test_values_beyond_the_target_s_range_do_not_matter():
    grid = np.arange(910.0, 2100, 20)
    assert np.isfinite(align(np.where(abs(grid - 1500) > 510, np.nan, 1)[None], Axis(grid), TARGET)).all()


@pytest.mark.parametrize("spectra", [np.ones((2, 50)), np.ones((2, 52)), np.ones(51), [["a"] * 51]])
@pytest.mark.parametrize("source", [TARGET, Axis(TARGET.values[::-1])])
def test_spectra_that_do_not_fit_the_source_are_refused(spectra, source):
    with pytest.raises(UserError, match="must be a table"):
        align(spectra, source, TARGET)


@pytest.mark.parametrize("given", [{"names": "abc"}, {"values": ["a"]}, {"values": [1], "names": ["a"]}])
def test_an_axis_that_would_be_misread_is_refused(given):
    with pytest.raises(UserError, match="an axis"):
        Axis(**given)


def test_variables_that_differ_in_case_alone_are_not_mixed_up():
    row, target = np.array([[1.0, 2.0]]), Axis(names=("T", "t"))
    assert align(row, Axis(names=("t", "T")), target).tolist() == [[2, 1]]
    with pytest.raises(AxisMismatchError, match="missing: t"):
        align(row, Axis(names=("T", "flow")), target)
    with pytest.raises(AxisMismatchError, match="twice: T"):
        align(row, Axis(names=("T", "T")), Axis(names=("T",)))


def test_an_axis_rounded_by_an_export_changes_no_value():
    exact, spectra = np.linspace(400, 1800, 777), np.random.default_rng(0).normal(size=(2, 777))
    assert (align(spectra, Axis(exact.round(1)), Axis(exact)) == spectra).all()


def test_a_reversed_or_rounded_axis_changes_no_value():
    spectra = np.random.default_rng(0).normal(size=(2, 51))
    rounded = Axis(tuple(np.array(TARGET.values)[::-1] + 0.01))
    assert (align(spectra[:, ::-1], rounded, TARGET) == spectra).all()


def test_variables_are_matched_by_name_in_any_order_and_case():
    source, target = Axis(names=("Flow", "spare", "TEMP")), Axis(names=("temp", "flow"))
    assert align(np.array([[1.0, 2.0, 3.0]]), source, target).tolist() == [[3, 1]]
    with pytest.raises(AxisMismatchError, match="missing: level"):
        align(np.ones((1, 3)), source, Axis(names=("temp", "level")))


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (Axis(tuple(np.linspace(1010, 2000, 51))), "covers 1010 to 2000"),
        (Axis(TARGET.values, unit="cm-1"), "in cm-1, but nm"),
        (Axis((1000.0, 1500.0, 1400.0, 2000.0)), "only rise or only fall"),
        (Axis((1000.0, 1020.0, 1980.0, 2000.0)), "no points between 1020 and 1980"),
        (Axis(names=("a", "b")), "columns have names"),
    ],
)
def test_any_other_axis_is_refused_with_the_cause(source, message):
    with pytest.raises(AxisMismatchError, match=message):
        align(np.ones((1, len(source))), source, TARGET)
