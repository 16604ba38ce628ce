"""The history: a state folder that fills up, and records out of ten million readings."""

import time
from contextlib import closing

import numpy as np
import yaml

from made_up import good
from measure import command, digits, medians, seconds, show
from plant import wait_for
from rig import Rig, float32_readings
from spectrawatch.journal import database
from spectrawatch.journal.history import History, Selection
from spectrawatch.journal.segment import MOST_ROWS, Frame, Position, Segment
from spectrawatch.lots.rows import Basis, Row

POINTS, LIMIT_MEGABYTES, ROUNDS, READINGS_A_ROUND = 256, 20, 10, 50_000
STORED, READINGS_A_LOT, RATE = 10_000_000, 10_000, 10


def run(folder):
    fill(folder)
    state = folder / "large"
    began = build(state)
    config = folder / "large.yaml"
    settings = {"name": "edge", "broker": {"url": "mqtt://127.0.0.1"}, "state_dir": str(state)}
    config.write_text(yaml.safe_dump(settings | {"lines": {"a": {"topic": "a", "model": "model"}}}))
    show("Bytes a stored verdict", digits((state / database.FILE).stat().st_size / STORED))
    commands = {
        f"`history --lot`, {READINGS_A_LOT:,} of {STORED:,} readings": ("history", config, "--lot", "L500"),
        "`lot --out`, the same lot": ("lot", config, "a", "L500", "--out", folder / "lot.html"),
        "`lot --since`, all of them": ("lot", config, "a", "--since", "2001-01-01"),
    }
    for what, words in commands.items():
        show(what, f"{digits(*medians(lambda words=words: command(*words)[0], rounds=3))} s")
    with History(state) as history:
        week = Selection(since=began, until=began + 7 * 86_400)
        show(
            f"A chart of a week at {RATE} a second", f"{digits(seconds(lambda: history.chart('a', week)))} s"
        )


def fill(folder):
    with Rig(folder) as rig:
        line = {"model": rig.model(good(200, POINTS)), "payload": "float32", "spectra_per_message": 50}
        daemon = rig.daemon({"a": line}, history={"max_megabytes": LIMIT_MEGABYTES}).start()
        sizes = []
        for number in range(1, ROUNDS + 1):
            rig.instrument.publish("plant/a", *float32_readings(good(READINGS_A_ROUND, POINTS, number), 50))
            wait_for(lambda n=number: daemon.metric("readings_total") == n * READINGS_A_ROUND, 120)
            time.sleep(1.5)
            rig.instrument.received.clear()
            sizes.append(
                sum(file.stat().st_blocks * 512 for file in (folder / "edge-state").rglob("*")) / 1e6
            )
    show(
        f"Folder after each {READINGS_A_ROUND:,} readings, limit {LIMIT_MEGABYTES} MB",
        " ".join(map(digits, sizes)),
    )


def build(state):
    """Blocks as the daemon makes them, with no spectra. Gives the time of the first reading."""
    state.mkdir()
    rng, began = np.random.default_rng(0), time.time() - STORED / RATE
    basis = Basis(100_000, "model", points=POINTS, alphas={"good": 0.05})
    with closing(database.open_to_write(state)) as connection, connection:
        connection.execute("INSERT INTO lines (line, state) VALUES ('a', '{}')")
        for start in range(0, STORED, MOST_ROWS):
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
    return began
