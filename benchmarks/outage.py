"""Catching up after a short outage and after a long one."""

import itertools
import time

import numpy as np

from made_up import good
from measure import digits, heading, show
from plant import wait_for
from rig import Rig, cpu_seconds, float32_readings

POINTS, SHORT, LONG = 128, 20_000, 300_000
# A short backlog is over in under a second, so one turn says little.
TURNS = (SHORT, SHORT, SHORT, LONG, SHORT, SHORT)
SEEDS = itertools.count(1)


def run(folder):
    with Rig(folder) as rig:
        # Receiving the verdicts here would take longer than making them.
        rig.instrument.mqtt.unsubscribe("spectrawatch/#")
        line = {"model": rig.model(good(200, POINTS)), "payload": "float32"}
        daemon = rig.daemon({"a": line}).start()
        costs = np.array([catch_up(rig, daemon, count) for count in TURNS])
    short, long = (np.median(costs[np.equal(TURNS, count)], axis=0) for count in (SHORT, LONG))
    heading(f"{SHORT:,} queued", f"{LONG:,} queued", "Ratio")
    for what, few, many in zip(("Time a reading", "CPU a reading"), short, long, strict=True):
        show(what, f"{digits(1e6 * few)} µs", f"{digits(1e6 * many)} µs", f"{many / few:.2f}")


def catch_up(rig, daemon, count):
    """The seconds and the CPU seconds a reading, from the first verdict to the last."""
    daemon.stop()
    for _ in range(count // SHORT):
        rig.instrument.publish("plant/a", *float32_readings(good(SHORT, POINTS, next(SEEDS))))
    daemon.start(until="/healthz")
    first = wait_for(lambda: daemon.metric("readings_total"))
    began, before = time.perf_counter(), cpu_seconds(daemon.process)
    while daemon.metric("readings_total") < count:
        time.sleep(0.05)
    spent = time.perf_counter() - began, cpu_seconds(daemon.process) - before
    return [seconds / (count - first) for seconds in spent]
