import time

import numpy as np
import pytest

from made_up import foreign, good
from plant import reading
from spectrawatch.alarms.quality_rule import QualitySettings
from spectrawatch.base.clock import Now
from spectrawatch.events import Event
from spectrawatch.journal import pending, records
from spectrawatch.journal.history import History
from spectrawatch.lots.conclusion import conclude
from spectrawatch.lots.rows import Gap
from spectrawatch.readings.settings import Fields

BEGAN = time.time() - 7200


def send(run, lot, spectra, numbers, **labels):
    return run.send(spectra, lot=lot, sequence=numbers, timestamp=[BEGAN + n for n in numbers], **labels)


def pass_time(monkeypatch, seconds):
    read = Now.read
    monkeypatch.setattr(Now, "read", lambda: Now(wall=read().wall + seconds, steady=read().steady + seconds))


def ends(run):
    return [(event.lot, event.conclusion) for event in run.settle() if event.type == "lot"]


def lot_record(run, lot):
    with History(run.folder) as history:
        return records.lot_record(history, "a", lot)


def tally(run, lot):
    run.settle()
    with History(run.folder) as history:
        return history.lot("a", lot)


@pytest.mark.parametrize("labels", [{}, {"id": range(3000)}, {"sequence": range(3000)}], ids=str)
@pytest.mark.parametrize("ending", ["kill", "stop", "reconnect"])
def test_a_reading_that_is_delivered_again_stands_once(start, labels, ending):
    spectra, run = good(3000), start()
    sent = [reading(row, **{k: v[n] for k, v in labels.items()}) for n, row in enumerate(spectra.round(5))]
    first = run.judge(sent[:2100]) + run.judge(sent[2100:2500])
    if ending == "reconnect":
        run.journal.expect_redelivery()
    else:
        getattr(run, ending)()
        run = start()
    again = run.judge(sent[100:2000]) + run.judge(sent[2000:])
    assert [r.row.id for r in run.readings()] == [verdict.id for verdict in first + again[2400:]]


def test_equal_messages_are_separate_readings_unless_a_label_says_that_they_are_one(start):
    run, spectrum = start(), good(1)[0]
    run.judge([reading(spectrum)] * 3 + [reading(spectrum, id="x")] * 3 + [reading(spectrum * 1.01, id="x")])
    assert [r.row.id == "x" for r in run.readings()] == [False] * 3 + [True] * 2


def test_a_lot_that_inherits_an_alarm_is_judged_by_its_own_readings(start):
    run = start()
    send(run, "turns", np.vstack([good(40), foreign(20)]), range(60))
    send(run, "bad", foreign(60, seed=2), range(60, 120))
    send(run, "good", good(100, seed=3), range(120, 220))
    run.command("end_lot")
    assert ends(run) == [("turns", "does_not_conform"), ("bad", "does_not_conform"), ("good", "conforms")]
    assert [tally(run, lot).alarms for lot in ("turns", "bad", "good")] == [1, 1, 1]
    assert run.command("end_lot").change == "refused"


def test_a_lot_that_returns_after_a_restart_is_concluded_as_a_whole(start):
    run = start()
    send(run, "A", np.vstack([foreign(10), good(40)]), range(50))
    send(run, "B", good(20, seed=2), range(50, 70))
    run.kill()
    run = start()
    send(run, "A", good(50, seed=3), range(70, 120))
    send(run, "C", good(1, seed=4), [120])
    run.command("end_lot")
    assert ends(run) == [("A", None), ("B", "conforms"), ("A", "does_not_conform"), ("C", "conforms")]
    assert tally(run, "A").readings == 100


def test_readings_missing_between_two_lots_leave_both_incomplete(start):
    run = start()
    for seed, (lot, first) in enumerate({"A": 0, "B": 25, "C": 45, "D": 65}.items()):
        send(run, lot, good(20, seed=seed), range(first, first + 20))
    assert ends(run) == [("A", "incomplete"), ("B", "incomplete"), ("C", "conforms")]
    assert tally(run, "A").missing == tally(run, "B").missing == 5


@pytest.mark.parametrize(
    ("cause", "pause", "conclusion"),
    [
        ("silence", 600, "incomplete"),
        ("silence", 1, "conforms"),  # the readings were only late
        ("silence", -600, "incomplete"),  # the instrument came back with another clock
        ("suppressed", 600, "conforms"),
        ("outage", 600, "incomplete"),
        ("outage", 1, "conforms"),
    ],
)
def test_a_pause_is_a_gap_if_the_readings_own_times_show_it(start, cause, pause, conclusion):
    run = start()
    run.send(good(10), lot="A", timestamp=[BEGAN + n for n in range(10)])
    if cause == "suppressed":
        run.command("suppress")
    run.journal.note_outage("a", BEGAN + 9, time.time()) if cause == "outage" else run.fall_silent()
    assert conclude(tally(run, "A")).conclusion == ("incomplete" if cause == "silence" else "conforms")
    run.send(good(10, seed=1), lot="A", timestamp=[BEGAN + 9 + pause + n for n in range(10)])
    run.command("end_lot")
    assert ends(run) == [("A", conclusion)]


