"""The settings that say where a line's readings arrive, and in what form."""

import re
from typing import Annotated, Literal

from msgspec import Meta, field, structs

from spectrawatch.base.settings import Section, Text
from spectrawatch.base.topics import check_filter
from spectrawatch.errors import UserError
from spectrawatch.readings.sparkplug_topic import SparkplugTopic

MOST_IN_BATCH = 10_000
# A level of a topic that matches like `+`, and gives the readings that label.
TOPIC_LABELS = {"{id}": "id", "{lot}": "lot", "{product}": "product"}


class Fields(Section, frozen=True):
    """Where each part of a reading is: a Sparkplug metric, or a JSON path whose dots step into objects."""

    spectrum: Text = "spectrum"
    axis: Text = "axis"
    id: Text = "id"
    timestamp: Text = "timestamp"
    product: Text = "product"
    lot: Text = "lot"
    sequence: Text = "sequence"
    elapsed: Text = "elapsed"
    error: Text = "error"


class Presence(Section, frozen=True):
    """A sample is there unless `flag` is false, or the spectrum's mean lies outside the band."""

    flag: Text | None = None
    min_mean: float = float("-inf")
    max_mean: float = float("inf")

    def __post_init__(self) -> None:
        if not self.min_mean < self.max_mean:
            raise UserError("`min_mean` must be below `max_mean`")
        if self.flag is None and (self.min_mean, self.max_mean) == (float("-inf"), float("inf")):
            raise UserError("a presence rule needs `flag`, `min_mean` or `max_mean`")

    def allows(self, mean: float) -> bool:
        """Whether a spectrum of this mean shows a sample."""
        return self.min_mean <= mean <= self.max_mean


class Source(Section, frozen=True, kw_only=True):
    """Where an instrument's readings arrive, and in what form."""

    topic: str
    payload: Literal["json", "float32", "sparkplug"] = "json"
    spectra_per_message: Annotated[int, Meta(ge=1, le=MOST_IN_BATCH)] = 1
    max_megabytes: Annotated[float, Meta(ge=0.001, le=256)] = 8
    fields: Fields = field(default_factory=Fields)
    presence: Presence | None = None
    rebirth: bool = False

    @property
    def most_bytes(self) -> int:
        """The size of the largest message that is read."""
        return int(self.max_megabytes * 1e6)

    @property
    def paths(self) -> dict[str, str]:
        """Where each part of a reading is: `fields`, and `present` if there is a presence flag."""
        flag = self.presence and self.presence.flag
        return structs.asdict(self.fields) | ({"present": flag} if flag else {})

    @property
    def topic_filter(self) -> str:
        """The MQTT filter that matches the topics of the readings."""
        return "/".join("+" if level in TOPIC_LABELS else level for level in self.topic.split("/"))

    @property
    def filters(self) -> tuple[str, ...]:
        """What to subscribe to."""
        if self.payload == "sparkplug":
            # `seq` counts all messages of a node, so a gap can be told only by hearing them all.
            return (SparkplugTopic.parse(self.topic).of_node("+") + "/#",)
        return (self.topic_filter,)

    def __post_init__(self) -> None:
        check_filter(self.topic)
        names = [level for level in self.topic.split("/") if re.search(r"\{(id|lot|product)\}", level, re.I)]
        if len(names) > len(TOPIC_LABELS.keys() & names):
            raise UserError(f"in a topic, each of {', '.join(TOPIC_LABELS)} may stand once, as a whole level")
        if self.payload == "sparkplug":
            SparkplugTopic.parse(self.topic_filter)
        elif self.rebirth:
            raise UserError("`rebirth` is for `payload: sparkplug`")
        if self.payload != "float32" and self.spectra_per_message != 1:
            raise UserError("`spectra_per_message` is for `payload: float32`; other batches need no setting")
        if self.payload == "float32" and (self.fields != Fields() or (self.presence and self.presence.flag)):
            raise UserError("a float32 payload has no fields, so `fields` and a presence `flag` do not apply")
