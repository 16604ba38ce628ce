import io
import json
from contextlib import closing

import pytest

from made_up import good
from plant import reading
from spectrawatch.base.clock import Now
from spectrawatch.base.log import Log
from spectrawatch.config.schema import Config
from spectrawatch.daemon.model_slots import Shelf, open_slots
from spectrawatch.journal.writer import Journal
from spectrawatch.line.judge import Line, LineState
from spectrawatch.line.settings import LineSettings
from spectrawatch.mqtt.settings import BrokerSettings


@pytest.fixture
def line(tmp_path, model):
    settings, log = LineSettings(topic="t", model=model), Log(io.StringIO())
    config = Config(
        name="e", broker=BrokerSettings("mqtt://127.0.0.1"), state_dir=tmp_path, lines={"a": settings}
    )
    with closing(Journal(tmp_path, config.journal, log)) as journal:
        yield Line("a", config, open_slots(settings, Shelf()), LineState(), journal, log, lambda *_: None)


def test_a_message_that_breaks_the_scorer_is_invalid_and_its_neighbours_are_scored(line, monkeypatch):
    real = line.model.score

    def fragile(spectra, product):
        if (spectra == 13).any():
            raise RuntimeError
        return real(spectra, product)

    monkeypatch.setattr(line.model, "score", fragile)
    answers = line.take([reading(good(1)[0]), reading([13] * 96), reading(good(1)[0])], Now.read())
    assert [json.loads(answer).get("reason") for answer in answers] == [None, "internal_error", None]
    assert sum(line.tally.verdicts.values()) == 3


def test_gaps_in_the_sequence_are_counted_but_a_redelivery_or_a_restart_is_not(line):
    line.take([reading(good(1)[0], sequence=n) for n in (7, 8, 11, 10, 11, 12, 0, 1, 3)], Now.read())
    assert line.tally.missing == 3
