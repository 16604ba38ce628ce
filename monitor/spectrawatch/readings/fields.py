"""From the named values of a message to a reading, by the line's `fields`."""

from collections.abc import Callable
from typing import Any

import simdjson

from spectrawatch.axis import Axis
from spectrawatch.model.verdict import NO_SAMPLE, Verdict, invalid
from spectrawatch.readings import labels
from spectrawatch.readings.numbers import numbers
from spectrawatch.readings.reading import Reading
from spectrawatch.readings.settings import Source

OBJECT, ARRAY = (simdjson.Object, dict), (simdjson.Array, list)
LONGEST_ERROR = 500

_EXPECTED = {
    "id": ("bad_field", f"a number, or UTF-8 text of at most {labels.LONGEST} characters"),
    "sequence": ("bad_field", "a whole number, from 0"),
    "present": ("bad_field", "true or false"),
    "spectrum": ("not_numeric", "a flat array of numbers, or float32 values in base64"),
    "axis": ("wrong_axis", "a flat array of numbers or of names"),
}


class FieldReader:
    """Reads the objects of one source."""

    def __init__(self, source: Source) -> None:
        self._fields = source.fields
        self._last_axis: tuple[bytes, Axis] = (b"", Axis())
        readers: dict[str, Callable[[Any], object]] = {
            "id": labels.text,
            "lot": labels.text,
            "product": labels.text,
            "sequence": labels.whole_number,
            "timestamp": labels.timestamp,
            "elapsed": labels.elapsed,
            "present": labels.flag,
            "spectrum": numbers,
            "axis": self._axis,
        }
        self._parts = [
            (name, path, path.split("."), read)
            for name, read in readers.items()
            if (path := source.paths.get(name))
        ]

    def reading(self, item: Any) -> Reading:
        """`item` is a JSON object or a dict. A part that cannot be read becomes the reading's `fault`."""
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
            found.setdefault("fault", self._why_no_spectrum(item))
        elif "axis" in found and len(found["axis"]) != len(found["spectrum"]):
            detail = f"the axis has {len(found['axis'])} points and the spectrum {len(found['spectrum'])}"
            found.setdefault("fault", invalid("wrong_axis", detail))
        return Reading(**found)

    def _why_no_spectrum(self, item: Any) -> Verdict:
        path = self._fields.error
        error = item[path] if path in item else _follow(item, path.split("."))
        if isinstance(error, str) and error:
            # The sender's text goes into logs and alarm messages.
            return invalid(
                "source_error", "".join(c if c.isprintable() else " " for c in error[:LONGEST_ERROR])
            )
        return invalid("no_spectrum", f"the reading has no `{self._fields.spectrum}`")

    def _axis(self, value: Any) -> Axis:
        try:
            values = numbers(value).astype(float)
        except ValueError:
            if not (isinstance(value, ARRAY) and isinstance(value[0], str)):
                raise
            return Axis(names=tuple(map(labels.text, value)))
        # An instrument sends one axis over and over; the same object also lets its readings be batched.
        if (content := values.tobytes()) != self._last_axis[0]:
            self._last_axis = content, Axis(tuple(values.tolist()))
        return self._last_axis[1]


def _follow(value: Any, steps: list[str]) -> Any:
    for step in steps:
        if not isinstance(value, OBJECT):
            return None
        value = value.get(step)
    return value
