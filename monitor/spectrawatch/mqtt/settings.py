"""The `broker` section of the configuration."""

from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta

from spectrawatch.base.settings import Section, Text, host_and_port
from spectrawatch.errors import UserError

DEFAULT_PREFIX = "spectrawatch"
PORTS = {"mqtt": 1883, "mqtts": 8883}


class TlsSettings(Section, frozen=True):
    """PEM files: the CA that signed the broker's certificate, and the client's own certificate."""

    ca: Path | None = None
    certificate: Path | None = None
    key: Path | None = None

    def __post_init__(self) -> None:
        if self.key and not self.certificate:
            raise UserError("a `key` needs its `certificate`")


class BrokerSettings(Section, frozen=True):
    """Where the broker is, how to log in, and how long it should keep a session."""

    url: str
    protocol: Literal["5", "5.0", "3.1.1"] = "5"
    username: Text | None = None
    password_env: Text | None = None
    password_file: Path | None = None
    tls: TlsSettings | None = None
    keepalive_seconds: Annotated[int, Meta(ge=5, le=3600)] = 30
    session_days: Annotated[float, Meta(ge=0.001, le=3650)] = 7

    def __post_init__(self) -> None:
        # No message repeats the URL, since a mistaken one may hold a password.
        if "@" in self.url:
            raise UserError("the URL must hold no login: give a user name, and a password file or variable")
        if self.scheme not in PORTS or not host_and_port(self.url)[0]:
            raise UserError("the URL must look like mqtt://host:1883, or mqtts://host:8883 for TLS")
        if self.tls and self.scheme != "mqtts":
            raise UserError("TLS settings need a URL that starts with mqtts://")
        if self.password_env and self.password_file:
            raise UserError("give `password_env` or `password_file`, not both")
        if (self.password_env or self.password_file) and not self.username:
            raise UserError("a password needs a `username`")

    @property
    def scheme(self) -> str:
        """`mqtt`, or `mqtts` for TLS."""
        return self.url.partition("://")[0].lower()

    @property
    def address(self) -> tuple[str, int]:
        """The host and the port."""
        host, port = host_and_port(self.url)
        return host, port or PORTS[self.scheme]

    @property
    def mqtt5(self) -> bool:
        """Whether the protocol is MQTT 5."""
        return self.protocol != "3.1.1"

    @property
    def session_seconds(self) -> int:
        """How long the broker is asked to keep a session."""
        return round(self.session_days * 86_400)
