"""Whole commands, from CSV files, with the default model."""

from made_up import foreign, good
from measure import command, digits, heading, show, table


def timed(what, *words):
    time, megabytes = command(*words)
    show(what, f"{digits(time)} s", f"{digits(megabytes)} MB")


def run(folder):
    model, file, successor = folder / "model", folder / "spectra.csv", ("--out", folder / "successor")
    heading("Time", "Peak memory")
    timed("`train --help`", "train", "--help")
    for rows, points in ((10_000, 2048), (200, 1024)):
        timed(f"`train`, {rows:,} x {points:,}", "train", table(file, good(rows, points)), "--out", model)
        table(file, foreign(rows // 5, points, seed=1, height=0.005))
        timed(f"`update` of that, with {rows // 5:,} more", "update", model, file, *successor)
        table(file, 1.02 * good(10, points, seed=2) + 0.01)
        timed("`transfer` of that, with 10", "transfer", model, file, *successor)
        timed("`challenge` of that", "challenge", model)
    for rows in (200, 50_000):
        table(file, good(rows, 1024, seed=1))
        timed(f"`score`, {rows:,} x 1,024", "score", model, file, "--format", "csv")
