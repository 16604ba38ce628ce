import numpy as np
import pytest

from made_up import axis, foreign, good
from spectrawatch.alarms.data_rule import DataSettings
from spectrawatch.alarms.line_alarms import AlarmsState, LineAlarms
from spectrawatch.alarms.quality_rule import QualitySettings
from spectrawatch.base.clock import Now
from spectrawatch.errors import UserError
from spectrawatch.events import Command
from spectrawatch.model import Model
from spectrawatch.model.verdict import invalid

START = 1798884000  # 2027-01-02 10:00:00 UTC


def at(seconds):
    return Now(START + seconds, seconds)


class Bench:
    def __init__(self, path):
        self.model, self.told = Model.open(path), []
        settings = {"quality": QualitySettings(), "data": DataSettings(), "silence_seconds": 60, "topic": "t"}
        self.alarms = LineAlarms(AlarmsState(), at(0), lambda *told: self.told.append(told), **settings)
        self.alarms.use(self.model)

    def feed(self, spectra, product=None, second=1):
        for verdict, row in zip(self.model.score(spectra, product), spectra, strict=True):
            self.alarms.observe(verdict, row.tobytes(), product, at(second).wall)

    def order(self, command, **fields):
        self.alarms.obey(Command("c1", command, "shift 1", "why", **fields), at(1))

    def changes(self, kind):
        return [(event.change, event.state) for event, _ in self.told if event.kind == kind]


@pytest.fixture
def bench(model):
    return Bench(model)


def test_a_quality_alarm_says_what_when_how_far_and_where(bench):
    wrong = foreign(10)
    bench.feed(np.vstack([good(30), wrong]))
    ((event, evidence),) = bench.told
    region = event.regions[0]
    assert axis(96)[region.first] <= 1370 <= axis(96)[region.last]
    for part in ("2027-01-02 10:00:01 UTC", f"{event.ratio:.3g} times", f"{region.where} higher", "Check"):
        assert part in event.message
    assert evidence.spectra[-1] in [row.tobytes() for row in wrong[:5]]


def test_a_quality_alarm_dates_from_when_the_product_began_to_leave(bench):
    bench.feed(good(400).reshape(4, 100, 96).mean(axis=1))
    for second, spectrum in enumerate(foreign(10), 20):
        bench.feed(spectrum[None], second=second)
    ((event, _),) = bench.told
    assert "since 2027-01-02 10:00:20 UTC" in event.message
    assert event.since > "2027-01-02T10:00:20Z"


def test_invalid_readings_never_clear_a_quality_alarm(bench):
    bench.feed(foreign(10))
    bench.feed(np.zeros((500, 96)))
    assert bench.changes("quality") == bench.changes("data") == [("raised", "unacknowledged")]
    assert "lamp" in bench.alarms.alarms["data"].message


def test_an_empty_belt_neither_raises_nor_clears_anything(bench):
    bench.feed(foreign(10))
    for _ in range(500):
        bench.alarms.observe(invalid("no_sample", ""), None, None, at(1).wall)
    assert [event.kind for event, _ in bench.told] == ["quality"]


def test_a_shelf_runs_out_and_the_alarm_returns_unacknowledged(bench):
    bench.feed(foreign(10))
    bench.order("shelve", kind="quality", seconds=20)
    for seconds, state in [(20.9, "shelved"), (21, "unacknowledged")]:
        bench.alarms.tick(at(seconds), seconds, connected=True)
        assert bench.alarms.alarms["quality"].state == state


def test_what_was_measured_during_a_cleaning_raises_nothing_after_it(bench):
    bench.order("suppress")
    bench.feed(np.vstack([foreign(20), np.zeros((20, 96))]))
    bench.alarms.tick(at(100), 100, connected=True)
    assert all(alarm.active for alarm in bench.alarms.alarms.values())
    bench.alarms.obey(Command("c2", "resume", "shift 1"), at(101))
    bench.feed(good(20))
    bench.alarms.tick(at(102), 102, connected=True)
    assert {event.state for event, _ in bench.told} == {"suppressed", "normal"}
    assert {alarm.state for alarm in bench.alarms.alarms.values()} == {"normal"}


def test_a_command_that_changes_nothing_is_refused(bench):
    with pytest.raises(UserError, match="nothing to acknowledge: quality is normal"):
        bench.order("acknowledge")


def test_after_a_changeover_good_product_clears_the_alarm(two_classes):
    bench = Bench(two_classes)
    bench.feed(foreign(10), "plain")
    bench.feed(foreign(8, seed=5), "spiked")
    assert bench.changes("quality") == [("raised", "unacknowledged"), ("cleared", "returned_unacknowledged")]
    assert "class plain" in bench.told[0][0].message


def test_a_shifted_axis_sends_the_operator_to_the_calibration_and_not_the_material(bench):
    bench.feed(np.roll(good(10), 1, axis=1))
    ((event, _),) = bench.told
    assert event.cause == "axis_shift"
    assert "shifted by about 1" in event.message
    assert "calibration" in event.message
    assert "material" not in event.message


def test_spikes_feed_the_data_alarm_and_not_the_quality_alarm(bench):
    bench.feed(good(20) + np.eye(96)[30:50])
    ((event, _),) = bench.told
    assert (event.kind, "despike" in event.message) == ("data", True)


def test_an_intermittent_fault_is_called_one(bench):
    spectra = good(100)
    spectra[9::10] = foreign(10, height=0.5)
    bench.feed(spectra)
    ((event, _),) = bench.told
    assert "one unit in 10" in event.message


def test_a_new_model_does_not_clear_an_alarm_by_itself(bench, other_model):
    bench.feed(foreign(10))
    bench.model = Model.open(other_model)
    bench.alarms.use(bench.model)
    bench.feed(good(1))
    assert bench.changes("quality") == [("raised", "unacknowledged")]
