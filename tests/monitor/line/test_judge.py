import json

import pytest

from made_up import foreign, good
from plant import reading
from spectrawatch.base.clock import Now
from spectrawatch.line.judge import Line
from spectrawatch.line.settings import LineSettings
from spectrawatch.line.state import LineState
from spectrawatch.lots.rows import QUALITY
from spectrawatch.model import Model


def new_line(model, state=None, now=None, **settings):
    now = now or Now.read()
    line = Line("a", "edge", LineSettings(topic="t", model=model, **settings), state or LineState(), now)
    line.use_model("live", Model.open(model), None, now)
    return line


@pytest.fixture
def line(model):
    return new_line(model)


def test_an_outcome_holds_each_reading_with_its_time_spectrum_and_shadow_verdict(model, other_model):
    line, now, spectra = new_line(model, shadow=other_model), Now.read(), foreign(10)
    line.use_model("shadow", Model.open(other_model), None, now)
    outcome = line.judge([reading(spectra[0], timestamp=now.wall - 5), *map(reading, spectra[1:])], now)
    assert [judged.time for judged in outcome.judged] == [now.wall - 5] + [now.wall] * 9
    assert b"".join(judged.spectrum for judged in outcome.judged) == spectra.tobytes()
    assert [judged.shadow for judged in outcome.judged] == Model.open(other_model).score(spectra)
    assert (outcome.judged[0].flags & QUALITY, outcome.judged[-1].flags & QUALITY) == (0, QUALITY)
    assert [(event.kind, event.change) for event, _ in outcome.events] == [("quality", "raised")]


def test_a_message_that_breaks_the_scorer_is_invalid_and_its_neighbours_are_scored(line, monkeypatch):
    real = line.model.score

    def fragile(spectra, *more):
        if (spectra == 13).any():
            raise RuntimeError
        return real(spectra, *more)

    monkeypatch.setattr(line.model, "score", fragile)
    answers = line.judge([reading(good(1)[0]), reading([13] * 96), reading(good(1)[0])], Now.read())
    assert [json.loads(answer).get("reason") for answer in answers.replies] == [None, "internal_error", None]
    assert sum(line.counters.verdicts.values()) == 3


def test_gaps_in_the_sequence_are_counted_but_a_redelivery_or_a_restart_is_not(line):
    line.judge([reading(good(1)[0], sequence=n) for n in (7, 8, 11, 10, 11, 12, 0, 1, 3)], Now.read())
    assert line.counters.missing == 3
