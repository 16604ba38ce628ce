"""Publishing stored spectra as readings, in the place of an instrument."""

import itertools
import math
import time
from collections.abc import Iterator
from typing import Any

import msgspec
import numpy as np

from spectrawatch.base.clock import iso
from spectrawatch.base.topics import check_topic
from spectrawatch.errors import UserError
from spectrawatch.mqtt.settings import BrokerSettings
from spectrawatch.mqtt.short_session import ShortSession
from spectrawatch_trainer.data.dataset import Dataset
from spectrawatch_trainer.data.reading_labels import reading_labels, seconds


def replay(
    data: Dataset,
    broker: BrokerSettings,
    topic: str,
    rate: float = 0,
    loop: bool = False,
    payload: str = "json",
    product: str | None = None,
) -> Iterator[int]:
    """Publish each spectrum in turn, and yield its row. `rate` is readings a second, or 0 for no limit.

    A JSON reading carries its axis and its row's timestamp, lot, product, sequence and elapsed; failing
    those, the present time, its group and a count. The broker has them all once this ends.
    """
    check_topic(topic)
    if not 0 <= rate < math.inf:
        raise UserError("the rate must be a number of readings a second, or 0 for no limit")
    axis = msgspec.Raw(msgspec.json.encode(data.axis.names or data.axis.values))
    rows = itertools.cycle(range(len(data))) if loop else range(len(data))
    table = [reading_labels({n: cells[row] for n, cells in data.columns.items()}) for row in range(len(data))]
    with ShortSession(broker) as session:
        began = time.monotonic()
        for count, row in enumerate(rows):
            if count and not row:
                _advance(table)
            if rate:
                session.pause(began + count / rate - time.monotonic())
            if payload == "float32":
                with np.errstate(over="ignore"):
                    session.publish(topic, data.spectra[row].astype("<f4").tobytes())
            else:
                reading = {"id": data.ids[row], "timestamp": iso(time.time()), "sequence": count}
                reading |= {"lot": data.groups[row]} if data.groups[row] else {}
                reading |= table[row] | ({"product": product} if product else {}) | {"axis": axis}
                session.publish(
                    topic, msgspec.json.encode(reading | {"spectrum": data.spectra[row].tolist()})
                )
            yield row


def _advance(table: list[dict[str, Any]]) -> None:
    """Let times and sequence numbers go on from the last round, which would otherwise seem to come twice."""
    for name, read, write in (("timestamp", seconds, iso), ("sequence", int, int)):
        rows = [labels for labels in table if name in labels]
        values: list[Any] = [read(labels[name]) for labels in rows]
        span = max(values, default=0) - min(values, default=0)
        step = 1 if name == "sequence" or not span else span / (len(values) - 1)
        for labels, value in zip(rows, values, strict=True):
            labels[name] = write(value + span + step)
