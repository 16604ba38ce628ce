"""Records out of a usual history, and out of one ten times as large."""

import json
import time
from contextlib import closing
from functools import partial

import numpy as np

from made_up import good
from measure import command, digits, heading, medians, seconds, show
from rig import Rig
from spectrawatch.journal import database
from spectrawatch.journal.segment import MOST_ROWS, Frame, Position, Segment
from spectrawatch.lots.rows import Basis, Row

POINTS, SIZES, READINGS_A_LOT, RATE = 256, (600_000, 6_000_000), 10_000, 1
WEEK = 7 * 86_400


def run(folder):
    with Rig(folder) as rig:
        model = rig.model(good(200, POINTS))
        small, large = (figures(rig, model, stored) for stored in SIZES)
    heading(*(f"{stored:,} readings" for stored in SIZES))
    for what in small:
        show(what, small[what], large[what])


def figures(rig, model, stored):
    daemon = rig.daemon({"a": {"model": model}}, name=f"edge-{stored}")
    state, config = rig.folder / daemon.settings["state_dir"], daemon.config
    build(state, stored)
    found = {"Bytes a stored verdict": digits((state / database.FILE).stat().st_size / stored)}
    commands = {
        f"`history --lot`, {READINGS_A_LOT:,} readings": ("history", config, "--lot", "L30"),
        "`lot --out`, the same lot": ("lot", config, "a", "L30", "--out", rig.folder / "lot.html"),
        "`lot --since`, all readings": ("lot", config, "a", "--since", "2001-01-01"),
    }
    for what, words in commands.items():
        found[what] = f"{digits(*medians(lambda words=words: command(*words)[0], rounds=3))} s"
    week = partial(daemon.start().get, f"/history/chart.json?line=a&since={time.time() - WEEK:.0f}")
    assert sum(json.loads(week()[1])["points"]["readings"]) > 0.9 * WEEK * RATE
    found["The page's chart of the last week"] = f"{digits(*medians(partial(seconds, week)))} s"
    daemon.kill()
    return found


def build(state, stored):
    """Blocks as the daemon makes them, with no spectra."""
    state.mkdir()
    rng, began = np.random.default_rng(0), time.time() - stored / RATE
    basis = Basis(100_000, "model", points=POINTS, alphas={"good": 0.05})
    with closing(database.open_to_write(state)) as connection, connection:
        connection.execute("INSERT INTO lines (line, state) VALUES ('a', '{}')")
        for start in range(0, stored, MOST_ROWS):
            rows = [
                Row(f"r{n}", began + n / RATE, began + n / RATE, "reject" if ratio > 1 else "accept", ratio)
                for n, ratio in enumerate(rng.lognormal(-0.33, 0.2, MOST_ROWS).tolist(), start)
            ]
            for n, row in enumerate(rows, start):
                row.lot, row.sequence, row.checksum = f"L{n // READINGS_A_LOT}", n, hash(row.ratio) % 2**32
            segment = Segment(state, "a", start, basis)
            segment.add(Frame(rows, [], Position(), b""))
            block, lots = segment.block()
            block.insert(connection, lots)
