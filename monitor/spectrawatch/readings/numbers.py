"""The forms in which a spectrum or an axis may arrive."""

import base64
import binascii
import re
from typing import Any

import msgspec
import numpy as np
import simdjson

from spectrawatch.base.arrays import Array

FLOAT32 = np.dtype("<f4")
_THOUSANDS = re.compile(r"\s*[-+]?[1-9]\d{0,2},\d{3}\s*")


def numbers(value: Any) -> Array:
    """A flat array from a list of numbers, from base64 float32 values, or from numbers written as text.

    Raises TypeError, ValueError or OverflowError for anything else.
    """
    if isinstance(value, simdjson.Array):
        try:
            values = np.frombuffer(value.as_buffer(of_type="d"))
        except TypeError:
            return _from_list(value.as_list())
        if len(values) != len(value):  # the buffer flattens nested arrays
            raise ValueError
        return values
    if isinstance(value, str):
        try:
            return np.frombuffer(base64.b64decode(value, validate=True), FLOAT32)
        except binascii.Error:
            return _from_list(_split(value))
    return value if isinstance(value, np.ndarray) else _from_list(value)


def _split(text: str) -> list[str]:
    text = text.strip().strip("[]").strip().rstrip(";,")
    items = text.split(";") if ";" in text else re.split(r",\s+|\s+", text)
    items = items if len(items) > 1 else text.split(",")
    if len(items) == 1:  # more likely damaged base64 than a spectrum of one point
        raise ValueError
    return items


def _from_list(value: Any) -> Array:
    items = msgspec.convert(value, list[float | str])
    try:
        return np.array(items, float)
    except ValueError:
        texts = [item for item in items if isinstance(item, str)]
        # A comma is a decimal mark only if it cannot be read as a mark of thousands throughout.
        if any("." in text for text in texts) or all(_THOUSANDS.fullmatch(t) for t in texts if "," in t):
            raise
        return np.array([item.replace(",", ".") if isinstance(item, str) else item for item in items], float)
