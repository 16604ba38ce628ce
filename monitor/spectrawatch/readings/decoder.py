"""From a message to its readings, in any format. Nothing that an instrument sends makes this raise."""

import re

from spectrawatch.base.topics import has_wildcard, pattern
from spectrawatch.errors import UserError
from spectrawatch.model.bundle import short_digest
from spectrawatch.model.verdict import invalid
from spectrawatch.readings import labels
from spectrawatch.readings.float32_format import Float32Format
from spectrawatch.readings.json_format import JsonFormat
from spectrawatch.readings.payload_format import MessageError, PayloadFormat
from spectrawatch.readings.reading import Reading
from spectrawatch.readings.settings import TOPIC_LABELS, Source
from spectrawatch.readings.sparkplug_state import SparkplugState


class Decoder:
    """Decodes the messages of one source, in their order. It changes `sparkplug` in place."""

    def __init__(self, source: Source, sparkplug: SparkplugState | None = None) -> None:
        self.format = _format(source, sparkplug or SparkplugState())
        self._wildcard = pattern(source.topic_filter) if has_wildcard(source.topic_filter) else None
        levels = [level for level in source.topic.split("/") if level == "+" or level in TOPIC_LABELS]
        self._in_topic = {TOPIC_LABELS[level]: group for group, level in enumerate(levels, 1) if level != "+"}

    def decode(
        self, payload: bytes, points: int | None = None, topic: str = ""
    ) -> tuple[list[Reading], bool]:
        """The message's readings, and whether it is a batch. `points` is the length of a float32 spectrum.

        `topic` is where it arrived, which matters to a wildcard and to Sparkplug. Only a Sparkplug message
        may hold no reading.
        """
        try:
            readings, batch = self.format.read(payload, topic, points)
        except MessageError as error:
            readings, batch = [Reading(fault=invalid(*error.args))], False
        if self._wildcard:
            self._label(readings, topic, self._wildcard.fullmatch(topic))
        digest = None
        for number, reading in enumerate(readings):
            if not reading.id:
                digest = digest or short_digest(payload)
                reading.id = f"{digest}-{number}" if batch else digest
        return readings, batch

    def _label(self, readings: list[Reading], topic: str, levels: re.Match[str] | None) -> None:
        """A reading's own labels come before those in its topic."""
        # A message that waited at the broker may have come by the filter of an earlier configuration.
        given = [(name, levels[group]) for name, group in self._in_topic.items()] if levels else []
        for reading in readings:
            reading.topic = topic
            for name, text in given:
                if len(text) > labels.LONGEST:
                    detail = f"the {name} in the topic has more than {labels.LONGEST} characters"
                    reading.fault = reading.fault or invalid("bad_field", detail)
                elif text and not getattr(reading, name):
                    setattr(reading, name, text)


def _format(source: Source, state: SparkplugState) -> PayloadFormat:
    if source.payload != "sparkplug":
        return JsonFormat(source) if source.payload == "json" else Float32Format(source)
    try:
        from spectrawatch.readings.sparkplug_format import SparkplugFormat
    except ModuleNotFoundError as error:
        raise UserError(
            f"`payload: sparkplug` needs the sparkplug extra ({error.name} is missing). "
            'In a clone of the project, run: pip install ".[sparkplug]"'
        ) from error
    return SparkplugFormat(source, state)
