import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from made_up import axis, good
from spectrawatch.axis import Axis, on_axis
from spectrawatch.errors import UserError
from spectrawatch.model import Model

NAMES = ("flow", "level", "pressure", "speed", "torque")
VALUES = np.arange(10.0).reshape(2, 5)


@given(st.permutations(range(5)), st.sampled_from([NAMES, (9.0, 7.0, 5.0, 3.0, 1.0)]))
def test_the_columns_of_a_data_frame_are_matched_by_label_in_any_order(order, labels):
    target = Axis(names=labels) if labels is NAMES else Axis(labels)
    assert on_axis(pd.DataFrame(VALUES, columns=labels).iloc[:, order], target).tolist() == VALUES.tolist()


def test_a_data_frame_gets_the_verdicts_of_its_array(model):
    model, spectra = Model.open(model), good(5)
    expected = [verdict.ratio for verdict in model.score(spectra)]
    for frame in (pd.DataFrame(spectra), pd.DataFrame(spectra, columns=axis(96).astype(str)).iloc[:, ::-1]):
        assert [verdict.ratio for verdict in model.score(frame)] == pytest.approx(expected)


@pytest.mark.parametrize("call", [Model.score, Model.explain])
@pytest.mark.parametrize(
    ("spectra", "message"),
    [
        ([["n/a"] * 96], "numbers only"),
        ([[1.0] * 96, [1.0]], "numbers only"),
        (good(2) * 1j, "numbers only"),
        (good(1)[0], "not of shape"),
        (pd.DataFrame(good(2), columns=axis(96) + 500), "the axis covers 1500 to 2500"),
        (pd.DataFrame(good(2), columns=axis(96)).assign(lot=7), "columns lot are not points"),
    ],
)
def test_what_is_no_table_on_the_axis_is_refused(model, call, spectra, message):
    with pytest.raises(UserError, match=message):
        call(Model.open(model), spectra)


@pytest.mark.parametrize("spectra", [good(2)[:, 1:], good(2)[:0], good(2) * np.nan])
def test_a_spectrum_that_cannot_be_judged_is_not_explained(model, spectra):
    with pytest.raises(UserError, match="expla"):
        Model.open(model).explain(spectra)
