"""The daemon under a backlog."""

from functools import partial

import numpy as np

from made_up import good
from measure import BESIDE, digits, heading, medians, show, show_beside
from rig import Rig, float32_readings, json_readings

POINTS, BACKLOG, COMPONENTS, IN_A_MESSAGE = 1024, 8000, 4, 32
REFERENCE, SPECTRA = good(200, POINTS, seed=1), good(BACKLOG, POINTS, seed=2)
TEXTS = json_readings(SPECTRA[:256], BACKLOG)


def run(folder):
    with Rig(folder) as rig:
        line, cost = {"model": rig.model(REFERENCE)}, partial(microseconds, rig)
        binary = line | {"payload": "float32"}
        plain, text, single = medians(
            lambda: cost(TEXTS, line, peer=[]),
            lambda: cost(TEXTS, line),
            lambda: cost(float32_readings(SPECTRA), binary),
        )
        heading(*BESIDE)
        show_beside("JSON, default model", text, plain, "µs")
        show_beside("float32, beside the peer on JSON", single, plain, "µs")
        beside_ddsimca(rig)
        heading("SpectraWatch")
        many = binary | {"spectra_per_message": IN_A_MESSAGE}
        batch = cost(float32_readings(SPECTRA, IN_A_MESSAGE) * 8, many) / IN_A_MESSAGE
        show(f"float32, {IN_A_MESSAGE} spectra a message", f"{digits(batch)} µs a spectrum")
        with rig.running(line) as daemon:
            daemon.backlog(json_readings(SPECTRA[:256], 30_000))
            show("Resident after a backlog of 30,000", f"{daemon.megabytes:.0f} MB")


def microseconds(rig, messages, line, peer=None):
    with rig.running(line, peer=peer) as daemon:
        return 1e6 * daemon.backlog(messages)


def beside_ddsimca(rig):
    line = {"model": rig.model(REFERENCE, method="dd-simca", components=COMPONENTS, preprocess="none")}
    np.save(file := rig.folder / "reference.npy", REFERENCE)
    ours, theirs = medians(
        lambda: microseconds(rig, TEXTS, line),
        lambda: microseconds(rig, TEXTS[:1000], line, peer=[file, str(COMPONENTS)]),
        rounds=3,
    )
    show_beside(
        f"JSON, `dd-simca` of {COMPONENTS} components, beside the loop on ddsimca", ours, theirs, "µs"
    )
