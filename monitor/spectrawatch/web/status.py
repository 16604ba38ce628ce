"""A line's state at a glance. It is `ok` only when nothing about it is in doubt."""

from typing import Literal, NamedTuple, get_args

from spectrawatch.alarms.states import ACKNOWLEDGED, RETURNED, SHELVED, SUPPRESSED, UNACKNOWLEDGED
from spectrawatch.base.clock import BEHIND_SECONDS
from spectrawatch.daemon.view import DaemonView, LineView
from spectrawatch.model.verdict import INVALID, NO_SAMPLE, REJECT
from spectrawatch.web.event_rows import listed

# The quality alarm needs several readings to rise. Until it does, this many rejects show as a caution.
MANY_REJECTS, OF_LAST = 5, 10
# A reading is overdue after this many of the line's usual pauses, and never sooner than the least.
PAUSES, LEAST_OVERDUE_SECONDS = 2.5, 5.0
HUNG_BROKER_SECONDS = STALLED_SECONDS = 3.0
ALARMS = {
    "quality": "Readings have left the reference class.",
    "data": "The instrument's readings are unusable.",
    "silence": "No readings arrive from the instrument.",
}

Level = Literal["alarm", "acknowledged", "unknown", "caution", "ok"]


class Status(NamedTuple):
    """What the page shows in a line's heading."""

    level: Level
    title: str
    why: str


def status(daemon: DaemonView, line: LineView) -> Status:
    """The most urgent thing that is true of the line."""
    return _unwatched(daemon, line) or _alarmed(line) or _doubtful(line) or _caution_or_ok(line)


def urgency(line: LineView, state: Status) -> tuple[int, ...]:
    """A key that sorts new alarms first, then acknowledged ones, also while their lines cannot be watched."""
    states = [alarm.state for alarm in line.alarms.values()]
    level = "alarm" if UNACKNOWLEDGED in states else "acknowledged" if ACKNOWLEDGED in states else state.level
    # An outage raises every line's silence alarm, which must not bury the others.
    return get_args(Level).index(level), *(own not in (UNACKNOWLEDGED, ACKNOWLEDGED) for own in states)


def is_current(daemon: DaemonView, line: LineView) -> bool:
    """Whether the latest reading may be shown as the line's present."""
    recent = line.fresh and not (line.late or line.frozen or _is_overdue(line))
    return recent and not _unwatched(daemon, line) and line.delay < BEHIND_SECONDS


def _is_overdue(line: LineView) -> bool:
    if line.age is None or line.usual_pause is None:
        return False
    return line.age > max(PAUSES * line.usual_pause, LEAST_OVERDUE_SECONDS)


def _unwatched(daemon: DaemonView, line: LineView) -> Status | None:
    if daemon.tick_age >= STALLED_SECONDS:
        return Status(
            "unknown", "Monitor stalled", f"The monitor has scored nothing for {daemon.tick_age:.0f} s."
        )
    if not daemon.broker.connected:
        return Status("unknown", "No broker", "No readings can arrive until the broker is back.")
    if daemon.broker.unanswered_seconds >= HUNG_BROKER_SECONDS:
        return Status("unknown", "Broker not answering", "No readings can arrive until it answers again.")
    if not line.model:
        return Status("unknown", "No model", "Readings cannot be judged until a model loads.")
    return None


def _alarmed(line: LineView) -> Status | None:
    alarms = line.alarms
    kinds: list[str] = [
        kind for kind, alarm in alarms.items() if alarm.state in (UNACKNOWLEDGED, ACKNOWLEDGED)
    ]
    if not kinds:
        return None
    title = f"{listed(kinds).capitalize()} alarm{'s' * (len(kinds) > 1)}"
    # With no usable readings, only the fault can be stated in the present tense.
    why = (kinds[-1] != "quality" and line.waiting) or ALARMS[kinds[-1]]
    if any(alarm.state == UNACKNOWLEDGED for alarm in alarms.values()):
        return Status("alarm", title, why)
    return Status("acknowledged", f"{title}, acknowledged", why)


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
    if _is_overdue(line):
        why = f"The line usually sends one at least every {line.usual_pause:.0f} s."
        return Status("unknown", "Readings overdue", why)
    if line.frozen:
        return Status("unknown", "Instrument frozen", "It sends what it has sent before, and nothing new.")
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


def _caution_or_ok(line: LineView) -> Status:
    alarms = line.alarms.items()
    for kind, alarm in alarms:
        if alarm.active:
            return Status("caution", f"Alarm {alarm.state}", ALARMS[kind])
    for kind, alarm in alarms:
        if alarm.state == RETURNED and alarm.doubted:
            return Status("unknown", "Alarm in doubt", alarm.message)
        if alarm.state == RETURNED:
            return Status("caution", "Alarm cleared", f"The {kind} alarm has yet to be acknowledged.")
    for state in (SUPPRESSED, SHELVED):
        if hidden := [str(kind) for kind, alarm in alarms if alarm.state == state]:
            title = f"Alarm{'s' * (len(hidden) > 1)} {state}"
            return Status("caution", title, f"Nobody is called for {listed(hidden)} faults.")
    if line.end_point and not line.end_point["reached"]:
        return Status("ok", "Blending", "Rejects are expected until the blend reaches its end point.")
    latest = [verdict for _, _, verdict in line.recent[-OF_LAST:]]
    if (rejects := latest.count(REJECT)) >= MANY_REJECTS:
        return Status("caution", "Many rejects", f"{rejects} of the last {len(latest)} readings.")
    if line.slots["live"].problem:
        return Status("caution", "New model refused", "The previous model keeps running.")
    if line.trend == "drift":
        return Status("caution", "Drifting", "Readings have moved slowly away from the reference.")
    return Status("ok", "Normal", "No alarm is active.")
