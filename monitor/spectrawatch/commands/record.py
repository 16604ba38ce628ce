"""`spectrawatch record`: reference spectra from the line itself."""

import argparse
import math
import os
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from spectrawatch.commands.broker_options import add_broker_arguments, broker_settings, positive
from spectrawatch.errors import UserError

if TYPE_CHECKING:
    from spectrawatch.mqtt.settings import BrokerSettings
    from spectrawatch.mqtt.short_session import ShortSession
    from spectrawatch.readings.decoder import Decoder
    from spectrawatch.readings.reading import Reading
    from spectrawatch.readings.settings import Source


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's options."""
    add = parser.add_argument
    add("--topic", help="where the instrument publishes; it may hold +, # and levels such as {lot}")
    add("--out", metavar="FILE.csv", type=Path, required=True, help="the table to create")
    add(
        "--count", metavar="N", type=positive, default=math.inf, help="stop after N spectra (default: Ctrl-C)"
    )
    add("--seconds", metavar="N", type=positive, default=math.inf, help="stop after N seconds")
    add("--payload", choices=["json", "float32", "sparkplug"], default="json")
    add(
        "--field",
        metavar="PART=NAME",
        action="append",
        default=[],
        help="the JSON path or Sparkplug metric of a part, as in spectrum=NIR/Spectrum; may be repeated",
    )
    add("--rebirth", action="store_true", help="ask the Sparkplug node to send its births again")
    add("--axis", metavar=("FIRST", "LAST"), nargs=2, type=float, help="an even axis, if readings have none")
    add("--config", metavar="FILE", type=Path, help="take the broker and the form of readings from here")
    add("--line", metavar="NAME", help="the line in --config; its model need not exist yet")
    add_broker_arguments(parser, required=False)


def run(args: argparse.Namespace) -> None:
    """Save readings until the count, the time or a signal ends the recording."""
    from spectrawatch.commands.recording import Recording
    from spectrawatch.journal.running_state import running_state
    from spectrawatch.mqtt.short_session import ShortSession
    from spectrawatch.readings.decoder import Decoder

    broker, source, state_dir = _settings(args)
    if args.out.exists():
        raise UserError(f"{args.out} exists; give --out a new name, so that no recording is lost")
    if not os.access(args.out.parent, os.W_OK):
        raise UserError(f"cannot write in the folder {args.out.parent}")
    if args.axis and not 0 < abs(args.axis[0] - args.axis[1]) < math.inf:
        raise UserError("--axis takes two different numbers")
    decoder, recording = Decoder(source), Recording(args.out, source.presence, args.axis)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), recording, ShortSession(broker) as session:
        for topic in source.filters:
            session.subscribe(topic)
        if state_dir and source.payload == "sparkplug":
            # Read after subscribing, so that no change falls between the daemon's state and our messages.
            decoder = Decoder(source, running_state(state_dir, args.line).sparkplug)
        print(f"Recording {source.topic}; Ctrl-C stops.", file=sys.stderr, flush=True)
        for reading in _readings(session, decoder, args.seconds):
            fault = recording.add(reading, time.time())
            if fault and recording.skipped[fault.reason or ""] == 1:
                print(f"Skipping readings that are {fault.reason}: {fault.detail}", file=sys.stderr)
            if sys.stderr.isatty():
                print(f"{recording.saved} saved", end="\r", file=sys.stderr)
            if recording.saved >= args.count:
                break
    skipped = "".join(f"; skipped {count} as {reason}" for reason, count in recording.skipped.items())
    if not recording.saved:
        raise UserError(
            f"no usable reading arrived on {source.topic}{skipped}. {decoder.format.waiting or ''}".strip()
        )
    print(f"Saved {recording.saved} spectra in {args.out}{skipped}.")


def _readings(session: "ShortSession", decoder: "Decoder", seconds: float) -> Iterator["Reading"]:
    from spectrawatch.base.clock import Now

    deadline, news = time.monotonic() + seconds, decoder.format.events
    while (left := deadline - time.monotonic()) > 0:
        while news:
            print(news.pop(0).message, file=sys.stderr, flush=True)
        if request := decoder.format.request(Now.read()):
            session.publish(*request, confirmed=False)
        for message in session.messages(min(left, 0.5)):
            if not message.retain:
                yield from decoder.decode(bytes(message.payload), topic=message.topic)[0]


def _settings(args: argparse.Namespace) -> tuple["BrokerSettings", "Source", Path | None]:
    import msgspec

    from spectrawatch.config.loading import load_config
    from spectrawatch.readings.settings import Fields, Source

    source: Source
    state_dir = None
    if args.config and args.line and not (args.topic or args.field):
        config = load_config(args.config)
        broker, source = broker_settings(args, config.broker), config.line(args.line)
        state_dir = config.state_dir
    elif args.broker and args.topic and not (args.config or args.line):
        names = {part: name for part, _, name in (text.partition("=") for text in args.field)}
        if not (all(names.values()) and names.keys() <= set(Fields.__struct_fields__)):
            raise UserError(
                f"--field takes PART=NAME, with a part from {', '.join(Fields.__struct_fields__)}"
            )
        broker = broker_settings(args)
        source = Source(topic=args.topic, payload=args.payload, fields=Fields(**names))
    else:
        raise UserError("give either --broker and --topic, with any --field, or --config and --line")
    return broker, msgspec.structs.replace(source, rebirth=True) if args.rebirth else source, state_dir
