"""`spectrawatch alarms`: `list` and `history` read the journal; the rest are commands sent over MQTT."""

import argparse
import getpass
import os
import re
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING

from spectrawatch.commands.broker_options import add_broker_arguments, broker_settings, positive
from spectrawatch.commands.selection import add_time_arguments
from spectrawatch.errors import UserError

if TYPE_CHECKING:
    from spectrawatch.config.schema import Config

COMMANDS = {
    "ack": ("acknowledge", "acknowledge a line's alarms"),
    "shelve": ("shelve", "hide one alarm for a time"),
    "unshelve": ("unshelve", "show shelved alarms again"),
    "suppress": ("suppress", "hide a line's alarms during a stop, a cleaning or a changeover"),
    "resume": ("resume", "end a suppression, and start the alarms afresh"),
    "set-product": ("set_product", "name the class that must accept the line's readings"),
    "set-lot": ("set_lot", "end the line's lot, and name the next for readings that name none"),
    "end-lot": ("end_lot", "end the line's lot, which publishes its conclusion"),
}
UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86_400}


def duration(text: str) -> float:
    """An option's type: a number and a unit, as seconds."""
    if not (match := re.fullmatch(r"(\d+\.?\d*) ?([smhd])", text.lower())):
        raise argparse.ArgumentTypeError("give a number and a unit, such as 90s, 30m, 8h or 2d")
    return float(match[1]) * UNITS[match[2]]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the actions and their options."""
    actions = parser.add_subparsers(metavar="ACTION", required=True)

    def action(name: str, summary: str, **defaults: object) -> argparse.ArgumentParser:
        sub = actions.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        sub.add_argument("config", type=Path, metavar="CONFIG", help="the daemon's YAML file")
        sub.set_defaults(**defaults)
        return sub

    action("list", "show the state of every alarm", act=_list)
    for name, (command, summary) in COMMANDS.items():
        sub = action(
            name, summary, act=_send, command=command, kind=None, seconds=None, product=None, lot=None
        )
        add = sub.add_argument
        add("line", metavar="LINE")
        if name == "set-product":
            add("product", metavar="CLASS")
        elif name == "set-lot":
            add("lot", metavar="LOT")
        elif name != "end-lot":
            add(
                "kind",
                metavar="KIND",
                nargs=None if name == "shelve" else "?",
                help="quality, data or silence",
            )
        if hides := name in ("shelve", "suppress"):
            add(
                "--for",
                dest="seconds",
                metavar="TIME",
                type=duration,
                required=name == "shelve",
                help="as 8h",
            )
        add("--why", default="", required=hides, help="the reason, for the journal")
        add("--by", metavar="NAME", help="who gives the command (default: your user name)")
        add("--wait", metavar="SECONDS", type=positive, default=10, help="for the answer (default 10)")
        add_broker_arguments(sub, required=False)
    sub = action("history", "export events as CSV", act=_history)
    sub.add_argument("--line", metavar="LINE")
    add_time_arguments(sub)
    instead = sub.add_mutually_exclusive_group().add_argument
    instead("--lots", action="store_true", help="the summary of each lot instead")
    instead("--spectra", action="store_true", help="the spectra that raised alarms, for `score` and `train`")


def run(args: argparse.Namespace) -> None:
    """Carry out the chosen action."""
    from spectrawatch.config.loading import load_config

    args.act(load_config(args.config), args)


def _list(config: "Config", _args: argparse.Namespace) -> None:
    from spectrawatch.alarms.states import NORMAL
    from spectrawatch.base.clock import spoken
    from spectrawatch.journal import alarm_export, lock
    from spectrawatch.journal.history import History
    from spectrawatch.journal.marks import Marks

    with History(config.state_dir) as history:
        states = alarm_export.alarm_states(history)
    if not lock.is_held(config.state_dir):
        print(f"{config.name} is NOT RUNNING: these are its last states, not current ones.")
    for line in sorted(Marks(config.state_dir).lines(Marks.ALARMS)):
        print(f"The states of {line} are OUT OF DATE: its latest changes could not be stored.")
    width = max(map(len, ["line", *config.lines]))
    print(f"{'line':{width}}  alarm    {'state':23}  active  message")
    for line in filter(states.__contains__, config.lines):
        for kind, alarm in states[line].alarms.items():
            until = f"Until {spoken(alarm.until)}. " if alarm.until else ""
            if signed := alarm.signature:
                until += f"By {signed.by}{': ' * bool(signed.why)}{signed.why.rstrip('.')}. "
            message = "" if alarm.state == NORMAL else until + alarm.message
            message = "".join(character if character.isprintable() else " " for character in message)
            active = "yes" if alarm.active else "no"
            print(f"{line:{width}}  {kind:7}  {alarm.state:23}  {active:6}  {message}".rstrip())


def _history(config: "Config", args: argparse.Namespace) -> None:
    from spectrawatch.journal import alarm_export
    from spectrawatch.journal.history import History, Selection

    write = alarm_export.write_lots if args.lots else alarm_export.write_events
    with History(config.state_dir) as history:
        if args.line and args.line not in history.lines():
            config.line(args.line)
        selection = Selection(args.line, since=args.since, until=args.until)
        (alarm_export.write_spectra if args.spectra else write)(history, selection, sys.stdout)


def _user_name() -> str:
    try:
        return getpass.getuser()
    except (OSError, KeyError, ImportError):  # as under a container's own user id
        raise UserError("this account has no name; say who you are with --by") from None


def _send(config: "Config", args: argparse.Namespace) -> None:
    import msgspec

    from spectrawatch.commands.send_command import send_command
    from spectrawatch.events import KINDS, LONGEST_SECONDS, Command

    config.line(args.line)
    if args.kind not in (None, *KINDS):
        raise UserError(f"there is no alarm {args.kind!r}; the kinds are {', '.join(KINDS)}")
    if (args.seconds or 0) > LONGEST_SECONDS:
        raise UserError(f"--for can be at most {LONGEST_SECONDS // UNITS['d']}d")
    fields = {name: getattr(args, name) for name in ("command", "kind", "seconds", "product", "lot", "why")}
    # It expires when we stop waiting, so that a daemon that starts days later does not obey it.
    expires = datetime.now(UTC) + timedelta(seconds=min(args.wait, LONGEST_SECONDS))
    fields |= {"id": os.urandom(16).hex(), "by": args.by or _user_name(), "expires": expires}
    try:
        command = msgspec.convert(fields, Command)
    except msgspec.ValidationError as error:
        raise UserError(f"the command cannot be sent: {error}") from error
    print(send_command(config, broker_settings(args, config.broker), args.line, command, args.wait))
