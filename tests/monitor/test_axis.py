import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spectrawatch.axis import Axis, AxisMismatchError, align

TARGET = Axis(tuple(np.linspace(1000, 2000, 51)), unit="nm")


@given(st.floats(900, 1000), st.floats(2000, 2100), st.integers(30, 300), st.booleans())
def test_a_covering_grid_in_either_direction_is_interpolated_as_numpy_does(start, end, points, falling):
    grid = np.linspace(start, end, points)
    values, step = np.sin(grid / 300), -1 if falling else 1
    (result,) = align(values[None, ::step], Axis(tuple(grid[::step])), TARGET)
    # A point within a twentieth of a step is taken as it is, which moves this curve by at most 1/300.
    assert result == pytest.approx(np.interp(TARGET.values, grid, values), abs=1 / 300)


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
