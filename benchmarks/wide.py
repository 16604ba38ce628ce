"""Every method through every interface, small and large. Daemon: CPU a JSON reading in a backlog."""

from functools import partial
from itertools import product

import numpy as np

from made_up import foreign, good
from measure import command, digits, seconds, table
from rig import Rig, json_readings
from spectrawatch.model import Model
from spectrawatch_trainer.methods import METHODS

SCORED = 2000
COLUMNS = ("train, s", "score 2,000, s", "Python, us", "daemon, us", "all rejected, us", "all invalid, us")


def run(folder):
    with Rig(folder) as rig:
        for rows, points in product((30, 5000), (128, 4096)):
            reference, new = good(rows, points), good(SCORED, points, seed=1)
            files = table(folder / "reference.csv", reference), table(folder / "new.csv", new)
            others = foreign(200, points, height=0.5)
            streams = [json_readings(each, SCORED) for each in (new[:200], others, np.zeros((200, points)))]
            print(f"\n  {f'{rows:,} x {points:,}':<14}", *(f"{name:>17}" for name in COLUMNS))
            for method in METHODS:
                figures = interfaces(rig, method, files, new, streams)
                print(f"  {method:<14}", *(f"{digits(figure):>17}" for figure in figures), flush=True)
            both = table(
                folder / "both.csv", np.vstack([reference, others[:30]]), ["good"] * rows + ["other"] * 30
            )
            time, _ = command("compare", both, "--reference", "good", "--no-report")
            print(f"  compare, all methods: {digits(time)} s")


def interfaces(rig, method, files, new, streams):
    model = rig.folder / "model"
    yield command("train", files[0], "--method", method, "--out", model)[0]
    yield command("score", model, files[1], "--format", "csv")[0]
    yield 1e6 * seconds(partial(Model.open(model).score, new)) / len(new)
    with rig.running({"model": model}) as daemon:
        yield from [1e6 * daemon.backlog(stream) for stream in streams]
