import numpy as np
import pytest

from made_up import foreign, good
from plant import wait_for
from spectrawatch.journal import repair
from spectrawatch.journal.history import History
from spectrawatch.lots.conclusion import conclude

PAGE = 4096


def zero_page(content, text):
    start = content.rindex(text) // PAGE * PAGE
    return content[:start] + bytes(PAGE) + content[start + PAGE :]


DAMAGES = {
    "header": lambda content: bytes(PAGE) + content[PAGE:],
    "cut short": lambda content: content[: len(content) // PAGE // 2 * PAGE],
    "page of events": lambda content: zero_page(content, b'"change":"cleared"'),
    "state": lambda content: content.replace(b'{"panel":{', b'{"panel";{'),
    "no UTF-8": lambda content: content.replace(b'{"panel":{', b'{"pan\xffl":{'),
    "oldest event": lambda content: content.replace(b'"change":"loaded"', b'#change":"loaded"'),
    "lot": lambda content: zero_page(content, b"first_arrival"),
}


@pytest.fixture
def stopped(start):
    run = start()
    for lot in range(20):
        run.send(np.vstack([good(30, seed=lot), foreign(6, seed=lot)]), lot=f"L{lot}")
    run.command("shelve", kind="data", seconds=3600)
    run.stop()
    return run


def restart(start):
    run = start()
    wait_for(lambda: any("damaged" in event.change for event in run.settle()))
    return run


def states(run):
    return [alarm.state for alarm in run.lines["a"].alarms.alarms.values()]


@pytest.mark.parametrize("damage", DAMAGES)
def test_a_damaged_journal_is_found_and_set_aside_and_the_rest_is_saved(start, stopped, damage):
    file = stopped.folder / "journal.sqlite"
    assert repair.find_damage(stopped.folder) is None
    file.write_bytes(damaged := DAMAGES[damage](file.read_bytes()))
    assert repair.find_damage(stopped.folder)
    run = restart(start)
    assert states(run) == (
        ["returned_unacknowledged", "normal", "normal"]
        if damage in ("header", "state", "no UTF-8")
        else ["unacknowledged", "shelved", "normal"]
    )
    run.send(good(50, seed=99), lot="after")
    run.send(good(50, seed=98), lot="next")
    assert run.stop()
    assert repair.find_damage(run.folder) is None
    (aside,) = run.folder.glob("damaged-*/journal.sqlite")
    assert aside.read_bytes() == damaged or damage in ("oldest event", "lot")  # found after the first writes
    with History(run.folder) as history:
        saved = {event for (event,) in history.query("SELECT id FROM events")}
        lost = sum(event.id not in saved for event in stopped.events if event.type != "lot")
        assert lost <= {"header": 50, "cut short": 50, "page of events": 8, "oldest event": 1}.get(damage, 0)
        old = [history.lot("a", f"L{lot}") for lot in range(20)]
        assert all(conclude(lot).conclusion != "conforms" for lot in old if lot)
        assert conclude(history.lot("a", "next")).conclusion == "conforms"


@pytest.mark.parametrize("damage", ["torn end", "byte"])
def test_a_log_is_read_up_to_its_damage_which_leaves_the_lot_incomplete(start, damage):
    run = start()
    run.send(good(100), lot="L", batch=10)
    run.kill()
    (log,) = run.folder.glob("open/*")
    content = log.read_bytes()
    log.write_bytes(content[:-100] if damage == "torn end" else content[:-100] + b"\xc1" + content[-99:])
    run = start() if damage == "torn end" else restart(start)
    assert len(run.readings()) == 90
    with History(run.folder) as history:
        # A torn end was never acknowledged, so the broker delivers it again.
        assert (
            bool(history.lot("a", "L").gaps)
            == bool(list(run.folder.glob("damaged-*/*")))
            == (damage == "byte")
        )


def test_a_damaged_spectrum_is_left_out_and_never_given_wrong(start):
    run = start()
    run.send(good(5))
    run.stop()
    (file,) = run.folder.glob("spectra/*")
    content = bytearray(file.read_bytes()[:-1])
    content[96 * 4 + 3] ^= 1
    file.write_bytes(content)
    assert [r.spectrum is not None for r in run.readings(spectra=True)] == [True, False, True, True, False]
