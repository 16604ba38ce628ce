"""A million readings, with alarms, lots, scrapes, model reloads and broker restarts."""

import shutil
import time

import numpy as np

from made_up import foreign, good
from measure import heading, show
from plant import reading, wait_for
from rig import Rig

POINTS, ROUNDS, READINGS, RESTART_EVERY = 128, 100, 10_000, 5


def run(folder):
    spectra = np.vstack(
        [good(READINGS - 60, POINTS), foreign(30, POINTS), np.zeros((10, POINTS)), good(20, POINTS)]
    )
    rows, resident = spectra.round(6).tolist(), []
    with Rig(folder, persistence="true") as rig:
        models = [rig.model(good(200, POINTS, seed)) for seed in (1, 2)]
        live = shutil.copytree(models[0], folder / "live")
        with rig.running({"model": live}) as watched:
            daemon, (line,) = watched.daemon, watched.lines
            for number in range(1, ROUNDS + 1):
                shutil.copytree(models[number % 2], live, dirs_exist_ok=True)
                if number % RESTART_EVERY == 0:
                    rig.broker.stop()
                    rig.broker.start()
                    wait_for(lambda: daemon.get("/readyz")[0] == 200)
                messages = [reading(row, id=f"{number}-{i}", lot=number) for i, row in enumerate(rows)]
                rig.instrument.publish(f"plant/{line}", *messages)
                ids = {verdict["id"] for verdict in rig.instrument.verdicts(READINGS, line)}
                assert len(ids) == READINGS, (
                    f"{READINGS - len(ids)} readings of round {number} have no verdict"
                )
                rig.instrument.received.clear()
                wait_for(lambda n=number: daemon.metric("model_loads_total", result="loaded") > n)
                daemon.get("/")
                time.sleep(0.1)
                resident.append(watched.megabytes)
            counts = [
                daemon.metric(name)
                for name in ("readings_total", "model_loads_total", "broker_connections_total")
            ]
    heading("SpectraWatch")
    show("Readings, model loads, connections", ", ".join(f"{count:,.0f}" for count in counts))
    show(
        "Resident after each tenth, MB",
        " ".join(f"{size:.1f}" for size in resident[ROUNDS // 10 - 1 :: ROUNDS // 10]),
    )
