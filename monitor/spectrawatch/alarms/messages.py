"""What an alarm tells an operator: what happened, since when, how far out, and what to check."""

from spectrawatch.alarms.data_rule import DataRule
from spectrawatch.alarms.explanation import Explanation
from spectrawatch.alarms.states import Alarm
from spectrawatch.base.clock import Now, spoken
from spectrawatch.events import Command, Kind
from spectrawatch.model.causes import AXIS_SHIFT, NOISE
from spectrawatch.model.verdict import REJECT, Verdict

_CHECKS = {
    "flat": "the lamp, the shutter and the integration time",
    "non_finite": "the detector and the instrument's dark and white references",
    "spike": "the detector for a hot pixel; if cosmic rays are routine, train with the `despike` step",
    "clipped": "the integration time and the gain, since the detector is saturated",
    "wrong_length": "that the instrument's range and resolution are those of the model",
    "wrong_axis": "that the instrument's range and resolution are those of the model",
    "unknown_product": "the product that the reading, the line or the last command names",
    "unknown_age": "that readings carry `elapsed`; without it, a batch joined midway cannot be judged",
    "too_old": "why the batch runs so long, and that its age has the unit that the model was trained with",
    "no_model": "the line's model with `spectrawatch check`",
}
_INSTRUMENT_CHECKS = {
    AXIS_SHIFT: "the wavelength calibration",
    NOISE: "the lamp, the fibres, the probe window and the integration time",
}
_RETURNS = {
    "quality": "the product now running is in its reference class",
    "data": "readings are usable again",
    "silence": "readings arrive again",
}


def quality(why: Explanation, since: float, interval: float | None) -> str:
    """`interval` is the number of readings from one wrong unit to the next, if the fault is intermittent."""
    recent, ratio, regions, cause = why
    rejected = sum(verdict.verdict == REJECT for verdict in recent)
    product = recent[-1].product
    where = f" It differs most at {'; '.join(map(str, regions))}." if regions else ""
    reference = f"class {product}" if product else "its reference class"
    counted = f"{rejected} of the last {len(recent)} readings were rejected"
    counted += f", typically at {ratio:.3g} times the limit"
    if check := _INSTRUMENT_CHECKS.get(cause.name):
        return (
            f"The instrument has put readings outside {reference} since {spoken(since)}: {counted}, because "
            f"{cause.words}. Check {check}. Until then the product cannot be judged."
        )
    where = f" It {cause.words}.{where}" if cause.words else where
    if recent[-1].end_point:
        return (
            f"The blend has left {reference} after its end point, since {spoken(since)}: {counted}.{where} "
            "Check for segregation or overblending."
        )
    if interval:
        return (
            f"About one unit in {interval:.0f} has been far outside {reference} since {spoken(since)}, at "
            f"{ratio:.3g} times the limit.{where} Check for one bad cavity, lane or filling head."
        )
    return (
        f"The product has been outside {reference} since {spoken(since)}: {counted}.{where} "
        "Check the material and the process, then the probe window."
    )


def overdue(why: Explanation, seconds: float) -> str:
    """For a blend that has had no end point in `seconds`."""
    rejected = sum(verdict.verdict == REJECT for verdict in why.verdicts)
    where = f" It differs most at {'; '.join(map(str, why.regions))}." if why.regions and rejected else ""
    check = _INSTRUMENT_CHECKS.get(why.cause.name, "the recipe, the fill and the blender")
    return (
        f"The blend has not reached its end point in {seconds:,.0f} s: {rejected} of the last "
        f"{len(why.verdicts)} readings were rejected.{where} Check {check}."
    )


def data(rule: DataRule, fault: Verdict, since: float) -> str:
    """`fault` is the latest invalid verdict."""
    if rule.frozen:
        return (
            f"The instrument has been frozen since {spoken(since)}: it sent one spectrum "
            f"{rule.state.repeats} times, and nothing new. Check that it is still measuring."
        )
    check = _CHECKS.get(fault.reason or "", "what the instrument sends against the line's settings")
    return (
        f"Readings have been unusable since {spoken(since)}: {rule.invalid} of the last "
        f"{rule.settings.of_last} were invalid, the latest as {fault.reason} ({fault.detail}). Check {check}."
    )


def silence(topic: str, seconds: float, connected: bool, now: Now) -> str:
    """After `seconds` with no reading on `topic`."""
    check = (
        "the instrument, its network link, and the broker's access rules for this topic"
        if connected
        else "the broker, which the monitor cannot reach"
    )
    since = f"{seconds:.0f} s, since {spoken(now.wall - seconds)}"
    return f"No new reading has arrived on {topic} for {since}. Check {check}."


def cleared(kind: Kind, began: float, because: str | None) -> str:
    """`because` replaces the usual reason."""
    return f"The {kind} alarm of {spoken(began)} has cleared: {because or _RETURNS[kind]}."


def retimed(kind: Kind, step: float, alarm: Alarm) -> str:
    """After the wall clock was set by `step` seconds."""
    moved = f"The monitor's clock was set {'forward' if step > 0 else 'back'} by {abs(step):,.0f} s."
    until = f" until {spoken(alarm.until)}" if alarm.until else ""
    return f"{moved} The {kind} alarm is {alarm.state}{until}."


def handled(kind: Kind, change: str, alarm: Alarm, command: Command | None) -> str:
    """For an operator's command, or the expiry of one."""
    until = f" until {spoken(alarm.until)}" if alarm.until and change in ("shelved", "suppressed") else ""
    return f"The {kind} alarm was {change}{until} {f'by {command.by}' if command else 'on expiry'}."
