"""Clocks, and the printed form of a result."""

import statistics
import subprocess
import sys
import time

import numpy as np

from made_up import axis

ROUNDS = 5
BESIDE = ("SpectraWatch", "Peer", "Times as fast")
# A child starts with its parent's peak memory, so a small process of its own starts the command.
MEASURED = """
import resource, subprocess, sys, time
began = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e6)
"""


def seconds(work):
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def medians(*measures, rounds=ROUNDS):
    """Each measure's median. They take turns, so that a slow spell of the machine hits all alike."""
    results = [[measure() for measure in measures] for _ in range(rounds)]
    return [statistics.median(each) for each in zip(*results, strict=True)]


def command(*words):
    """The seconds and the peak megabytes of one `spectrawatch` command."""
    ours = [sys.executable, "-m", "spectrawatch", *map(str, words)]
    done = subprocess.run([sys.executable, "-c", MEASURED, *ours], capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return tuple(map(float, done.stdout.split()))


def table(path, spectra, **columns):
    """A CSV file with six decimals, as instruments write them. `columns` come before the spectrum."""
    columns = {
        "id": [f"s{number}" for number in range(len(spectra))],
        "class": ["good"] * len(spectra),
    } | columns
    values = ",".join(["%.6f"] * spectra.shape[1])
    with path.open("w") as file:
        print(*columns, *axis(spectra.shape[1]), sep=",", file=file)
        for *labels, row in zip(*columns.values(), spectra, strict=True):
            print(*labels, values % tuple(row), sep=",", file=file)
    return path


def digits(value):
    return (
        f"{value:,.0f}" if value >= 100 else np.format_float_positional(value, 3, fractional=False, trim="-")
    )


def heading(*columns):
    """Begin a table in the form that docs/performance.md has."""
    print(f"\n| | {' | '.join(columns)} |\n|---|{'---|' * len(columns)}")


def show(what, *figures):
    print("|", " | ".join((what, *figures)), "|", flush=True)


def show_beside(what, ours, theirs, unit):
    show(what, f"{digits(ours)} {unit}", f"{digits(theirs)} {unit}", f"{theirs / ours:.1f}")
