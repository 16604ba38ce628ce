"""The options by which a command names a broker and logs in to it."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from spectrawatch.mqtt.settings import BrokerSettings


def positive(text: str) -> float:
    """An option's type. Its name shows in the parser's message."""
    if not 0 < (number := float(text)) < float("inf"):
        raise ValueError
    return number


def add_broker_arguments(parser: argparse.ArgumentParser, required: bool) -> None:
    """Declare the options that `broker_settings` reads."""
    add = parser.add_argument_group("broker").add_argument
    add("--broker", metavar="URL", required=required, help="mqtt://host:1883, or mqtts://host:8883 for TLS")
    add("--protocol", choices=["5", "3.1.1"], help="the MQTT version (default 5)")
    add("--username", metavar="NAME")
    add("--password-env", metavar="VARIABLE", help="the environment variable that holds the password")
    add("--password-file", metavar="FILE", type=Path, help="the file that holds the password")
    add("--ca", metavar="FILE", type=Path, help="the certificate of a private CA")
    add("--certificate", metavar="FILE", type=Path, help="a client certificate")
    add("--key", metavar="FILE", type=Path, help="the client certificate's key")


def broker_settings(args: argparse.Namespace, base: "BrokerSettings | None" = None) -> "BrokerSettings":
    """The options laid over `base`. Its login is kept only for its own broker and user."""
    from msgspec.structs import asdict

    from spectrawatch.mqtt.settings import BrokerSettings, TlsSettings

    settings = asdict(base) if base and not args.broker else {"url": args.broker}
    if args.username or args.password_env or args.password_file:
        settings |= {"password_env": args.password_env, "password_file": args.password_file}
    settings |= {name: value for name in ("protocol", "username") if (value := getattr(args, name))}
    if tls := {name: value for name in ("ca", "certificate", "key") if (value := getattr(args, name))}:
        settings["tls"] = TlsSettings(**asdict(settings.get("tls") or TlsSettings()) | tls)
    return BrokerSettings(**settings)
