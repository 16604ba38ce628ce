"""A history that fills up."""

import time

from made_up import good
from measure import digits, heading, show
from plant import wait_for
from rig import Rig, float32_readings

POINTS, LIMIT_MEGABYTES, ROUNDS, READINGS_A_ROUND = 256, 20, 10, 50_000


def run(folder):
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
    heading("SpectraWatch")
    show(
        f"Folder after each {READINGS_A_ROUND:,} readings, limit {LIMIT_MEGABYTES} MB",
        " ".join(map(digits, sizes)),
    )
