"""From a message's bytes to readings. Nothing that an instrument sends makes this raise."""

import base64
import json
from collections.abc import Callable
from typing import Any

import msgspec
import numpy as np
import simdjson

from spectrawatch.axis import Axis
from spectrawatch.base.arrays import Array
from spectrawatch.model.bundle import short_digest
from spectrawatch.model.verdict import NO_SAMPLE, Verdict, invalid
from spectrawatch.readings import labels
from spectrawatch.readings.settings import MOST_IN_BATCH, Source

REASONS = ("oversize", "malformed", "no_spectrum", "not_numeric", "bad_field", "wrong_axis", NO_SAMPLE)
# A parser keeps its largest buffer, so a message beyond this size gets a parser of its own.
USUAL_BYTES = 256_000
OBJECT, ARRAY = (simdjson.Object, dict), (simdjson.Array, list)
FLOAT32 = np.dtype("<f4")

_parser = simdjson.Parser()


class Reading(msgspec.Struct, gc=False):
    """One spectrum with its labels; or, when `fault` is set, what could be read of them."""

    spectrum: Array = np.empty(0)
    id: str | None = None
    axis: Axis | None = None
    timestamp: str | None = None
    time: float | None = None
    product: str | None = None
    lot: str | None = None
    sequence: int | None = None
    fault: Verdict | None = None
    elapsed: float | None = None
    """The age of the batch; NaN if the reading gave one that is not a number."""
    odd_timestamp: bool = False
    """Whether it had a timestamp that could not be used."""


class _FaultError(Exception):
    """Its arguments are an invalid verdict's reason and detail."""


class Decoder:
    """Decodes the messages of one source."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._most_bytes = source.max_megabytes * 1e6
        self._last_axis: tuple[bytes, Axis] = (b"", Axis())
        readers: dict[str, Callable[[Any], object]] = {
            "id": labels.text,
            "lot": labels.text,
            "product": labels.text,
            "sequence": labels.whole_number,
            "timestamp": labels.timestamp,
            "elapsed": labels.elapsed,
            "present": labels.flag,
            "spectrum": _numbers,
            "axis": self._axis,
        }
        paths = msgspec.structs.asdict(source.fields)
        paths["present"] = source.presence and source.presence.flag
        self._parts = [
            (name, paths[name], paths[name].split("."), read) for name, read in readers.items() if paths[name]
        ]

    def decode(self, payload: bytes, points: int | None = None) -> tuple[list[Reading], bool]:
        """The message's readings, and whether it is a batch. `points` is the length of a float32 spectrum."""
        try:
            if len(payload) > self._most_bytes:
                raise _FaultError("oversize", f"{len(payload):,} bytes; the limit is {self._most_bytes:,.0f}")
            binary = self._source.payload == "float32"
            readings, batch = self._float32(payload, points) if binary else self._json(payload)
        except _FaultError as error:
            readings, batch = [Reading(fault=invalid(*error.args))], False
        digest = None
        for number, reading in enumerate(readings):
            if not reading.id:
                digest = digest or short_digest(payload)
                reading.id = f"{digest}-{number}" if batch else digest
        return readings, batch

    def _float32(self, payload: bytes, points: int | None) -> tuple[list[Reading], bool]:
        count = self._source.spectra_per_message
        points = points or max(len(payload) // (4 * count), 1)
        if len(payload) != 4 * count * points:
            detail = (
                f"{len(payload)} bytes, where {count} x {points} float32 values take {4 * count * points}"
            )
            raise _FaultError("wrong_length", detail)
        values = np.frombuffer(payload, FLOAT32)
        if count == 1:
            return [Reading(values)], False
        return [Reading(row) for row in values.reshape(count, points)], True

    def _json(self, payload: bytes) -> tuple[list[Reading], bool]:
        document = _parse(payload)
        if isinstance(document, OBJECT):
            return [self._reading(document)], False
        if isinstance(document, ARRAY) and len(document) > MOST_IN_BATCH:
            raise _FaultError("oversize", f"an array of {len(document):,}; a batch holds {MOST_IN_BATCH:,}")
        if isinstance(document, ARRAY) and len(document) and all(isinstance(d, OBJECT) for d in document):
            return [self._reading(item) for item in document], True
        raise _FaultError("malformed", "a reading is a JSON object, and a batch is an array of them")

    def _reading(self, item: Any) -> Reading:
        keys = set(item)
        found: dict[str, Any] = {}
        for name, path, steps, read in self._parts:
            if path in keys:
                value = item[path]
            elif steps[0] in keys:
                value = _follow(item, steps)
            else:
                continue
            try:
                if value is not None:
                    found[name] = read(value)
            except labels.ERRORS:
                if name == "timestamp":  # the spectrum is still worth judging
                    found["odd_timestamp"] = True
                    continue
                reason, expected = _EXPECTED.get(name, _EXPECTED["id"])
                found.setdefault("fault", invalid(reason, f"`{path}` must be {expected}"))
        if "timestamp" in found:
            found["timestamp"], found["time"] = found["timestamp"]
        if not found.pop("present", True):
            found["fault"] = invalid(NO_SAMPLE, "the instrument reports no sample")
        elif "spectrum" not in found:
            detail = f"the reading has no `{self._source.fields.spectrum}`"
            found.setdefault("fault", invalid("no_spectrum", detail))
        elif "axis" in found and len(found["axis"]) != len(found["spectrum"]):
            detail = f"the axis has {len(found['axis'])} points and the spectrum {len(found['spectrum'])}"
            found.setdefault("fault", invalid("wrong_axis", detail))
        return Reading(**found)

    def _axis(self, value: Any) -> Axis:
        if isinstance(value, ARRAY) and len(value) and isinstance(value[0], str):
            return Axis(names=tuple(map(labels.text, value)))
        values = _numbers(value).astype(float)
        # An instrument sends one axis over and over; the same object also lets its readings be batched.
        if values.tobytes() != self._last_axis[0]:
            self._last_axis = values.tobytes(), Axis(tuple(values.tolist()))
        return self._last_axis[1]


_EXPECTED = {
    "id": ("bad_field", f"a number, or text of at most {labels.LONGEST} characters"),
    "sequence": ("bad_field", "a whole number, from 0"),
    "present": ("bad_field", "true or false"),
    "spectrum": ("not_numeric", "a flat array of numbers, or float32 values in base64"),
    "axis": ("wrong_axis", "a flat array of numbers or of names"),
}


def _parse(payload: bytes) -> Any:
    try:
        return (_parser if len(payload) <= USUAL_BYTES else simdjson.Parser()).parse(payload)
    except (ValueError, RuntimeError):
        # Many senders write NaN, which is not JSON. The slower parser reads it, so its verdict keeps its id.
        try:
            return json.loads(payload)
        except (ValueError, RecursionError) as error:
            raise _FaultError("malformed", f"not JSON: {error}"[:200]) from None


def _follow(value: Any, steps: list[str]) -> Any:
    for step in steps:
        if not isinstance(value, OBJECT):
            return None
        value = value.get(step)
    return value


def _numbers(value: Any) -> Array:
    if isinstance(value, simdjson.Array):
        numbers = np.frombuffer(value.as_buffer(of_type="d"))
        if len(numbers) != len(value):  # the buffer flattens nested arrays
            raise ValueError
        return numbers
    if isinstance(value, str):
        return np.frombuffer(base64.b64decode(value, validate=True), FLOAT32)
    return np.array(msgspec.convert(value, list[float]))
