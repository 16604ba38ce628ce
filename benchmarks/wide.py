"""Every method through every interface. Commands in seconds; from Python and in the daemon, µs a spectrum."""

from functools import partial

import numpy as np

from made_up import foreign, good
from measure import command, digits, heading, seconds, show, table
from rig import Rig, json_readings
from spectrawatch.model import Model
from spectrawatch_trainer.methods import METHODS

SHAPES, SCORED, DIFFERENT = ((30, 128), (300, 3000), (5000, 700)), 2000, 200
COMMANDS = ("train", "update", "transfer", "challenge", f"score {SCORED:,}", f"--explain {DIFFERENT}")
READINGS = ("Python", "Daemon", "All rejected", "All invalid")


def run(folder):
    with Rig(folder) as rig:
        for rows, points in SHAPES:
            print(f"\n{rows:,} x {points:,}")
            one_shape(rig, good(rows, points))


def one_shape(rig, reference):
    rows, points = reference.shape
    model, successor = rig.folder / "model", ("--out", rig.folder / "successor", "--force")
    new, others = good(SCORED, points, seed=1), foreign(DIFFERENT, points, height=0.5)
    tables = {
        "reference": reference,
        "more": foreign(max(rows // 5, 10), points, seed=2, height=0.005),
        "moved": 1.02 * good(10, points, seed=3) + 0.01,
        "new": new,
        "others": others,
    }
    files = {name: table(rig.folder / f"{name}.csv", spectra) for name, spectra in tables.items()}
    streams = [json_readings(each, SCORED) for each in (new[:DIFFERENT], others, np.zeros_like(others))]
    heading(*COMMANDS, *READINGS)
    for method in METHODS:
        commands = [
            ("train", files["reference"], "--method", method, "--out", model, "--force"),
            ("update", model, files["more"], *successor),
            ("transfer", model, files["moved"], *successor),
            ("challenge", model),
            ("score", model, files["new"], "--format", "csv"),
            ("score", model, files["others"], "--explain"),
        ]
        figures = [command(*words)[0] for words in commands]
        figures.append(1e6 * seconds(partial(Model.open(model).score, new)) / len(new))
        with rig.running({"model": model}) as daemon:
            figures += [1e6 * daemon.backlog(stream) for stream in streams]
        show(f"`{method}`", *map(digits, figures))
    classes = ["good"] * rows + ["other"] * 30
    both = table(rig.folder / "both.csv", np.vstack([reference, others[:30]]), **{"class": classes})
    heading("Seconds")
    for what, *words in (
        (
            "`compare`, all methods, 2 splits",
            "compare",
            both,
            "--reference",
            "good",
            "--repeats",
            2,
            "--out",
            rig.folder / f"compared-{rows}",
        ),
        ("`inspect` of the reference", "inspect", files["reference"]),
        ("`inspect` of a model", "inspect", model),
        ("`score --report`", "score", model, files["new"], "--report", rig.folder / f"run-{rows}.html"),
        (
            "`train --trajectory`",
            "train",
            lots(rig.folder, reference),
            "--trajectory",
            "--out",
            model,
            "--force",
        ),
    ):
        show(what, digits(command(*words)[0]))


def lots(folder, reference):
    """At least 120 spectra as twelve batches, in each of which a new peak rises."""
    rows, points = max(len(reference), 120), reference.shape[1]
    lot, age = np.divmod(np.arange(rows) * 1200 // rows, 100)
    spectra = foreign(rows, points, height=age[:, None] / 100)
    return table(folder / "lots.csv", spectra, lot=lot, elapsed=age)
