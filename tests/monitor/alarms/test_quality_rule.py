import msgspec
import numpy as np
import pytest

from made_up import foreign, good
from spectrawatch.alarms.quality_rule import ChartState, QualityChart, QualitySettings
from spectrawatch.model import Model


def follow(path, spectra, products=None, state=None, **settings):
    model = Model.open(path)
    chart = QualityChart(QualitySettings(**settings), model, state)
    rows = zip(spectra, products or [None] * len(spectra), strict=True)
    return np.array([chart.update(model.score(row[None], name)[0], name) for row, name in rows])


@pytest.mark.parametrize(("every", "budget"), [(3, 10**5), (10, 10**5), (10, 10**9), (30, 10**5)])
def test_one_wrong_unit_in_several_alarms_by_the_fourth_and_for_as_long_as_it_lasts(model, every, budget):
    spectra = good(30 * every)
    spectra[every - 1 : 20 * every : every] = foreign(20, height=0.5)
    active = follow(model, spectra, budget=budget)
    assert active[4 * every - 1 : 20 * every].all()
    assert not active[-1]


def test_wrong_units_at_random_raise_one_lasting_alarm(model):
    spectra, wrong = good(1500), np.random.default_rng(0).random(1500) < 0.1
    spectra[wrong] = foreign(wrong.sum(), height=0.5)
    assert follow(model, spectra)[np.flatnonzero(wrong)[3] :].all()


def test_an_odd_reading_now_and_then_raises_nothing(model):
    spectra = good(1500)
    spectra[::150] = foreign(10, height=0.5)
    assert not follow(model, spectra).any()


def test_two_products_in_turn_alarm_when_both_are_wrong(two_classes):
    assert follow(two_classes, foreign(40, height=0.5), ["plain", "spiked"] * 20)[3:].all()


@pytest.mark.parametrize("turn", [2, 5])
def test_a_good_product_does_not_hide_a_faint_fault_of_one_that_runs_in_turn(two_classes, turn):
    spectra, products = foreign(400, seed=7), ["spiked"] * 400
    spectra[::turn], products[::turn] = foreign(400 // turn, height=0.018), ["plain"] * (400 // turn)
    assert follow(two_classes, spectra, products)[100:].all()


def test_a_product_that_returns_in_a_later_campaign_starts_without_its_old_alarm(two_classes):
    spectra = np.vstack([foreign(40), good(5)])
    active = follow(two_classes, spectra, ["plain"] * 10 + ["spiked"] * 30 + ["plain"] * 5)
    assert active[9]
    assert not active[25:].any()


def test_an_alarm_stored_by_the_first_release_stays_up(model):
    state = msgspec.json.decode(b'{"active": true, "level": 1, "gross": 0, "recent": []}', type=ChartState)
    assert follow(model, good(1), state=state)[0]
