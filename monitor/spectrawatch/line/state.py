"""What the journal keeps of a line, and what becomes of it when it is not known to be the last state."""

import msgspec

from spectrawatch.alarms.line_alarms import AlarmsState
from spectrawatch.alarms.states import NORMAL, RETURNED
from spectrawatch.alarms.trend_rule import Course
from spectrawatch.batches.clock import BatchClock
from spectrawatch.batches.end_point import BlendState
from spectrawatch.events import Event
from spectrawatch.line.stream import StreamState
from spectrawatch.lots.blame import Shares
from spectrawatch.lots.runs import Runs
from spectrawatch.readings.sparkplug_state import SparkplugState

UNSAVED = "the last changes before the restart could not be stored"


class LineState(msgspec.Struct):
    """A command's product holds until the line's setting is changed."""

    alarms: AlarmsState = msgspec.field(default_factory=AlarmsState, name="panel")
    models: dict[str, str] = {}
    refused: dict[str, bool] = {}
    """By role: whether the model's files were refused when they were last tried."""
    product: str | None = None
    product_setting: str | None = None
    stream: StreamState = msgspec.field(default_factory=StreamState)
    sparkplug: SparkplugState = msgspec.field(default_factory=SparkplugState)
    lot: str | None = None
    """From a command, for readings that name none."""
    running_lot: str | None = None
    """The lot that events belong to."""
    runs: Runs = msgspec.field(default_factory=Runs)
    evidence: Shares = {}
    """Each lot's part of the quality chart's level."""
    batch_clock: BatchClock | None = None
    blend: BlendState | None = None
    course: Course = msgspec.field(default_factory=Course)


def cast_doubt(state: LineState, why: str, wall: float) -> Event:
    """Hide no alarm, and have a person confirm the quality alarm: it may have risen unrecorded."""
    for alarm in state.alarms.alarms.values():
        alarm.resume()
        alarm.unshelve()
    quality = state.alarms.alarms["quality"]
    quality.seen = False
    if not quality.active:
        quality.doubted, quality.since = True, wall
        quality.message = f"The alarm's state is in doubt: {why}. Check the product, then acknowledge."
    message = f"The alarms' states are in doubt: {why}. No alarm is shelved or suppressed."
    return Event(type="journal", change="doubt", message=message)


def restore(current: LineState, stored: LineState) -> None:
    """Take back a state that could not be read at the start. What has happened since then comes first."""
    alarms = current.alarms
    for kind, earlier in stored.alarms.alarms.items():
        alarm = alarms.alarms[kind]
        if alarm.state == NORMAL or (alarm.doubted and alarm.state == RETURNED):
            alarms.alarms[kind] = earlier
            if kind == "quality" and earlier.active:
                alarms.chart, alarms.departed = stored.alarms.chart, stored.alarms.departed
            elif kind == "data" and earlier.active:
                alarms.data = stored.alarms.data
    if current.product == current.product_setting == stored.product_setting:
        current.product = stored.product
    current.lot = current.lot or stored.lot
    if current.models.get("live") == stored.models.get("live"):
        current.course = stored.course
    if not (current.sparkplug.born or current.sparkplug.death or current.sparkplug.bd_seq is not None):
        current.sparkplug = stored.sparkplug
