"""Models that are trained once for the whole session, and a plant to run them in."""

import numpy as np
import pytest

from made_up import foreign, good, write_csv
from plant import Plant
from sparkplug_peer import Gateway
from spectrawatch.cli import main


@pytest.fixture(scope="session")
def train(tmp_path_factory):
    def trained(spectra, *options, **columns):
        folder = tmp_path_factory.mktemp("trained")
        table = write_csv(folder / "train.csv", spectra, **columns)
        words = ["train", table, "--out", folder / "model", "--no-report", "--method", "dd-simca", *options]
        assert main([str(word) for word in words]) == 0
        return folder / "model"

    return trained


@pytest.fixture(scope="session")
def model(train):
    return train(good(200, seed=100))


@pytest.fixture(scope="session")
def other_model(train):
    """Its good product is what `model` finds foreign."""
    return train(foreign(200, seed=101))


@pytest.fixture(scope="session")
def two_classes(train):
    spectra = np.vstack([good(100, seed=102), foreign(100, seed=103)])
    return train(spectra, "--each-class", **{"class": ["plain"] * 100 + ["spiked"] * 100})


@pytest.fixture
def gateway(peer):
    return Gateway(peer)


@pytest.fixture
def plant(program, tmp_path):
    with Plant(program("mosquitto"), tmp_path) as plant:
        yield plant
