"""A stand-in for an instrument: it publishes stored spectra as readings."""

import itertools
import math
import time
from collections.abc import Iterator

import msgspec
import numpy as np

from spectrawatch.base.clock import iso
from spectrawatch.base.settings import check_topic
from spectrawatch.errors import UserError
from spectrawatch.mqtt.settings import BrokerSettings
from spectrawatch.mqtt.short_session import Visit
from spectrawatch_trainer.data.dataset import Dataset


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

    A JSON reading carries its axis, and its group as the lot. The broker has them all once this ends.
    """
    check_topic(topic)
    if not 0 <= rate < math.inf:
        raise UserError("the rate must be a number of readings a second, or 0 for no limit")
    axis = msgspec.Raw(msgspec.json.encode(data.axis.names or data.axis.values))
    rows = itertools.cycle(range(len(data))) if loop else range(len(data))
    with Visit(broker) as visit:
        began = time.monotonic()
        for sequence, row in enumerate(rows):
            if rate:
                visit.pause(began + sequence / rate - time.monotonic())
            if payload == "float32":
                with np.errstate(over="ignore"):
                    visit.publish(topic, data.spectra[row].astype("<f4").tobytes())
            else:
                labels = {"id": data.ids[row], "lot": data.groups[row], "product": product}
                reading = {name: label for name, label in labels.items() if label}
                reading |= {"timestamp": iso(time.time()), "sequence": sequence, "axis": axis}
                visit.publish(topic, msgspec.json.encode(reading | {"spectrum": data.spectra[row].tolist()}))
            yield row
