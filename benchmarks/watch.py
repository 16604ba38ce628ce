"""`watch` on a large folder, with a daemon that judges its readings."""

import statistics
import sys
import time
from functools import partial

from made_up import axis, good
from measure import digits, heading, show
from plant import Process, wait_for
from rig import Rig, share_of_a_core
from spectrawatch_trainer import Dataset

POINTS, FILES, NEW = 1024, 100_000, 7


def run(folder):
    (scans := folder / "scans").mkdir()
    for number in range(FILES):
        (scans / f"old-{number}.csv").touch()
    with Rig(folder) as rig:
        rig.daemon({"a": {"model": rig.model(Dataset.of(good(200, POINTS), axis=axis(POINTS)))}}).start()
        words = [
            "watch",
            scans,
            "--broker",
            rig.broker.url,
            "--topic",
            "plant/a",
            "--state-dir",
            folder / "place",
        ]
        watcher = Process([sys.executable, "-m", "spectrawatch", *words], folder / "watch.log")
        watcher.spawn()
        rig.callback(watcher.kill)
        wait_for(lambda: "watching" in watcher.log, 120)
        waits = [until_verdict(rig, scans, number) for number in range(NEW)]
        idle = share_of_a_core(watcher.process, partial(time.sleep, 60))
    heading(f"In a folder of {FILES:,}")
    show(
        "From a whole file to its verdict",
        f"{digits(statistics.median(waits))} s, at most {digits(max(waits))} s",
    )
    show("Between files", f"{idle:.1%} of a core")


def until_verdict(rig, scans, number):
    points = zip(axis(POINTS), good(1, POINTS, 1 + number)[0], strict=True)
    time.sleep(0.13 * number)  # so that files fall at all moments between two looks
    (scans / f"new-{number}.csv").write_text("".join(f"{x},{y:.6f}\n" for x, y in points))
    began = time.perf_counter()
    verdict = rig.instrument.verdicts(number + 1)[number]
    assert verdict["verdict"] != "invalid", verdict
    return time.perf_counter() - began
