import json

import msgspec
import numpy as np
import pytest

from made_up import foreign, good, spectrawatch
from plant import reading, wait_for
from spectrawatch.alarms.data_rule import DataSettings
from spectrawatch.alarms.quality_rule import QualitySettings
from spectrawatch.base.clock import Now, iso, spoken
from spectrawatch.events import Command
from spectrawatch.line.judge import Line
from spectrawatch.line.settings import LineSettings
from spectrawatch.line.state import LineState
from spectrawatch.model import Model
from spectrawatch.mqtt.connection import WINDOW

START = 1798884000
TYPICAL = good(4000).reshape(40, 100, 96).mean(axis=1)


def at(seconds, step=0):
    return Now(START + seconds + step, seconds)


@pytest.fixture
def start(model):
    def started(stored=None, now=None, **settings):
        state = msgspec.json.decode(msgspec.json.encode(stored.state) if stored else "{}", type=LineState)
        line = Line("a", "edge", LineSettings(topic="t", model=model, **settings), state, now or at(0))
        line.use_model("live", Model.open(model), None, now or at(0))
        return line

    return started


def labelled(spectra, first=0, began=START):
    return [
        reading(row, id=n, sequence=n, timestamp=began + 60 * n, lot="L")
        for n, row in enumerate(spectra, first)
    ]


def state_at(line, now):
    line.tick(now, 0, connected=True)
    return line.alarms.alarms["quality"].state


def test_after_an_outage_an_alarm_and_its_spectra_carry_the_time_of_the_product(start):
    began, line = START - 6 * 3600, start()
    outcome = line.judge(labelled(np.vstack([TYPICAL[:10], foreign(10), TYPICAL[10:]]), began=began), at(0))
    (raised, spectra), (cleared, _) = outcome.events
    assert f"since {spoken(began + 600)}" in raised.message
    assert (
        iso(began + 600) < raised.time == raised.since < iso(began + 1200) < cleared.time < iso(began + 3000)
    )
    assert raised.recorded == iso(START)
    assert spectra.timestamps == [iso(began + 60 * int(name)) for name in spectra.ids]
    assert all(judged.late and not judged.missing for judged in outcome.judged)


def test_a_reading_is_late_by_its_own_time_or_else_by_having_waited(start):
    line = start()
    cases = [({"timestamp": START - 300}, False), ({}, False), ({}, True), ({"timestamp": START - 2}, True)]
    seen = []
    for row, (labels, queued) in zip(TYPICAL, cases, strict=False):
        line.judge([reading(row, **labels)], at(0), queued)
        seen.append((line.stream.late, line.stream.lag))
    assert seen == [(True, 300), (False, None), (True, None), (False, 2)]


@pytest.mark.parametrize("now", [at(0, step=-3600), Now(100, 0)])
def test_a_reading_that_waited_is_late_if_its_time_lies_ahead_of_the_clock(start, now):
    line = start()
    judged = [line.judge(labelled(TYPICAL[:1], n), now, queued=not n).judged[0] for n in range(2)]
    assert [one.late for one in judged] == [True, False]


def test_a_time_far_ahead_is_odd_unless_the_monitors_own_clock_is_in_doubt(start):
    line = start()

    def time_of(stamp, now):
        return line.judge([reading(TYPICAL[0], timestamp=stamp)], now).judged[0].time

    assert time_of(START, Now(100, 0)) == START
    assert (time_of(2027010315, at(1)), line.counters.odd_timestamps) == (START + 1, 1)
    assert time_of(START + 2, at(2, step=-400 * 86_400)) == START + 2


@pytest.mark.parametrize("with_labels", [True, False])
def test_a_batch_that_is_sent_over_and_over_raises_the_data_alarm(start, with_labels):
    line = start()
    batch = b"[%s]" % b",".join(labelled(TYPICAL[:4]) if with_labels else map(reading, TYPICAL[:4]))
    events = [event for second in range(100) for event, _ in line.judge([batch], at(second)).events]
    events += [event for event, _ in line.tick(at(100), 100, connected=True).events]
    assert [(event.kind, event.change, "frozen" in event.message) for event in events] == [
        ("data", "raised", True)
    ]
    line.judge(labelled(TYPICAL[4:10], 4), at(101))
    assert not line.alarms.alarms["data"].active


@pytest.mark.parametrize("with_labels", [True, False])
def test_a_stuck_batch_is_still_known_after_a_restart_and_a_reload(plant, model, with_labels):
    daemon, client = plant.start(model=model)
    spectra = good(300)
    batch = b"[%s]" % b",".join(labelled(spectra) if with_labels else map(reading, spectra))
    client.publish("plant/a", *[batch] * 12)
    client.verdicts(12)
    daemon.stop()
    daemon.start()
    client.ask(batch)
    daemon.settings["lines"]["a"]["silence_seconds"] = 99
    daemon.save()
    spectrawatch("reload", daemon.config)
    client.ask(batch)
    assert daemon.metric("alarm_active", kind="data") == 1
    assert daemon.metric("alarm_transitions_total", kind="data") == 0
    assert daemon.metric("repeated_readings_total") == 600 * with_labels


