"""A lot's name is used again. Its event, its record and `score` of its export conclude alike."""

import numpy as np
import pytest

from made_up import foreign, good, peak
from spectrawatch.alarms.quality_rule import QualitySettings
from spectrawatch.cli import main
from spectrawatch.journal import pending
from spectrawatch.journal.history import History, Selection
from spectrawatch.journal.reading_export import write_spectra
from spectrawatch.lots.conclusion import WORDS, conclude


@pytest.fixture
def concluded(model, tmp_path, capsys):
    """Ends lot A, and gives its conclusion once all three ways to it agree."""

    def conclusion(run, *options):
        run.command("end_lot")
        event = [event for event in run.settle() if (event.change, event.lot) == ("ended", "A")][-1]
        with History(run.folder) as history, (tmp_path / "A.csv").open("w", newline="") as file:
            assert conclude(history.lot("a", "A")).conclusion == event.conclusion
            write_spectra(history, Selection(lot="A"), file)
        assert main(["score", str(model), str(tmp_path / "A.csv"), *options]) == 0
        assert f"Lot A {WORDS[event.conclusion]}" in capsys.readouterr().out
        return event.conclusion

    return conclusion


def second_run(kind):
    """None of them raises an alarm."""
    spectra = good(2 if kind == "tiny" else 80, seed=2)
    if kind == "tiny":
        spectra[:] = foreign(2)
    elif kind == "rejects":
        spectra[::4] = foreign(20, height=0.012)
    elif kind == "invalid":
        spectra[::5] = 1.0
    return spectra


@pytest.mark.parametrize("between", [20, "end_lot"])
@pytest.mark.parametrize(
    ("kind", "conclusion"),
    [
        ("good", "conforms"),
        ("rejects", "does_not_conform"),
        ("tiny", "incomplete"),
        ("invalid", "incomplete"),
    ],
)
def test_a_long_good_run_does_not_make_up_for_a_short_bad_one(
    start, concluded, monkeypatch, between, kind, conclusion
):
    monkeypatch.setattr(pending, "MOST_ROWS", 256)
    settings = {"quality": QualitySettings(rejects=10, of_last=10)}
    run = start(**settings)
    run.send(good(600), lot="A")
    if isinstance(between, int):
        run.send(good(between, seed=1), lot="B")
    else:
        run.command(between)
    run.kill()
    run = start(**settings)
    run.send(second_run(kind), lot="A")
    assert concluded(run, "--rejects", "10", "--of-last", "10") == conclusion


@pytest.mark.parametrize(("turns", "conclusion"), [(120, "conforms"), (30, "incomplete")])
def test_each_blend_of_one_name_must_reach_its_own_end_point(start, concluded, turns, conclusion):
    run = start(end_point=True)
    uneven = 0.4 * 0.5 ** (np.arange(120) / 8) * np.random.default_rng(0).normal(size=120)
    for seed, (lot, count) in enumerate([("A", 120), ("B", 70), ("A", turns)]):
        run.send((good(120, seed=seed) + uneven[:, None] * peak(96, 1370, 25))[:count], lot=lot)
    assert concluded(run, "--end-point") == conclusion


@pytest.mark.parametrize(
    ("unreadable", "lost", "conclusion"), [(1, 0, "conforms"), (1, 1, "incomplete"), (50, 0, "incomplete")]
)
def test_the_export_of_an_unwatched_lot_does_not_conform(start, concluded, unreadable, lost, conclusion):
    run = start()
    run.send(good(50), lot="A", sequence=range(50))
    run.judge([b"garbage %d" % n for n in range(unreadable)])
    run.send(good(50, seed=1), lot="A", sequence=range(50 + lost, 100 + lost))
    assert concluded(run) == conclusion
