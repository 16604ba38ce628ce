"""Reading the configuration again while the daemon runs."""

from operator import attrgetter
from pathlib import Path

from spectrawatch.config.loading import load_config
from spectrawatch.config.schema import Config
from spectrawatch.daemon.model_slots import ModelCache, ModelSlot, open_slots
from spectrawatch.errors import UserError

RELOADABLE = ("lines", "journal", "history", "http")

Slots = dict[str, dict[str, ModelSlot]]
_model_settings = attrgetter("model", "pin", "product", "shadow")


def read_again(path: Path, running: Config) -> Config:
    """The file's settings, or a UserError if they are faulty or cannot take effect without a restart."""
    config = load_config(path)
    fixed = [*(key for key in Config.__struct_fields__ if key not in RELOADABLE), "http.listen"]
    if changed := [f"`{key}`" for key in fixed if attrgetter(key)(config) != attrgetter(key)(running)]:
        raise UserError(f"a change of {', '.join(changed)} needs a restart")
    return config


def slots_for(new: Config, old: Config, slots: Slots, cache: ModelCache) -> Slots:
    """Each line's models under the new settings, or a UserError if one that they name anew is refused."""
    chosen = {}
    for name, line in new.lines.items():
        if name in old.lines and _model_settings(line) == _model_settings(old.lines[name]):
            chosen[name] = slots[name]
            continue
        chosen[name] = open_slots(new, name, cache)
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