def test_repeats_are_answered_but_are_no_evidence_and_no_sign_of_life(start):
    line = start(data=DataSettings(frozen=0))
    line.judge(labelled(np.vstack([TYPICAL[:4], foreign(10)])), at(0))
    for second in range(1, 62):
        outcome = line.judge(labelled(TYPICAL[:4]), at(second))
        assert (len(outcome.replies), outcome.events) == (4, [])
    line.tick(at(62), 62, connected=True)
    assert [alarm.active for alarm in line.alarms.alarms.values()] == [True, False, True]
    assert (line.stream.is_fresh(62), line.counters.repeated, line.counters.missing) == (False, 244, 0)


def test_a_redelivery_raises_nothing(start):
    line, payloads = start(), labelled(TYPICAL)
    assert [line.judge(payloads, at(second)).events for second in range(3)] == [[], [], []]
    assert line.state.course.count == len(payloads)


def test_a_reading_from_before_a_broker_outage_is_not_fresh_after_it(start):
    line = start()
    line.judge(payloads := labelled(TYPICAL[:1]), at(0))
    assert line.stream.is_fresh(1)
    line.tick(at(1), 1, connected=False)
    line.tick(at(2), 2, connected=True)
    line.judge(payloads, at(2))
    assert not line.stream.is_fresh(2)


def test_a_gap_across_a_restart_is_counted(start):
    line = start()
    line.judge(labelled(TYPICAL[:5]), at(0))
    outcome = start(line).judge(labelled(TYPICAL[3:5], 3) + labelled(TYPICAL[5:7], 505), at(9))
    assert [judged.missing for judged in outcome.judged] == [0, 0, 500, 0]


@pytest.mark.parametrize("step", [-START + 100, -3600, 3600, 400 * 86_400])
@pytest.mark.parametrize("command", ["shelve", "suppress"])
def test_a_step_of_the_wall_clock_changes_no_duration(start, command, step):
    line = start()
    line.judge(labelled(TYPICAL[:1]), at(0))
    line.obey(Command("c", command, "me", "why", "quality", 50), at(0))
    ((event, _),) = line.tick(at(1, step), 0, connected=True).events
    assert (event.change, event.until) == ("retimed", iso(START + 50 + step))
    assert [state_at(line, at(second, step)) == "normal" for second in (49, 50)] == [False, True]
    assert [line.stream.is_fresh(second) for second in (59, 60)] == [True, False]


@pytest.mark.parametrize("clock_is_set", [True, False])
def test_a_start_in_1970_does_not_lengthen_a_shelf(start, clock_is_set):
    line = start()
    line.obey(Command("c", "shelve", "me", "why", "quality", 50), at(0))
    line = start(line, Now(100, 0))
    assert state_at(line, Now(101, 1)) == "shelved"
    assert state_at(line, at(2, step=3600) if clock_is_set else Now(150, 50)) == "normal"


def test_an_old_reading_is_shown_as_late_until_a_current_one_follows(plant, model):
    daemon, client = plant.start(model=model)
    assert client.ask(reading(TYPICAL[0], timestamp=Now.read().wall - 300))["verdict"] == "accept"
    line = json.loads(daemon.get("/live.json")[1])["line"]
    assert (line["level"], line["title"], line["current"]) == ("unknown", "Late readings", False)
    assert (daemon.metric("last_ratio"), daemon.metric("late_readings_total")) == (None, 1)
    client.ask(reading(TYPICAL[1], timestamp=Now.read().wall))
    wait_for(lambda: json.loads(daemon.get("/live.json")[1])["line"]["title"] == "Normal")


def test_readings_that_waited_for_a_restart_are_not_shown_as_current(plant, model):
    daemon, client = plant.start(model=model)
    daemon.stop()
    client.send(TYPICAL)
    daemon.start()
    client.verdicts(len(TYPICAL))
    line = json.loads(daemon.get("/live.json")[1])["line"]
    assert (line["level"], line["current"], daemon.metric("last_ratio")) == ("unknown", False, None)


@pytest.mark.parametrize(
    ("arrivals", "pause"),
    [
        ([0], None),
        ([30 * n for n in range(10)], 30),
        ([*range(20), *range(50, 70)], 1),
        ([20 * burst + n / 64 for burst in range(4) for n in range(10)], 20),
    ],
    ids=["one reading", "steady", "one stop", "bursts"],
)
def test_the_usual_pause_is_that_between_bursts_and_not_that_of_one_stop(start, arrivals, pause):
    line = start()
    for second, spectrum in zip(arrivals, TYPICAL, strict=False):
        line.judge([reading(spectrum)], at(second))
    assert line.stream.usual_pause() == pause


@pytest.mark.parametrize("before", [0, 100, 250])
@pytest.mark.parametrize("fault", ["reject", "invalid"])
def test_readings_that_the_broker_sends_again_count_once_towards_every_alarm(start, fault, before):
    quality, data = QualitySettings(rejects=4, of_last=1000), DataSettings(invalid=4, of_last=1000)
    line = start(quality=quality, data=data)
    messages = [reading(TYPICAL[n % 40], id=n) for n in range(before + WINDOW)]
    bad = foreign(4) if fault == "reject" else np.ones((4, 96))
    messages[before : before + 3] = map(reading, bad[:3])
    for batches, resent in ((messages, False), (messages[before:], True)):
        for first in range(0, len(batches), 8):
            assert not line.judge(batches[first : first + 8], at(0), resent=resent).events
    assert line.counters.repeated == WINDOW
    assert [event.change for event, _ in line.judge([reading(bad[3])], at(0)).events] == ["raised"]
