import numpy as np
import pytest

from spectrawatch.errors import UserError
from spectrawatch_trainer.data.dataset import Dataset, joined_columns

SPECTRA = np.arange(12.0).reshape(3, 4)


def test_the_lot_is_the_group_unless_groups_are_given():
    assert list(Dataset.of(SPECTRA, lot=["A", "A", "B"]).groups) == ["A", "A", "B"]
    assert list(Dataset.of(SPECTRA, lot=["A", "A", "B"], groups=[1, 2, 3]).groups) == ["1", "2", "3"]


def test_columns_stay_with_their_rows():
    data = Dataset.of(SPECTRA, product=["x", None, "z"], elapsed=[0, 1.5, 3]).take(np.array([2, 1]))
    assert (list(data.column("product")), list(data.column("elapsed"))) == (["z", ""], ["3", "1.5"])
    joined = joined_columns([Dataset.of(SPECTRA[:1]), data])
    assert {name: list(column) for name, column in joined.items()} == {
        "product": ["", "z", ""],
        "elapsed": ["", "3", "1.5"],
    }


@pytest.mark.parametrize("labels", [{"lots": [1, 2, 3]}, {"lot": "abc"}, {"classes": 3}, {"groups": [1, 2]}])
def test_labels_that_would_be_misread_are_refused(labels):
    with pytest.raises(UserError, match=next(iter(labels))):
        Dataset.of(SPECTRA, **labels)
