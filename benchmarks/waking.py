"""The daemon waking for each reading."""

import time
from functools import partial

import numpy as np

from made_up import good
from measure import BESIDE, heading, show, show_beside
from rig import Rig, json_readings, share_of_a_core

POINTS, ROUNDS, SECONDS, WARM_UP = 1024, 3, 5, 60
# The daemon stores a stream's last readings once it has paused, and that belongs to their cost.
PAUSE_SECONDS = 0.3
TEXTS = json_readings(good(256, POINTS, seed=2), WARM_UP + 110 * SECONDS)
ROWS = {
    "CPU a reading at 10 a second": "µs",
    "CPU a reading at 100 a second": "µs",
    "p99 from sending to the verdict, at 100 a second": "ms",
    "Start to ready": "s",
}


def run(folder):
    with Rig(folder) as rig:
        line = {"model": rig.model(good(200, POINTS, seed=1))}
        turns = [[figures(rig, line, peer) for peer in (None, [])] for _ in range(ROUNDS)]
        heading(*BESIDE)
        for (what, unit), ours, theirs in zip(ROWS.items(), *np.median(turns, axis=0), strict=True):
            show_beside(what, ours, theirs, unit)
        with rig.running(line) as daemon:
            time.sleep(1)
            idle = share_of_a_core(daemon.process, partial(time.sleep, 5))
        show("Idle", f"{idle:.2%} of a core", "", "")


def figures(rig, line, peer):
    """In the order of `ROWS`."""
    with rig.running(line, peer=peer) as daemon:
        daemon.stream(TEXTS[:WARM_UP], 40)
        time.sleep(PAUSE_SECONDS)
        costs, rest = [], TEXTS[WARM_UP:]
        for rate in (10, 100):
            count, before = rate * SECONDS, daemon.cpu_seconds
            latencies, rest = daemon.stream(rest[:count], rate), rest[count:]
            time.sleep(PAUSE_SECONDS)
            costs.append(1e6 * (daemon.cpu_seconds - before) / count)
        return *costs, 1e3 * np.quantile(latencies, 0.99), daemon.start_seconds
