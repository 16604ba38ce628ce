"""`spectrawatch check`: verifies what `run` would, without connecting or writing."""

import argparse
import os
from pathlib import Path
from typing import TYPE_CHECKING

from spectrawatch.errors import UserError

if TYPE_CHECKING:
    from spectrawatch.config.schema import Config
    from spectrawatch.line.settings import LineSettings
    from spectrawatch.model import Model


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's options."""
    parser.add_argument("config", type=Path, metavar="CONFIG", help="the daemon's YAML file")


def run(args: argparse.Namespace) -> None:
    """Print what the configuration sets up, and raise UserError for all that is wrong with it."""
    from spectrawatch.config.loading import load_config
    from spectrawatch.daemon.model_slots import ModelCache, open_slots
    from spectrawatch.journal import estimate
    from spectrawatch.lots.rows import Basis
    from spectrawatch.mqtt.client import Secrets

    config, cache = load_config(args.config), ModelCache()
    Secrets.read(config.broker)
    problems = []
    nearest = next(folder for folder in (config.state_dir, *config.state_dir.parents) if folder.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        problems.append(f"state_dir: {nearest} is not a folder that this user can write")
    rates = _examine_journal(config, problems)
    print(f"{config.name}: {config.broker.url} (MQTT {config.broker.protocol}), HTTP {config.http.listen}")
    for name, line in config.lines.items():
        print(f"{name}: {line.payload} readings on {line.topic}, verdicts on {config.topic(name, 'verdict')}")
        slots = open_slots(config, name, cache)
        for role, slot in slots.items():
            if slot.model:
                print(f"  {role} model {_describe(slot.model, line)}")
            if slot.problem:
                problems.append(f"line {name}: {slot.problem}")
            if slot.model and slot.model.several and not (line.product or line.identify):
                print("  readings are invalid unless they or a command name the product")
        print(f"  {_alarms(line)}")
        if model := slots["live"].model:
            basis = Basis.of(model, line.quality.budget)
            print(f"  {estimate.describe(config.history, len(config.lines), basis, rates.get(name))}")
    if problems:
        raise UserError("\n".join(problems))
    print("The configuration and its models are sound.")


def _examine_journal(config: "Config", problems: list[str]) -> dict[str, float | None]:
    """Read the whole journal, if there is one, and give each line's rate of readings."""
    from spectrawatch.journal import database, estimate, repair
    from spectrawatch.journal.history import History

    try:
        if (config.state_dir / database.FILE).exists():
            with History(config.state_dir) as history, database.reading(config.state_dir):
                if damage := repair.find_damage(config.state_dir):
                    raise database.damaged(config.state_dir, damage)
                return {
                    line: estimate.measured_rate(history, line) for line in config.lines if history.current
                }
    except UserError as error:
        problems.append(str(error))
    return {}


def _describe(model: "Model", line: "LineSettings") -> str:
    classes = f", classes {', '.join(model.bundles)}" if model.several else ""
    product = f", product {line.product}" if model.several and line.product else ""
    return f"{model.id}: {len(model.axis)} points, {model.axis.span()}{classes}{product}"


def _alarms(line: "LineSettings") -> str:
    rule = line.quality
    quality = f"{rule.rejects} of {rule.of_last} rejected" if rule.rejects else f"a budget of {rule.budget:,}"
    return (
        f"alarms: quality at {quality}, data at {line.data.invalid} of {line.data.of_last} invalid, "
        f"silence after {line.silence_seconds:g} s"
    )