def test_a_command_names_the_lot_of_readings_that_name_none(start):
    run = start()
    run.command("set_lot", lot="A")
    assert {verdict.lot for verdict in run.send(good(5))} == {"A"}
    run.kill()
    run = start()
    run.command("set_lot", lot="A")
    run.send(good(5, seed=1))
    run.command("set_lot", lot="B")
    assert ends(run) == [("A", "conforms")]
    run.send(good(1, seed=2))
    run.command("end_lot")
    run.send(good(1, seed=3))
    assert [r.row.lot for r in run.readings()] == ["A"] * 10 + ["B", None]


def test_messages_that_cannot_be_read_belong_to_the_lot_around_them(start):
    run = start()
    run.send(good(10), lot="A")
    run.judge([b"garbage"] * 8)
    run.send(good(30, seed=1), lot="A")
    run.command("end_lot")
    assert (ends(run), tally(run, "A").invalid) == ([("A", "incomplete")], 8)


def test_an_unreadable_message_among_late_readings_neither_stretches_their_lot_nor_opens_a_gap(start):
    run = start()
    run.journal.note_outage("a", BEGAN, time.time())
    send(run, "A", good(10), range(10))
    run.judge([b"garbage"])
    send(run, "A", good(100, seed=1), range(10, 110))
    found = tally(run, "A")
    assert (found.invalid, found.gaps, found.last - found.first) == (1, [], pytest.approx(109))


@pytest.mark.parametrize(("numbered", "conclusion"), [(False, "incomplete"), (True, "conforms")])
def test_a_lost_session_is_a_gap_unless_the_numbers_show_none(start, numbered, conclusion):
    run = start()
    run.send(good(10), lot="A", sequence=range(10) if numbered else None)
    run.keep(
        "a", run.lines["a"].report(Event(type="delivery", change="session_lost", message=""), Now.read())
    )
    run.send(good(10, seed=1), lot="A", sequence=range(10, 20) if numbered else None)
    assert conclude(tally(run, "A")).conclusion == conclusion


@pytest.mark.parametrize(
    ("script", "conclusions"),
    [
        ("scan other scan", ["conforms"]),
        ("scan death birth:A scan", ["incomplete"]),
        ("scan node birth:A scan", ["incomplete"]),
        ("scan birth:A restart scan lot:B scan", ["incomplete", "conforms"]),
        ("scan death", ["incomplete"]),
        ("scan lost other", ["incomplete"]),
        ("scan death birth:B scan", ["incomplete", "incomplete"]),
        ("scan death birth:A lot:B scan", ["incomplete", "conforms"]),
        ("scan end death birth:A lot:B scan", ["conforms", "conforms"]),
    ],
)
@pytest.mark.parametrize("in_one_batch", [False, True])
def test_a_sparkplug_death_or_rebirth_leaves_its_lot_incomplete(
    start, gateway, script, conclusions, in_one_batch
):
    line = {
        "topic": gateway.topic("DDATA"),
        "payload": "sparkplug",
        "fields": Fields(spectrum="Spectrum", lot="Lot"),
    }
    run, spectra, waiting = start(**line), iter(good(9)), []
    messages = {
        "node": gateway.node_birth,
        "birth": lambda lot: gateway.birth(Lot=lot),
        "death": gateway.death,
        "scan": lambda: gateway.data(("Spectrum", next(spectra))),
        "lot": lambda lot: gateway.data(("Lot", lot)),
        "other": lambda: gateway.death("pump"),
    }
    for step, *lot in (word.split(":") for word in f"node birth:A {script} end".split()):
        waiting += [messages[step](*lot)] if step in messages else []
        if waiting and not (in_one_batch and step in messages):
            topics, payloads = zip(*waiting, strict=True)
            run.keep("a", run.lines["a"].judge(payloads, Now.read(), topics=topics))
            waiting = []
        if step == "restart":
            run.kill()
            run = start(**line)
        elif step == "lost":
            gateway.data()
        elif step == "end":
            run.command("end_lot")
    assert [conclude(tally(run, lot)).conclusion for lot in "AB"[: len(conclusions)]] == conclusions


