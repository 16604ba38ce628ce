"""`spectrawatch record`: reference spectra from the line itself."""

import argparse
import math
import os
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from spectrawatch.commands.broker_options import add_broker_arguments, broker_settings, positive
from spectrawatch.errors import UserError

if TYPE_CHECKING:
    from spectrawatch.mqtt.settings import BrokerSettings
    from spectrawatch.readings.settings import Source


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's options."""
    add = parser.add_argument
    add("--topic", help="where the instrument publishes")
    add("--out", metavar="FILE.csv", type=Path, required=True, help="the table to create")
    add(
        "--count", metavar="N", type=positive, default=math.inf, help="stop after N spectra (default: Ctrl-C)"
    )
    add("--seconds", metavar="N", type=positive, default=math.inf, help="stop after N seconds")
    add("--payload", choices=["json", "float32"], default="json")
    add("--axis", metavar=("FIRST", "LAST"), nargs=2, type=float, help="an even axis, if readings have none")
    add("--config", metavar="FILE", type=Path, help="take the broker and the form of readings from here")
    add("--line", metavar="NAME", help="the line in --config; its model need not exist yet")
    add_broker_arguments(parser, required=False)


def run(args: argparse.Namespace) -> None:
    """Save readings until the count, the time or a signal ends the recording."""
    from spectrawatch.commands.recording import Recording
    from spectrawatch.mqtt.short_session import ShortSession
    from spectrawatch.readings.decoder import Decoder

    broker, source = _settings(args)
    if args.out.exists():
        raise UserError(f"{args.out} exists; give --out a new name, so that no recording is lost")
    if not os.access(args.out.parent, os.W_OK):
        raise UserError(f"cannot write in the folder {args.out.parent}")
    if args.axis and not 0 < abs(args.axis[0] - args.axis[1]) < math.inf:
        raise UserError("--axis takes two different numbers")
    decoder, recording = Decoder(source), Recording(args.out, source.presence, args.axis)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), recording, ShortSession(broker) as session:
        session.subscribe(source.topic)
        print(f"Recording {source.topic}; Ctrl-C stops.", file=sys.stderr, flush=True)
        fresh = (bytes(message.payload) for message in session.messages(args.seconds) if not message.retain)
        for reading in (reading for payload in fresh for reading in decoder.decode(payload)[0]):
            fault = recording.add(reading, time.time())
            if fault and recording.skipped[fault.reason or ""] == 1:
                print(f"Skipping readings that are {fault.reason}: {fault.detail}", file=sys.stderr)
            if sys.stderr.isatty():
                print(f"{recording.saved} saved", end="\r", file=sys.stderr)
            if recording.saved >= args.count:
                break
    skipped = "".join(f"; skipped {count} as {reason}" for reason, count in recording.skipped.items())
    if not recording.saved:
        raise UserError(f"no usable reading arrived on {source.topic}{skipped}")
    print(f"Saved {recording.saved} spectra in {args.out}{skipped}.")


def _settings(args: argparse.Namespace) -> tuple["BrokerSettings", "Source"]:
    from spectrawatch.config.loading import load_config
    from spectrawatch.readings.settings import Source

    if args.config and args.line and not args.topic:
        config = load_config(args.config)
        return broker_settings(args, config.broker), config.line(args.line)
    if args.broker and args.topic and not (args.config or args.line):
        return broker_settings(args), Source(topic=args.topic, payload=args.payload)
    raise UserError("give either --broker and --topic, or --config and --line")
