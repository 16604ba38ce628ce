"""Opening a bundle: nothing is used until its format, digests and self-test hold."""

import hashlib
import math
from array import array
from bisect import bisect_right
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path

import msgspec
import numpy as np

from spectrawatch.base.arrays import Array
from spectrawatch.errors import UserError
from spectrawatch.model.limit_file import FORMAT_VERSION, LimitFile
from spectrawatch.model.runtime import Graph
from spectrawatch.model.signal_faults import SignalCheck

MODEL, EXPLAIN, LIMITS, REPORT = "model.onnx", "explain.onnx", "limits.json", "report.html"
REFERENCE = "reference.npz"
SELF_TEST_TOLERANCE = 1e-3


class BundleError(UserError):
    """A bundle is missing, damaged or too new."""


def short_digest(content: bytes) -> str:
    """16 hexadecimal digits of the SHA-256 digest."""
    return hashlib.sha256(content).hexdigest()[:16]


class Bundle:
    """One class's model, from the contents of its three files."""

    def __init__(self, files: Mapping[str, bytes]) -> None:
        self.id, self.file = _parse(files[LIMITS])
        for name in (MODEL, EXPLAIN):
            if hashlib.sha256(files[name]).hexdigest() != self.file.sha256.get(name):
                raise BundleError(
                    f"{name} does not match its SHA-256 digest in {LIMITS}; copy the bundle again"
                )
        # Kept in memory, since the folder may hold another model by the time that it is needed.
        self._explain = files[EXPLAIN]
        self._log_distances = array("d", map(math.log, self.file.normal_scores.distance))
        self._z = array("d", self.file.normal_scores.z)
        self.graph = self._self_tested(files[MODEL])
        self.signal = SignalCheck(self.file.signal, self.file.axis) if self.file.signal else None

    @classmethod
    def open(cls, folder: Path) -> "Bundle":
        """Read and check the bundle in `folder`, or raise BundleError."""
        try:
            return cls({name: (folder / name).read_bytes() for name in (LIMITS, MODEL, EXPLAIN)})
        except OSError as error:
            raise BundleError(f"cannot read {error.filename}: {error.strerror}") from error
        except BundleError as error:
            raise BundleError(f"{folder}: {error}") from error

    def distances(self, spectra: Array, ages: Array | float | None = None) -> Array:
        """The distance [n] of each of `spectra` [n, points], which are not checked.

        A trajectory model judges them at `ages`, by default in mid-batch.
        """
        return self.graph(spectra, self.file.self_test.age if ages is None else ages)[0]

    def normal_score(self, distance: float) -> float:
        """A distance as a standard normal score among good product."""
        # For one reading, waking numpy's `interp` costs several times as much.
        logs, z, log = self._log_distances, self._z, math.log(distance) if distance > 0 else -math.inf
        below = bisect_right(logs, log) - 1
        if not 0 <= below < len(z) - 1:
            return z[max(below, 0)]
        return z[below] + (z[below + 1] - z[below]) / (logs[below + 1] - logs[below]) * (log - logs[below])

    def normal_scores(self, distances: Array) -> Array:
        """The `normal_score` of each distance."""
        return np.array([self.normal_score(distance) for distance in distances.tolist()])

    def contributions(self, spectra: Array, ages: Array | float | None = None) -> Array:
        """Signed contributions [n, points]: positive where a spectrum is higher than expected."""
        return _explaining(self._explain)(spectra, self.file.self_test.age if ages is None else ages)[0]

    def _self_tested(self, content: bytes) -> Graph:
        test = self.file.self_test
        if {len(test.spectrum), len(self.file.band.low), len(self.file.band.high)} != {len(self.file.axis)}:
            raise BundleError(f"the axis, band and self-test in {LIMITS} differ in length")
        try:
            graph = Graph(content)
            (distance,) = graph(np.array([test.spectrum]), test.age)[0].tolist()
        except Exception as error:  # onnxruntime's exceptions share no narrower base
            raise BundleError(f"this onnxruntime cannot run {MODEL}: {error}") from error
        if bool(graph.age_input) != bool(self.file.trajectory):
            raise BundleError(f"only one of {MODEL} and {LIMITS} is of a trajectory model")
        if not abs(distance - test.distance) <= SELF_TEST_TOLERANCE * max(
            test.distance, self.file.limits.accept
        ):
            raise BundleError(f"the self-test gave a distance of {distance:g}, not {test.distance:g}")
        return graph


@lru_cache(maxsize=8)
def _explaining(content: bytes) -> Graph:
    """Only the latest few stay loaded, or memory would grow as each of many lines has its first alarm."""
    return Graph(content)


def _parse(content: bytes) -> tuple[str, LimitFile]:
    """The model's id and its limit file. The file holds the graphs' digests, so the id covers them too."""
    try:
        fields = msgspec.json.decode(content, type=dict[str, object])
        version = fields.get("format_version")
        if not isinstance(version, int):
            raise BundleError(f"{LIMITS} has no format_version")
        if version > FORMAT_VERSION:
            raise BundleError(
                f"its format version {version} is newer than {FORMAT_VERSION}, the newest that this "
                "SpectraWatch reads; upgrade SpectraWatch"
            )
        return short_digest(msgspec.json.encode(fields, order="sorted")), msgspec.convert(fields, LimitFile)
    except (msgspec.MsgspecError, RecursionError, UnicodeError) as error:
        raise BundleError(f"{LIMITS} is damaged: {error}") from error