def test_a_silence_that_late_readings_fill_only_in_part_is_a_gap(start, monkeypatch):
    run = start()
    send(run, "A", good(10), range(10))
    run.fall_silent()
    pass_time(monkeypatch, 600)
    run.send(good(5, seed=1), lot="A", timestamp=[BEGAN + n for n in range(10, 15)])
    run.send(good(5, seed=2), lot="A", timestamp=[BEGAN + n for n in range(600, 605)])
    assert tally(run, "A").gaps == [Gap("silence", pytest.approx(BEGAN + 14), pytest.approx(BEGAN + 600))]


@pytest.mark.parametrize(
    ("first", "conclusion"), [(1010, "incomplete"), (500, "conforms"), (1500, "conforms")]
)
def test_a_lot_that_is_under_way_when_an_outage_ends_is_incomplete(start, first, conclusion):
    run = start()
    run.send(good(10), lot="A", timestamp=[BEGAN + n for n in range(10)])
    run.journal.note_outage("a", BEGAN + 9, BEGAN + 1000)
    run.send(good(10, seed=1), lot="B", timestamp=[BEGAN + first + n for n in range(10)])
    run.command("end_lot")
    assert ends(run) == [("A", "incomplete"), ("B", conclusion)]


@pytest.mark.parametrize(
    ("script", "conclusion"),
    [
        ("set_lot stop read", "incomplete"),
        ("set_lot stop", "incomplete"),
        ("set_lot", "incomplete"),
        ("stop set_lot read", "conforms"),
        ("stop suppress set_lot stop read", "conforms"),
        ("stop suppress set_lot stop resume read", "conforms"),
    ],
)
def test_a_lot_that_a_command_begins_is_watched_from_that_command(start, monkeypatch, script, conclusion):
    run = start()
    run.send(good(10))
    for step in script.split():
        if step == "stop":
            run.fall_silent()
            pass_time(monkeypatch, 600)
        elif step == "read":
            run.send(good(10, seed=1))
        else:
            run.command(step, **{"lot": "A"} if step == "set_lot" else {})
    run.command("end_lot")
    assert ends(run) == [("A", conclusion)]


def test_readings_missing_after_a_command_s_end_correct_the_conclusion(start):
    run = start()
    run.command("set_lot", lot="A")
    run.send(good(10), sequence=range(10))
    run.command("set_lot", lot="B")
    run.send(good(10, seed=1), sequence=range(15, 25))
    run.command("end_lot")
    assert ends(run) == [("A", "conforms"), ("A", "incomplete"), ("B", "incomplete")]


@pytest.mark.parametrize("height", [0.02, 0.1])
def test_a_good_lot_conforms_though_it_runs_in_turn_with_a_bad_one(start, height):
    run, spectra = start(), np.stack([foreign(300, height=height), good(300, seed=3)], axis=1)
    send(run, "bad", foreign(10, seed=2, height=height), range(10))
    send(run, ["bad", "good"] * 300, spectra.reshape(600, -1), range(10, 610))
    found = [conclude(tally(run, lot)).conclusion for lot in ("bad", "good")]
    assert found == ["does_not_conform", "conforms"]


@pytest.mark.parametrize("batch", [1, 50])
def test_lots_that_run_in_turn_end_once_and_share_a_gap(start, batch):
    run, spectra = start(), good(130)
    send(run, ["A", "B", "C"] * 20, spectra[:60], range(60), batch=batch)
    assert ends(run) == (
        [("A", "conforms"), ("B", "conforms"), ("A", None), ("B", None)] if batch == 1 else []
    )
    run.kill()
    run = start()
    assert lot_record(run, "B").running
    send(run, ["A", "B", "C"] * 20, spectra[60:120], range(70, 130), batch=batch)
    assert ends(run) == []
    send(run, "D", good(120, seed=1), range(130, 250), batch=batch)
    assert ends(run) == [(lot, "incomplete") for lot in "ABC"]


@pytest.mark.parametrize("restarts", [0, 3])
def test_restarts_do_not_change_which_lots_are_in_turn(start, restarts):
    run, spectra = start(), good(110)
    send(run, [*"ABCAB"], spectra[:5], range(5))
    for number in range(5, 8):
        if restarts:
            run.stop()
            run = start()
        run.send(spectra[[number]], lot="B", sequence=number, timestamp=BEGAN + number)
    send(run, [*"DDC"], spectra[8:11], range(8, 11), batch=1)
    send(run, "E", spectra[11:13], [11, 13], batch=1)
    assert [lot for lot in "ABCDE" if tally(run, lot).missing] == [*"ABCDE"]


