"""Made-up spectra whose truth is known, and the command line as a user runs it."""

import csv
import io
import subprocess
import sys

import numpy as np
from scipy.signal import lfilter


def axis(points):
    return np.linspace(1000, 2000, points).round(3)


def peak(points, centre, width=15):
    return np.exp(-0.5 * ((axis(points) - centre) / width) ** 2)


def good(n, points=96, seed=0, memory=0.0):
    """Three peaks of varying height on a varying offset. `memory` correlates a row with the one before."""
    rng = np.random.default_rng(seed)
    shapes = np.array(
        [peak(points, 1250, 60), peak(points, 1500, 40), peak(points, 1780, 80), np.ones(points)]
    )
    drift = lfilter([np.sqrt(1 - memory**2)], [1, -memory], rng.normal(size=(n + 100, 4)), axis=0)[100:]
    return np.array([0.8, 0.5, 1.0, 0.3]) * (1 + 0.04 * drift) @ shapes + rng.normal(0, 0.003, (n, points))


def foreign(n, points=96, seed=1, height=0.1):
    """Good product with a new peak at 1370."""
    return good(n, points, seed) + height * peak(points, 1370)


def maturing(stages, seed=0):
    """Good product at stages from 0 to 600: one new peak rises early, and another late."""
    done = np.asarray(stages)[:, None] / 600
    return (
        good(len(done), seed=seed)
        + (1 - np.exp(-3 * done)) * peak(96, 1370, 35)
        + done**2 / 2 * peak(96, 1630, 30)
    )


def batches(count, seed=0, readings=40):
    """Spectra, lots and ages of good batches that run up to 20% faster or slower, sampled at random."""
    rng = np.random.default_rng(seed)
    stages, paces = np.sort(rng.uniform(0, 600, (count, readings))), rng.uniform(0.8, 1.2, (count, 1))
    lots = np.repeat([f"b{number}" for number in range(count)], readings)
    return maturing(stages.ravel(), seed), lots, (stages / paces).ravel()


def write_csv(path, spectra, **columns):
    """A clean table. `columns` come before the spectrum; ids are s0, s1, ... unless given."""
    columns = {"id": [f"s{i}" for i in range(len(spectra))], **columns}
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow([*columns, *axis(spectra.shape[1])])
        for *labels, row in zip(*columns.values(), spectra.tolist(), strict=True):
            writer.writerow([*labels, *row])
    return path


def spectrawatch(*words, status=0, **options):
    done = subprocess.run(
        [sys.executable, "-m", "spectrawatch", *map(str, words)], capture_output=True, text=True, **options
    )
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done


def rows(text):
    return list(csv.DictReader(io.StringIO(text)))
