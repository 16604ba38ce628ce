"""`payload: sparkplug`: the messages of one Sparkplug B device or node, whose metrics `fields` names."""

import math
from typing import Any, NamedTuple

from spectrawatch.base.clock import Now
from spectrawatch.base.topics import pattern
from spectrawatch.events import Event
from spectrawatch.model.verdict import invalid
from spectrawatch.readings.fields import FieldReader
from spectrawatch.readings.payload_format import MessageError, PayloadFormat
from spectrawatch.readings.reading import Reading
from spectrawatch.readings.settings import MOST_IN_BATCH, Source
from spectrawatch.readings.sparkplug_payload import (
    ARRAYS,
    FIRST_PACKED,
    parse,
    rebirth_request,
    unpacked,
    value_of,
)
from spectrawatch.readings.sparkplug_state import SparkplugState, Value
from spectrawatch.readings.sparkplug_topic import SparkplugTopic

# A rebirth makes the gateway send every metric of every device, so the wait doubles with each request.
FIRST_REBIRTH_SECONDS, LONGEST_REBIRTH_SECONDS = 30.0, 3600.0
COUNTED = {"NBIRTH", "NDATA", "DBIRTH", "DDATA", "DDEATH"}


class Update(NamedTuple):
    """One value in a DATA message."""

    name: str
    value: Value
    historical: bool