def test_a_good_lot_that_tips_the_alarm_of_the_lot_before_is_not_blamed_for_it(start):
    settings = {"quality": QualitySettings(rejects=5, of_last=5)}
    run = start(**settings)
    send(run, "A", np.vstack([good(200), foreign(4)]), range(204))
    run.command("end_lot")
    assert ends(run) == [("A", "conforms")]
    run.kill()
    run = start(**settings)
    send(run, "B", np.vstack([foreign(1, seed=2), good(200, seed=2)]), range(204, 405))
    run.command("end_lot")
    assert ends(run) == [("A", "does_not_conform"), ("B", "conforms")]
    (stretch,) = tally(run, "A").stretches
    assert (stretch.first.number <= 200, stretch.raised.number) == (True, 204)


def test_a_good_product_s_lot_does_not_uphold_the_alarm_of_another_product(start, two_classes):
    run = start(model=two_classes)
    for turn in range(6):
        run.send(foreign(20, seed=turn, height=0.03), lot="bad", product="plain")
        run.send(foreign(20, seed=10 + turn), lot="good", product="spiked")
    found = [conclude(tally(run, lot)).conclusion for lot in ("bad", "good")]
    assert found == ["does_not_conform", "conforms"]


def test_a_short_lot_that_is_mostly_rejected_is_incomplete(start):
    run = start()
    send(run, "wrong", foreign(2, height=1), range(2))
    send(run, "good", good(2), range(2, 4))
    assert [conclude(tally(run, lot)).conclusion for lot in ("wrong", "good")] == ["incomplete", "conforms"]


def test_the_open_lot_of_a_removed_line_ends_incomplete(start):
    run = start()
    send(run, "A", good(10), range(10))
    run.keep("a", run.lines["a"].retire(Now.read()))
    assert ends(run) == [("A", "incomplete")]


@pytest.mark.parametrize(
    ("step", "pause", "planned", "conclusion"),
    [(1, 3600, False, "incomplete"), (1, 3600, True, "conforms"), (120, 600, False, "conforms")],
)
def test_a_hole_among_late_readings_is_a_gap_unless_planned_or_usual(start, step, pause, planned, conclusion):
    run, times = start(), BEGAN + step * np.arange(20) + pause * (np.arange(20) >= 10)
    run.send(good(10), lot="A", timestamp=times[:10].tolist())
    if planned:
        run.command("suppress", kind="silence")
        run.command("resume", kind="silence")
    run.send(good(10, seed=1), lot="A", timestamp=times[10:].tolist())
    assert conclude(tally(run, "A")).conclusion == conclusion


@pytest.mark.parametrize("before", ["hiccup", "restart", "first reading"])
def test_a_hole_among_late_readings_shows_whatever_came_before_it(start, before):
    run, times = start(), BEGAN + np.arange(20) + 50 * (np.arange(20) >= 10) * (before == "hiccup")
    lots = ["other"] * 19 + ["A"] if before == "first reading" else "A"
    run.send(good(20), lot=lots, timestamp=times.tolist())
    if before == "restart":
        run.stop()
        run = start()
    run.send(good(1, seed=1), lot="A", timestamp=times[-1] + 600)
    assert [gap.kind for gap in tally(run, "A").gaps] == ["no_readings"]


@pytest.mark.parametrize("seed", range(4))
def test_the_latest_event_of_every_lot_agrees_with_its_record(start, monkeypatch, seed):
    """Lots follow each other, run in turn and return, among faults, gaps, commands, kills and repeats."""
    monkeypatch.setattr(pending, "MOST_ROWS", 64)
    rng, run, events, number, sent = np.random.default_rng(seed), start(), [], 0, 0
    for step in range(25):
        count, names = (
            rng.choice([1, 5, 40, 130]),
            rng.choice([f"L{step + k}" for k in range(6)], rng.integers(1, 4)).tolist(),
        )
        spectra = foreign(count, seed=step, height=rng.choice([0, 0, 0, 0.015, 0.1]))
        number += int(rng.random() < 0.1)
        lots, numbers = [names[n % len(names)] for n in range(count)], range(number, number + count)
        send(run, lots, spectra, numbers, batch=rng.choice([1, 50]))
        number, sent = number + count, sent + count
        if (action := rng.choice(["", "", "kill", "stop", "end_lot"])) == "end_lot":
            run.command("end_lot")
        elif action:
            events += run.settle()
            getattr(run, action)()
            run = start()
            send(run, lots, spectra, numbers)
    run.command("end_lot")
    latest = {event.lot: event.conclusion for event in [*events, *run.settle()] if event.type == "lot"}
    assert latest == {lot: lot_record(run, lot).conclusion for lot in {r.row.lot for r in run.readings()}}
    assert sum(tally(run, lot).readings for lot in latest) == sent
    assert {gap.kind for lot in latest for gap in tally(run, lot).gaps} <= {"missing"}
