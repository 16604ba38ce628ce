"""What a line notes and reports when one of its models is loaded or refused."""

from spectrawatch.alarms.trend_rule import Course
from spectrawatch.events import Event
from spectrawatch.line.state import LineState
from spectrawatch.model import Model


def note_model(
    state: LineState, role: str, model: Model | None, problem: str | None, asked: Event | None
) -> list[Event]:
    """Bring `state` up to date with the `live` or `shadow` model, and give the events that say what changed.

    `problem` says why newer files were refused. `asked` records a change that a person asked for.
    """
    events, before = [], state.models.get(role)
    if model and (asked or model.id != before):
        state.models[role] = model.id
        if role == "live":
            state.course = Course()
        message = f"The {role} model is now {model.id}{f', after {before}' if before else ''}."
        change = "loaded" if role == "live" else "shadow_loaded"
        events.append(asked or Event(type="model", change=change, message=message, model=model.id))
    elif model and not problem and state.refused.get(role):
        message = f"The {role} model's files are in order again. Model {model.id} is running."
        events.append(Event(type="model", change="mended", message=message, model=model.id))
    state.refused[role] = bool(problem)
    if problem:
        goes_on = f"Model {model.id} keeps running" if model else "None is running"
        message = f"The {role} model was refused: {problem}. {goes_on}."
        events.append(Event(type="model", change="refused", message=message))
    return events
