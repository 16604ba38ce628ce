from itertools import groupby

import msgspec
from hypothesis import given
from hypothesis import strategies as st

from spectrawatch.alarms.data_rule import DataRule, DataSettings, DataState


def follow(pattern, state=None, **settings):
    """`x` is an invalid reading, `.` a new spectrum, and `=` one and the same spectrum."""
    rule = DataRule(DataSettings(**settings), state or DataState())
    spectra = [{"x": None, "=": b"same"}.get(mark, b"%d" % i) for i, mark in enumerate(pattern)]
    return "".join("!" if rule.update(spectrum) else "-" for spectrum in spectra)


def test_five_invalid_of_the_last_ten_raise_it_and_it_clears_at_one():
    assert follow("x.x.x.x.x.........") == "--------!!!!!!!!--"


def test_four_invalid_in_every_ten_never_raise_it():
    assert "!" not in follow("xxxx......" * 20)


def test_a_frozen_instrument_raises_it_unless_that_is_turned_off():
    assert follow("=" * 11 + "....") == "---------!!!!--"
    assert "!" not in follow("=" * 50, frozen=0)


def test_a_restart_does_not_clear_the_alarm_of_a_frozen_instrument():
    state = DataState()
    follow("=" * 10, state)
    assert follow("=" * 20, msgspec.json.decode(msgspec.json.encode(state), type=DataState)) == "!" * 20


@given(st.text("x.", min_size=20, max_size=200))
def test_it_is_active_whenever_the_rule_is_met_and_never_chatters(pattern):
    active = follow(pattern)
    assert all(
        active[i] == "!" for i in range(len(pattern)) if pattern[max(i - 9, 0) : i + 1].count("x") >= 5
    )
    assert all(len(list(run)) >= 4 for _, run in groupby(active.strip("-").rstrip("!").rstrip("-")))
