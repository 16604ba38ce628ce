"""The default model under the compliant approach."""

from functools import cache

import numpy as np
import pytest

from made_up import good, peak
from spectrawatch.errors import UserError
from spectrawatch_trainer import Dataset, train

# Slightly too much of a band that varies anyway, and a trace of a new one.
WET = 0.03 * peak(96, 1500, 40) + 0.004 * peak(96, 1370, 25)


def labelled(others, groups=None):
    classes = ["good"] * 150 + ["wet"] * len(others)
    groups = groups and [""] * 150 + groups
    return Dataset.of(np.vstack([good(150), others]), classes=classes, groups=groups)


@cache
def trained(approach):
    return train(labelled(good(100, seed=1) + WET), reference="good", approach=approach).classes[0]


def rejects(one, spectra):
    return np.array([verdict.verdict == "reject" for verdict in one.model.score(spectra)])


def test_it_misses_less_of_a_known_fault_and_states_its_miss_rate_truly():
    plain, sharp = (
        1 - rejects(trained(a), good(1000, seed=2) + WET).mean() for a in ("rigorous", "compliant")
    )
    assert sharp < plain - 0.3
    low, high = trained("compliant").misses["wet"].interval
    assert low <= sharp <= high
    assert trained("compliant").bundle.file.settings["foreign_classes"] == ["wet"]


def test_it_rejects_all_that_the_rigorous_model_rejects_and_little_more_good_product():
    unknown = good(2000, seed=3) + np.linspace(0, 0.02, 2000)[:, None] * peak(96, 1900, 20)
    plain, sharp = (rejects(trained(a), unknown) for a in ("rigorous", "compliant"))
    assert 0.2 < plain.mean() < 0.9
    assert sharp[plain].all()
    plain, sharp = (rejects(trained(a), good(4000, seed=4)).mean() for a in ("rigorous", "compliant"))
    assert sharp <= plain + 0.05 / 5


@pytest.mark.parametrize("replicates", [False, True])
def test_rows_that_it_was_fitted_on_do_not_lower_the_miss_rate(replicates):
    others, groups = good(4, seed=5), None
    if replicates:
        others = np.repeat(others, 3, axis=0) + np.random.default_rng(0).normal(0, 5e-4, (12, 96))
        groups = list("aaabbbcccddd")
    one = train(labelled(others, groups), reference="good", approach="compliant").classes[0]
    assert rejects(one, others).mean() > 1 - one.misses["wet"].value
    assert one.misses["wet"].value >= 0.75


def test_the_report_says_what_was_learnt():
    page = train(labelled(good(1, seed=1) + 5 * WET), reference="good", approach="compliant").report()
    assert "<b>Compliant.</b>" in page
    assert "It has learnt wet" in page


def test_without_foreign_rows_it_is_refused():
    with pytest.raises(UserError, match=r"needs spectra of another class.*--approach rigorous"):
        train(good(30), approach="compliant")
