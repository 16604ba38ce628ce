"""One daemon with many lines."""

from made_up import good
from measure import heading, show
from rig import Rig, json_readings, share_of_a_core

POINTS, LINES, RATE, SECONDS = 1024, 100, 10, 10


def run(folder):
    texts = json_readings(good(257, POINTS), LINES * RATE * (1 + SECONDS))
    with Rig(folder) as rig:
        lines = [{"model": rig.model(good(200, POINTS, seed))} for seed in range(10, 10 + LINES)]
        with rig.running(*lines) as daemon:
            each_second = LINES * RATE
            daemon.stream(texts[:each_second], each_second)
            share = share_of_a_core(daemon.process, lambda: daemon.stream(texts[each_second:], each_second))
            heading("SpectraWatch")
            what = f"{LINES} lines with {LINES} models, {RATE} readings a second each"
            show(what, f"{share:.0%} of a core, {daemon.megabytes:.0f} MB")
