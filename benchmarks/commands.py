"""Whole commands, from CSV files, with the default model."""

from made_up import good
from measure import command, digits, show, table


def timed(what, *words):
    time, megabytes = command(*words)
    show(what, f"{digits(time)} s, {digits(megabytes)} MB")


def run(folder):
    model, file = folder / "model", folder / "spectra.csv"
    timed("train --help", "train", "--help")
    for rows, points in ((20_000, 2048), (200, 1024)):
        timed(
            f"train with its report, {rows:,} x {points:,}",
            "train",
            table(file, good(rows, points)),
            "--out",
            model,
        )
    for rows in (200, 100_000):
        timed(
            f"score, {rows:,} x 1,024",
            "score",
            model,
            table(file, good(rows, 1024, seed=1)),
            "--format",
            "csv",
        )
