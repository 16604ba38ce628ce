import json

import msgspec
import numpy as np
import pytest

from made_up import batches, good, maturing, peak, spectrawatch
from plant import reading, wait_for
from spectrawatch.base.clock import Now, iso
from spectrawatch.events import Command, Event
from spectrawatch.line.judge import Line
from spectrawatch.line.settings import LineSettings
from spectrawatch.line.state import LineState
from spectrawatch.model import Model

START = 1_790_000_000


class Bench:
    """A line that gets a reading every 10 s."""

    def __init__(self, path, **settings):
        self.settings, self.model = LineSettings(topic="t", model=path, **settings), Model.open(path)
        self.count, self.events = 0, []
        self.start(LineState())

    def start(self, state):
        self.line = Line("a", "edge", self.settings, state, Now.read())
        self.line.use_model("live", self.model, None, Now.read())

    def restart(self):
        self.start(msgspec.json.decode(msgspec.json.encode(self.line.state), type=LineState))

    def feed(self, spectra, **labels):
        numbers = range(self.count, self.count + len(spectra))
        payloads = [
            reading(row, timestamp=START + 10 * n, sequence=n, **labels)
            for row, n in zip(spectra, numbers, strict=True)
        ]
        self.count += len(spectra)
        outcome = self.line.judge(payloads, Now.read())
        self.events += [event for event, _ in outcome.events]
        return [json.loads(reply) for reply in outcome.replies]

    def told(self, *types):
        return [(event.change, event.lot) for event in self.events if (event.kind or event.type) in types]


def blend(turns=120, seed=0, wrong=0.0):
    """Its unevenness halves every 8 turns, and equals the noise at turn 56."""
    uneven = 0.4 * 0.5 ** (np.arange(turns) / 8) * np.random.default_rng(seed).normal(size=turns)
    return good(turns, seed=seed) + (uneven + wrong)[:, None] * peak(96, 1370, 25)


def test_the_end_point_is_called_once_a_lot_and_the_rejects_before_it_raise_nothing(model):
    bench = Bench(model, end_point=True)
    for seed, lot in enumerate("AB"):
        reached = [verdict["end_point"] for verdict in bench.feed(blend(seed=seed), lot=lot)]
        assert 50 <= reached.index(True) <= 100
        assert all(reached[reached.index(True) :])
        bench.restart()
        assert all(verdict["end_point"] for verdict in bench.feed(good(20), lot=lot))
    changes = [(change, lot) for lot in "AB" for change in ("lot_changed", "end_point")]
    assert bench.told("blend", "quality") == changes


def test_an_even_blend_of_the_wrong_recipe_never_ends_and_alarms_when_its_time_is_up(model):
    bench = Bench(model, end_point=True, end_point_seconds=2000)
    assert not any(verdict["end_point"] for verdict in bench.feed(blend(200, wrong=0.03), lot="A"))
    assert not bench.told("quality")
    bench.restart()
    bench.feed(blend(300, wrong=0.03)[200:], lot="A")
    assert "not reached its end point in 2,000 s" in bench.events[-1].message
    bench.feed(blend(3), lot="B")
    assert bench.told("quality") == [("raised", "A"), ("cleared", "A")]


def test_a_blend_that_comes_apart_raises_the_alarm(model):
    bench = Bench(model, end_point=True)
    bench.feed(np.vstack([blend(), blend(20, seed=1)]), lot="A")
    assert bench.told("quality") == [("raised", "A")]
    assert "after its end point" in bench.events[-1].message


def test_a_command_starts_a_new_blend_at_once(model):
    bench = Bench(model, end_point=True)
    bench.feed(good(60))
    assert bench.line.blend.describe()["reached"]
    bench.line.obey(Command("c1", "set_lot", "plc", lot="B"), Now.read())
    assert bench.line.blend.describe() == {"lot": "B", "reached": False, "since": None}


@pytest.mark.parametrize("between", ["blend", "end_lot", "set_lot"])
def test_a_name_that_is_used_again_is_a_new_blend(model, between):
    bench = Bench(model, end_point=True)
    bench.feed(blend(), lot="A")
    if between == "blend":
        bench.feed(blend(70, seed=1), lot="B")
    else:
        bench.line.obey(Command("c1", between, "plc", lot="B" if between == "set_lot" else None), Now.read())
        bench.line.obey(Command("c2", "set_lot", "plc", lot="A"), Now.read())
        assert not bench.line.blend.describe()["reached"]
    bench.restart()
    reached = [verdict["end_point"] for verdict in bench.feed(blend(seed=2), lot="A")]
    assert 50 <= reached.index(True) <= 100
    assert bench.told("blend").count(("end_point", "A")) == 2
    assert not bench.told("quality")


def test_a_blend_that_returns_after_a_few_readings_or_is_named_again_is_announced_once(model):
    bench = Bench(model, end_point=True)
    bench.feed(blend(), lot="A")
    bench.line.obey(Command("c1", "set_lot", "plc", lot="A"), Now.read())
    for seed in range(1, 6):
        bench.feed(good(5, seed=seed), lot="B")
        bench.restart()
        assert all(verdict["end_point"] for verdict in bench.feed(good(20, seed=10 + seed), lot="A"))
    assert bench.told("blend").count(("end_point", "A")) == 1


