import numpy as np

from made_up import axis, good
from spectrawatch.axis import Axis
from spectrawatch_trainer import Dataset, train


def test_numpys_numbers_give_the_same_bundle_as_pythons():
    def files(values, **settings):
        return train(Dataset.of(good(20), Axis(tuple(values))), "dd-simca", **settings).classes[0].files

    numpy = files(axis(96), alpha=np.float64(0.1), components=np.int64(2), exclude=np.array(["3"]))
    assert numpy == files(axis(96).tolist(), alpha=0.1, components=2, exclude=["3"])
