"""A line's state at a glance. It is `ok` only when nothing about it is in doubt."""

from typing import Literal, NamedTuple

from spectrawatch.alarms.states import ACKNOWLEDGED, RETURNED, UNACKNOWLEDGED
from spectrawatch.base.clock import BEHIND_SECONDS
from spectrawatch.daemon.view import DaemonView, LineView
from spectrawatch.model.verdict import INVALID, NO_SAMPLE, REJECT

# The quality alarm needs several readings to rise. Until it does, this many rejects show as a caution.
MANY_REJECTS, OF_LAST = 5, 10
ALARMS = {
    "quality": "The product has left its reference class.",
    "data": "The instrument's readings are unusable.",
    "silence": "No readings arrive from the instrument.",
}


class Status(NamedTuple):
    """What the page shows in a line's heading."""

    level: Literal["alarm", "unknown", "caution", "ok"]
    title: str
    why: str


def status(daemon: DaemonView, line: LineView) -> Status:
    """The most urgent thing that is true of the line."""
    return _unwatched(daemon, line) or _alarmed(line) or _doubtful(line) or _reminder(line)


def is_current(daemon: DaemonView, line: LineView) -> bool:
    """Whether the latest reading may be shown as the line's present."""
    recent = line.fresh and not line.late and not line.frozen
    return recent and not _unwatched(daemon, line) and line.delay < BEHIND_SECONDS


def _unwatched(daemon: DaemonView, line: LineView) -> Status | None:
    if not daemon.alive:
        return Status("unknown", "Monitor stalled", "The monitor has stopped scoring readings.")
    if not daemon.broker.connected:
        return Status("unknown", "No broker", "No readings can arrive until the broker is back.")
    if not line.model:
        return Status("unknown", "No model", "Readings cannot be judged until a model loads.")
    return None


def _alarmed(line: LineView) -> Status | None:
    alarms = line.alarms
    kinds = [kind for kind, alarm in alarms.items() if alarm.state in (UNACKNOWLEDGED, ACKNOWLEDGED)]
    if not kinds:
        return None
    title = f"{' and '.join(kinds).capitalize()} alarm{'s' * (len(kinds) > 1)}"
    # With no usable readings, only the fault can be stated in the present tense.
    return Status("alarm", title, (kinds[-1] != "quality" and line.waiting) or ALARMS[kinds[-1]])


def _doubtful(line: LineView) -> Status | None:
    latest, delay = line.latest, line.delay
    if line.waiting and (latest is None or latest.verdict == INVALID or not line.fresh):
        return Status("unknown", "Waiting for the sender", line.waiting)
    if latest is None:
        return Status("unknown", "No readings yet", f"Waiting for the first on {line.topic}.")
    if not line.fresh:
        return Status("unknown", "No readings", "The latest reading is too old to describe the line.")
    if delay >= BEHIND_SECONDS:
        return Status("unknown", "Catching up", f"Readings wait {delay:.0f} s at the broker.")
    if line.late:
        if line.lag is None:
            return Status("unknown", "Late readings", "The latest reading waited at the broker.")
        why = "The latest reading was old on arrival, or the instrument's clock or the monitor's is wrong."
        return Status("unknown", "Late readings", why)
    if latest.reason == NO_SAMPLE:
        return Status("unknown", "No sample", "There is no product in front of the probe.")
    if latest.verdict == INVALID:
        return Status("caution", "Invalid reading", "The latest reading could not be judged.")
    return None


def _reminder(line: LineView) -> Status:
    alarms = line.alarms.items()
    for kind, alarm in alarms:
        if alarm.active:
            return Status("caution", f"Alarm {alarm.state}", ALARMS[kind])
    latest = [verdict for _, _, verdict in line.recent[-OF_LAST:]]
    if (rejects := latest.count(REJECT)) >= MANY_REJECTS:
        return Status("caution", "Many rejects", f"{rejects} of the last {len(latest)}, but no alarm so far.")
    for kind, alarm in alarms:
        if alarm.state == RETURNED and alarm.doubted:
            return Status("unknown", "Alarm in doubt", alarm.message)
        if alarm.state == RETURNED:
            return Status("caution", "Alarm cleared", f"The {kind} alarm has yet to be acknowledged.")
    if line.slots["live"].problem:
        return Status("caution", "New model refused", "The previous model keeps running.")
    return Status("ok", "Normal", "Readings arrive, and no alarm is active.")