def test_the_end_point_is_retained_for_a_plc_and_is_a_metric(plant, model):
    daemon, client = plant.start(model=model, end_point=True)
    assert daemon.metric("end_point_reached") == 0
    client.send(blend(), lot="A")
    wait_for(lambda: daemon.metric("end_point_reached") == 1)
    wait_for(lambda: daemon.metric("unconfirmed_messages") == 0)
    late = plant.client("plc")
    (state,) = wait_for(lambda: late.messages("a/end_point"))
    assert (state["lot"], state["reached"]) == ("A", True)


@pytest.fixture(scope="module")
def trajectory(train):
    spectra, lots, ages = batches(12)
    return train(spectra, "--trajectory", lot=lots, elapsed=ages)


def test_the_age_counts_from_the_lot_s_first_timestamp_and_outlasts_a_restart(trajectory):
    bench, ages = Bench(trajectory), np.arange(0, 600, 10)
    spectra = maturing(ages)
    bench.feed(good(1), lot="the one before")
    verdicts = bench.feed(spectra[:30], lot="A")
    bench.restart()
    verdicts += bench.feed(spectra[30:], lot="A")
    assert [verdict["elapsed"] for verdict in verdicts] == ages.tolist()
    offline = [verdict.ratio for verdict in bench.model.score(spectra, ages=ages)]
    assert [verdict["ratio"] for verdict in verdicts] == pytest.approx(offline, rel=1e-4)


def test_a_batch_that_is_set_again_after_its_end_starts_at_age_zero(trajectory):
    bench, ages = Bench(trajectory), np.arange(0, 200, 10)
    for _ in range(2):
        bench.line.obey(Command("c1", "set_lot", "plc", lot="A"), Now.read())
        assert [verdict["elapsed"] for verdict in bench.feed(maturing(ages))] == ages.tolist()
        bench.line.obey(Command("c2", "end_lot", "plc"), Now.read())


def test_a_line_that_joins_in_mid_batch_does_not_guess_but_takes_elapsed(trajectory):
    bench = Bench(trajectory)
    assert {v["reason"] for v in bench.feed(maturing(np.arange(300, 400, 10)), lot="A")} == {"unknown_age"}
    assert bench.told("data", "quality") == [("raised", "A")]
    assert bench.feed(maturing([400] * 9).mean(axis=0)[None], lot="A", elapsed=400)[0]["verdict"] == "accept"
    bench.count += 3
    assert bench.feed(maturing([30]), lot="B")[0]["reason"] == "unknown_age"
    assert bench.feed(maturing([0]), lot="C")[0]["elapsed"] == 0


def test_a_stalled_batch_raises_the_alarm_as_behind_and_its_record_draws_the_tunnel(plant, trajectory):
    daemon, client = plant.start(model=trajectory)
    ages = np.arange(0, 500, 10)
    rows = zip(maturing(np.minimum(ages, 150)).tolist(), ages.tolist(), strict=True)
    client.publish("plant/a", *(reading(row, lot="A", elapsed=age) for row, age in rows))
    alarm = client.alarm("quality", active=True)
    assert (alarm["cause"], "is behind good batches" in alarm["message"]) == ("behind", True)
    client.verdicts(len(ages))
    assert daemon.metric("batch_age") == 490
    daemon.stop()
    spectrawatch("lot", daemon.config, "a", "A", "--out", plant.folder / "lot.html")
    assert 'aria-label="Trajectory"' in (plant.folder / "lot.html").read_text()


def test_a_blend_that_varies_more_than_a_finished_one_has_not_ended_though_it_is_accepted(train):
    levels = np.repeat(np.linspace(-0.5, 0.5, 12), 20)[:, None]
    bench = Bench(train(good(240) + levels * peak(96, 1370, 25), lot=np.arange(240) // 20), end_point=True)
    uneven = bench.feed(good(100) + 0.2 * (-1) ** np.arange(100)[:, None] * peak(96, 1370, 25), lot="A")
    assert np.mean([verdict["verdict"] == "accept" for verdict in uneven]) > 0.8
    assert not uneven[-1]["end_point"]
    assert bench.feed(good(60, seed=3), lot="A")[-1]["end_point"]


def test_an_instrument_that_froze_on_a_finished_blend_does_not_end_the_next(model):
    bench = Bench(model, end_point=True)
    assert not bench.feed(np.tile(good(50).mean(axis=0), (40, 1)), lot="A")[-1]["end_point"]


@pytest.mark.parametrize(("outage", "wait", "age"), [(600, 5, None), (600, 300, 0), (10, 5, 0)])
def test_a_lot_that_is_under_way_when_a_long_outage_ends_has_no_age(trajectory, outage, wait, age):
    bench = Bench(trajectory)
    bench.feed(good(1), lot="the one before")
    times = {"since": iso(START), "until": iso(START + outage)}
    bench.line.report(Event(type="outage", change="daemon_back", message="", **times), Now.read())
    payload = reading(maturing([0])[0], lot="A", timestamp=START + outage + wait)
    assert bench.line.judge([payload], Now.read()).judged[0].verdict.elapsed == age