class SparkplugFormat(PayloadFormat):
    """It is given every message of the node, and changes `state` in place."""

    def __init__(self, source: Source, state: SparkplugState) -> None:
        super().__init__(source)
        self._state, self._fields, self._reader = state, source.fields, FieldReader(source)
        self._sender = sender = SparkplugTopic.parse(source.topic)
        self._birth_topic = sender.of_kind("DBIRTH" if sender.device else "NBIRTH")
        self._of_node, self._own = pattern(source.filters[0]), pattern(sender.of_kind("+"))
        self._names = {name.encode(): name for name in source.paths.values()}
        chosen = sorted(name for part, name in source.paths.items() if name != part)
        state.keep_for(repr([source.topic, *chosen]))
        self._gap = False
        self._asked_at, self._pause = -math.inf, 0.0
        self._announce()

    def read(self, payload: bytes, topic: str, points: int | None) -> tuple[list[Reading], bool]:
        """A DATA message gives a reading for each value of the spectrum. No other message gives any."""
        kind = found[1] if (found := self._of_node.fullmatch(topic)) else ""
        own_kind = kind[1:] if self._own.fullmatch(topic) else None
        if kind not in COUNTED and kind != "NDEATH":
            return [], False
        try:
            if len(payload) > self.most_bytes:
                raise self.oversize()
            message = parse(payload, self.most_bytes)
        except MessageError as error:
            if own_kind == "DATA":
                raise
            if own_kind == "BIRTH":
                self._state.forget_birth()
                self._announce(f"The last birth could not be read: {error.args[1]}.")
            return [], False
        self._follow_node(kind, message)
        if own_kind == "BIRTH":
            self._take_birth(message)
        elif own_kind and kind == "DDEATH":
            self._take_death("device")
        readings = self._take_data(message) if own_kind == "DATA" else []
        if readings:
            readings[0].missing, self._state.lost = self._state.lost, 0
            readings[0].interrupted, self._state.interrupted = self._state.interrupted, None
        return readings, len(readings) > 1

    def request(self, now: Now) -> tuple[str, bytes] | None:
        """With `rebirth` on, ask for births while there is none, or after a gap that may have hidden one."""
        state, waited = self._state, now.steady - self._asked_at
        if not self.source.rebirth or state.death or (state.born and not self._gap) or waited < self._pause:
            return None
        calm = waited > 2 * LONGEST_REBIRTH_SECONDS
        self._pause = FIRST_REBIRTH_SECONDS if calm else min(2 * self._pause, LONGEST_REBIRTH_SECONDS)
        self._asked_at = now.steady
        return self._sender.of_node("NCMD"), rebirth_request(int(now.wall * 1000))

    def _follow_node(self, kind: str, message: Any) -> None:
        state = self._state
        if kind in ("NBIRTH", "NDEATH"):
            numbers = (m.long_value or m.int_value for m in message.metrics if m.name == b"bdSeq")
            bd_seq = next(numbers, None)
            if kind == "NDEATH":
                # The will of an earlier connection can arrive after the node is back.
                if bd_seq is None or state.bd_seq in (None, bd_seq):
                    state.seq = None
                    self._take_death("node")
                return
            state.bd_seq, state.seq, state.death = bd_seq, None, None
            state.forget_birth()
            if self._sender.device:
                self._announce()
        elif state.death == "node":  # it is back, and its birth was missed
            state.death = None
            self._announce()
        if message.HasField("seq") and state.follow(message.seq, message.timestamp):
            self._gap = True

    def _take_death(self, who: str) -> None:
        self._state.forget_birth()
        self._state.death = who
        self._announce()

    def _take_birth(self, message: Any) -> None:
        state = self._state
        state.forget_birth()
        state.born, state.death, self._gap = True, None, False
        arrays = []
        for metric in message.metrics:
            has_alias = metric.HasField("alias")
            if name := self._names.get(metric.name):
                state.datatypes[name] = metric.datatype
                if has_alias:
                    state.aliases[metric.alias] = name
                if name not in (self._fields.spectrum, self._fields.timestamp, self._fields.sequence):
                    state.keep(
                        name, value_of(metric, metric.datatype, message.timestamp), metric.is_historical
                    )
            elif has_alias and metric.datatype >= FIRST_PACKED:
                state.other_arrays.append(metric.alias)
            if metric.datatype in ARRAYS:
                arrays.append(repr(metric.name.decode(errors="replace")[:80]))
        self._announce(f"Its arrays of numbers are: {', '.join(arrays[:10]) or 'none'}.")

    def _take_data(self, message: Any) -> list[Reading]:
        state, spectrum = self._state, self._fields.spectrum
        if state.death:
            state.death = None
            self._announce()
        updates = self._updates(message)
        if updates is None:
            state.forget_birth()
            self._announce()
            detail = f"its metrics cannot be identified until a birth arrives on {self._birth_topic}"
            reading = self._reader.reading({self._fields.timestamp: message.timestamp or None})
            reading.fault = invalid("no_birth", detail)
            return [reading]
        count = sum(update.name == spectrum for update in updates)
        if count > MOST_IN_BATCH:
            raise MessageError("oversize", f"{count:,} spectra; a batch holds {MOST_IN_BATCH:,}")
        # A lone spectrum takes all labels of its message. Several take those up to their own time.
        updates.sort(key=lambda update: (count > 1 and update.value.time, update.name == spectrum))
        readings: list[Reading] = []
        beside: dict[bool, dict[str, Value]] = {False: {}, True: {}}
        for name, value, historical in updates:
            if name != spectrum:
                is_lot = state.interrupted and name == self._fields.lot and not (historical or readings)
                if is_lot and state.current.get(name, value).scalar != value.scalar:
                    state.interrupted = "before_lot"
                state.keep(name, value, historical)
                beside[historical][name] = value
                continue
            values = (state.values_at(value.time) if historical else state.current) | beside[historical]
            readings.append(self._reading(values | {spectrum: value}))
            # A time or a number belongs to one reading. Other labels hold until they change.
            for once in (self._fields.timestamp, self._fields.sequence):
                for kept in (beside[historical], state.past, {} if historical else state.current):
                    kept.pop(once, None)
        return readings

    def _updates(self, message: Any) -> list[Update] | None:
        """The values of the line's metrics, or None if the message does not fit the last birth."""
        state, updates = self._state, []
        for metric in message.metrics:
            packed = metric.HasField("bytes_value")
            if metric.name:
                name = self._names.get(metric.name)
            elif metric.HasField("alias"):
                name = state.aliases.get(metric.alias)
                if name is None and packed and metric.alias not in state.other_arrays:
                    return None
            else:
                continue
            if name is None:
                continue
            datatype = metric.datatype or state.datatypes.get(name, 0)
            value = value_of(metric, datatype, message.timestamp)
            if (packed or value.scalar is not None) and packed != (datatype >= FIRST_PACKED):
                return None
            updates.append(Update(name, value, metric.is_historical))
        return updates

    def _reading(self, values: dict[str, Value]) -> Reading:
        spectrum = values[self._fields.spectrum]
        item = {name: unpacked(value) for name, value in values.items()}
        if item.get(self._fields.timestamp) is None:
            item[self._fields.timestamp] = spectrum.time or None
        reading = self._reader.reading(item)
        unread = ("not_numeric",) if spectrum.datatype in ARRAYS else ("not_numeric", "no_spectrum")
        if reading.fault and reading.fault.reason in unread:
            reading.fault.detail = (
                f"`{self._fields.spectrum}` must be a whole array of numbers, such as a FloatArray (30) or a "
                f"DoubleArray (31); its datatype is {spectrum.datatype}"
            )
        return reading

    def _announce(self, more: str = "") -> None:
        """Bring `waiting` up to date, with an event if it has changed. `more` is added to a problem."""
        state, spectrum, topic = self._state, self._fields.spectrum, self._birth_topic
        if state.death:
            change, message = (
                "offline",
                f"The Sparkplug {state.death} is offline. Waiting for a birth on {topic}.",
            )
        elif not state.born:
            change, message = "waiting", f"Waiting for a Sparkplug birth on {topic}."
        elif spectrum not in state.datatypes:
            change, message = (
                "refused",
                f"The birth on {topic} has no metric `{spectrum}`: set `fields.spectrum`.",
            )
        else:
            change, message, more = "online", f"A Sparkplug birth has arrived on {topic}.", ""
        message = f"{message} {more}".strip()
        waiting = None if change == "online" else message
        if waiting != self.waiting:
            self.waiting = waiting
            self.events.append(Event(type="source", change=change, message=message))
