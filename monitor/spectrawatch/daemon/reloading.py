"""Reading the configuration again while the daemon runs: the request, its checks, and the answer."""

import time
from contextlib import suppress
from operator import attrgetter
from pathlib import Path

import msgspec

from spectrawatch.config.loading import load_config
from spectrawatch.config.schema import Config
from spectrawatch.daemon.model_slots import ModelCache, ModelSlot, open_slots
from spectrawatch.errors import UserError

# Files in `state_dir`, which serve where there is no SIGHUP.
REQUEST, ANSWER = "reload-request", "reload-answer.json"
RELOADABLE = ("lines", "journal", "history")

Slots = dict[str, dict[str, ModelSlot]]
_model_settings = attrgetter("model", "pin", "product", "shadow")


class Answer(msgspec.Struct):
    """The result of a reload."""

    accepted: bool
    message: str


def read_again(path: Path, running: Config) -> Config:
    """The file's settings, or a UserError if they are faulty or cannot take effect without a restart."""
    try:
        config = load_config(path)
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}") from error
    fixed = (key for key in Config.__struct_fields__ if key not in RELOADABLE)
    if changed := [f"`{key}`" for key in fixed if getattr(config, key) != getattr(running, key)]:
        raise UserError(f"a change of {', '.join(changed)} needs a restart")
    return config


def slots_for(new: Config, old: Config, slots: Slots, cache: ModelCache) -> Slots:
    """Each line's models under the new settings, or a UserError if one that they name anew is refused."""
    chosen = {}
    for name, line in new.lines.items():
        if name in old.lines and _model_settings(line) == _model_settings(old.lines[name]):
            chosen[name] = slots[name]
            continue
        chosen[name] = open_slots(line, cache)
        for slot in chosen[name].values():
            if slot.problem:
                raise UserError(f"line {name}: {slot.problem}")
    return chosen


def describe_changes(old: Config, new: Config) -> str:
    """One sentence on which lines were added, changed and removed."""
    groups = {
        "added": [name for name in new.lines if name not in old.lines],
        "changed": [name for name, line in new.lines.items() if old.lines.get(name, line) != line],
        "removed": [name for name in old.lines if name not in new.lines],
    }
    changes = "; ".join(f"{what} {', '.join(names)}" for what, names in groups.items() if names)
    return f"The configuration was reloaded: {changes or 'no line has changed'}."


def take_request(folder: Path) -> bool:
    """Whether `request_reload` is waiting. Each request is taken once."""
    try:
        (folder / REQUEST).unlink()
    except OSError:
        return False
    return True


def give_answer(folder: Path, answer: Answer) -> None:
    """Leave the answer for `request_reload`. On a failing disk the log and the events still have it."""
    with suppress(OSError):
        (folder / ANSWER).write_bytes(msgspec.json.encode(answer))


def request_reload(folder: Path, seconds: float) -> Answer | None:
    """Ask the daemon that uses `folder` to reload. None if it gives no answer within `seconds`."""
    request, answer = folder / REQUEST, folder / ANSWER
    answer.unlink(missing_ok=True)
    request.touch()
    deadline = time.monotonic() + seconds
    try:
        while time.monotonic() < deadline:
            with suppress(FileNotFoundError, msgspec.DecodeError):  # not written yet, or not whole
                return msgspec.json.decode(answer.read_bytes(), type=Answer)
            time.sleep(0.05)
        return None
    finally:
        for file in (request, answer):
            with suppress(OSError):
                file.unlink()
