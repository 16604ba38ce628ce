"""One daemon with many lines."""

import numpy as np

from made_up import good
from measure import heading, show
from rig import Rig, json_readings, share_of_a_core

POINTS, LINES, RATE, WARM_UP_SECONDS, SECONDS = 1024, 100, 10, 2, 10
EACH_SECOND = LINES * RATE


def run(folder):
    texts = json_readings(good(257, POINTS), EACH_SECOND * (WARM_UP_SECONDS + SECONDS))
    with Rig(folder) as rig:
        lines = [{"model": rig.model(good(200, POINTS, seed))} for seed in range(10, 10 + LINES)]
        heading("SpectraWatch")
        for models, chosen in {f"{LINES} models": lines, "one model": lines[:1] * LINES}.items():
            show(f"{LINES} lines with {models}, {RATE} readings a second each", cost(rig, chosen, texts))


def cost(rig, lines, texts):
    with rig.running(*lines) as daemon:
        first, latencies = EACH_SECOND * WARM_UP_SECONDS, []
        daemon.stream(texts[:first], EACH_SECOND)
        share = share_of_a_core(
            daemon.process, lambda: latencies.extend(daemon.stream(texts[first:], EACH_SECOND))
        )
        p99 = 1e3 * np.quantile(latencies, 0.99)
        return f"{share:.0%} of a core, {daemon.megabytes:.0f} MB, p99 latency {p99:.0f} ms"
