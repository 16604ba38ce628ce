"""A table's cells as the labels of a reading."""

import math
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from spectrawatch.readings import labels


def reading_labels(cells: Mapping[str, str]) -> dict[str, Any]:
    """One row's `Dataset.columns` with the types that a reading has, less those that it could not carry."""
    found: dict[str, Any] = {name: cells[name] for name in ("lot", "product") if cells.get(name)}
    if seconds(cells.get("timestamp", "")) is not None:
        found["timestamp"] = cells["timestamp"]
    if "sequence" in cells:
        with suppress(*labels.ERRORS):
            found["sequence"] = labels.whole_number(cells["sequence"])
    if "elapsed" in cells and not math.isnan(age := labels.elapsed(cells["elapsed"])):
        found["elapsed"] = age
    return found


def seconds(timestamp: str) -> float | None:
    """The time since 1970, or None if the monitor could not read this timestamp."""
    try:
        return labels.timestamp(timestamp)[1] if timestamp else None
    except labels.ERRORS:
        return None
