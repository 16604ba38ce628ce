"""The daemon on a real Mosquitto: 1,024 points, QoS 1, MQTT 5."""

import time
from functools import partial

import numpy as np

from made_up import good
from measure import digits, medians, show, show_beside
from rig import Rig, float32_readings, json_readings, repeated

POINTS, BACKLOG, LINES = 1024, 8000, 100
REFERENCE, SPECTRA = good(200, POINTS, seed=1), good(256, POINTS, seed=2)
TEXTS = json_readings(SPECTRA)


def run(folder):
    with Rig(folder) as rig:
        line = {"model": rig.model(REFERENCE)}
        backlogs(rig, line)
        beside_ddsimca(rig, 4)
        beside_ddsimca(rig, 10)
        quiet_line(rig, line)
        many_lines(rig)


def microseconds(rig, messages, line, count=BACKLOG, peer=None):
    with rig.running(line, peer=peer) as daemon:
        return 1e6 * daemon.backlog(repeated(messages, count))


def backlogs(rig, line):
    binary, cost = line | {"payload": "float32"}, partial(microseconds, rig)
    plain, text, single, batch = medians(
        lambda: cost(TEXTS, line, peer=[]),
        lambda: cost(TEXTS, line),
        lambda: cost(float32_readings(SPECTRA), binary),
        lambda: cost(float32_readings(SPECTRA, 32), binary | {"spectra_per_message": 32}, 2000),
    )
    show_beside("CPU a reading, JSON, default model", text, "plain loop", plain, "us")
    show_beside("CPU a reading, float32", single, "plain loop on JSON", plain, "us")
    show("float32, 32 spectra a message", f"{digits(32e6 / batch)} spectra/s a core")
    with rig.running(line) as daemon:
        daemon.backlog(repeated(TEXTS, 30_000))
        show("Resident after a backlog of 30,000", f"{daemon.megabytes:.0f} MB")


def beside_ddsimca(rig, components):
    """ddsimca's time grows with the components, and ours hardly."""
    line = {"model": rig.model(REFERENCE, method="dd-simca", components=components, preprocess="none")}
    np.save(file := rig.folder / "reference.npy", REFERENCE)
    ours, theirs = medians(
        lambda: microseconds(rig, TEXTS, line),
        lambda: microseconds(rig, TEXTS, line, 1500, peer=[file, str(components)]),
    )
    show_beside(f"CPU a reading, dd-simca, {components} components", ours, "loop with ddsimca", theirs, "us")


def quiet_line(rig, line):
    def latency(peer):
        with rig.running(line, peer=peer) as daemon:
            return 1e3 * np.quantile(daemon.stream(repeated(TEXTS, 1000), 100), 0.99)

    def start(peer):
        with rig.running(line, peer=peer) as daemon:
            return daemon.start_seconds

    ours, theirs = medians(lambda: latency(None), lambda: latency([]), rounds=3)
    show_beside("p99 latency at 100 readings/s", ours, "plain loop", theirs, "ms")
    ours, theirs = medians(lambda: start(None), lambda: start([]))
    show_beside("Start to ready", ours, "plain loop", theirs, "s")
    with rig.running(line) as daemon:
        show("Idle", f"{daemon.share_of_a_core(lambda: time.sleep(10)):.3%} of a core")


def many_lines(rig):
    lines = [{"model": rig.model(good(200, POINTS, seed))} for seed in range(10, 10 + LINES)]
    with rig.running(*lines) as daemon:
        share = daemon.share_of_a_core(lambda: daemon.stream(repeated(TEXTS, 150 * LINES), 10 * LINES))
        show(
            f"{LINES} lines and models, 10 readings/s each",
            f"{share:.0%} of a core, {daemon.megabytes:.0f} MB",
        )
