"""The daemon's settings, with their defaults and limits."""

import re
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import urlsplit

import msgspec
from msgspec import Meta, field

from spectrawatch.alarms.data import DataSettings
from spectrawatch.alarms.quality import QualitySettings
from spectrawatch.errors import UserError

MOST_IN_BATCH = 10_000
PORTS = {"mqtt": 1883, "mqtts": 8883}

Text = Annotated[str, Meta(min_length=1, max_length=200)]


class Section(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A part of the file, in which an unknown key is an error."""


def check_name(name: str) -> None:
    if not re.fullmatch(r"\w[\w.-]{0,63}", name):
        raise UserError(
            f"the name {name[:80]!r} goes into topics: use up to 64 letters, digits, `_`, `-` and `.`"
        )


def check_topic(topic: str) -> None:
    if re.search(r"[+#]|^\$", topic) or not topic.isprintable() or not 0 < len(topic) <= 1000:
        raise UserError(
            f"the topic {topic[:80]!r} must be one topic, with no `+`, `#`, leading `$` or control character"
        )


def _host_and_port(url: str) -> tuple[str, int | None]:
    """An empty host stands for a URL that is more, or less, than a host and a port."""
    try:
        parts = urlsplit(url)
        (parts.hostname or "").encode("idna")
        if parts.path.strip("/") or parts.query or parts.fragment or " " in url:
            return "", None
        return parts.hostname or "", parts.port
    except ValueError:
        return "", None


class TlsSettings(Section, frozen=True):
    ca: Path | None = None
    certificate: Path | None = None
    key: Path | None = None

    def __post_init__(self) -> None:
        if self.key and not self.certificate:
            raise UserError("a `key` needs its `certificate`")


class BrokerSettings(Section, frozen=True):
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
        if self.scheme not in PORTS or not _host_and_port(self.url)[0]:
            raise UserError("the URL must look like mqtt://host:1883, or mqtts://host:8883 for TLS")
        if self.tls and self.scheme != "mqtts":
            raise UserError("TLS settings need a URL that starts with mqtts://")
        if self.password_env and self.password_file:
            raise UserError("give `password_env` or `password_file`, not both")
        if (self.password_env or self.password_file) and not self.username:
            raise UserError("a password needs a `username`")

    @property
    def scheme(self) -> str:
        return self.url.partition("://")[0].lower()

    @property
    def address(self) -> tuple[str, int]:
        host, port = _host_and_port(self.url)
        return host, port or PORTS[self.scheme]

    @property
    def mqtt5(self) -> bool:
        return self.protocol != "3.1.1"


class HttpSettings(Section, frozen=True):
    listen: str = "127.0.0.1:9464"

    def __post_init__(self) -> None:
        host, port = _host_and_port(f"//{self.listen}")
        if not host or port is None:
            raise UserError(
                f"`listen` must be a host and a port, such as 127.0.0.1:9464, not {self.listen!r}"
            )

    @property
    def address(self) -> tuple[str, int]:
        host, port = _host_and_port(f"//{self.listen}")
        return host, port or 0


class JournalSettings(Section, frozen=True):
    keep_days: Annotated[float, Meta(ge=1, le=36_500)] = 365
    max_megabytes: Annotated[float, Meta(ge=1, le=10**6)] = 256


class Fields(Section, frozen=True):
    """Where each part of a JSON reading is; a dot steps into an object."""

    spectrum: Text = "spectrum"
    axis: Text = "axis"
    id: Text = "id"
    timestamp: Text = "timestamp"
    product: Text = "product"
    lot: Text = "lot"
    sequence: Text = "sequence"


class Presence(Section, frozen=True):
    """A sample is there unless `flag` is false, or the spectrum's mean lies outside the band."""

    flag: Text | None = None
    min_mean: float = float("-inf")
    max_mean: float = float("inf")

    def __post_init__(self) -> None:
        if not self.min_mean < self.max_mean:
            raise UserError("`min_mean` must be below `max_mean`")
        if self.flag is None and (self.min_mean, self.max_mean) == (float("-inf"), float("inf")):
            raise UserError("a presence rule needs `flag`, `min_mean` or `max_mean`")

    def allows(self, mean: float) -> bool:
        return self.min_mean <= mean <= self.max_mean


class Source(Section, frozen=True, kw_only=True):
    """Where an instrument's readings arrive, and in what form."""

    topic: str
    payload: Literal["json", "float32"] = "json"
    spectra_per_message: Annotated[int, Meta(ge=1, le=MOST_IN_BATCH)] = 1
    max_megabytes: Annotated[float, Meta(ge=0.001, le=256)] = 8
    fields: Fields = field(default_factory=Fields)
    presence: Presence | None = None

    def __post_init__(self) -> None:
        check_topic(self.topic)
        if self.payload == "json" and self.spectra_per_message != 1:
            raise UserError("`spectra_per_message` is for `payload: float32`; a JSON batch is an array")
        if self.payload == "float32" and (self.fields != Fields() or (self.presence and self.presence.flag)):
            raise UserError("a float32 payload has no fields, so `fields` and a presence `flag` do not apply")


class LineSettings(Source, frozen=True, kw_only=True):
    model: Path
    pin: Text | None = None
    shadow: Path | None = None
    product: Text | None = None
    identify: bool = False
    quality: QualitySettings = field(default_factory=QualitySettings)
    data: DataSettings = field(default_factory=DataSettings)
    silence_seconds: Annotated[float, Meta(ge=0.1, le=10**8)] = 60


class Config(Section, frozen=True, kw_only=True):
    name: str
    broker: BrokerSettings
    state_dir: Path
    lines: Annotated[dict[str, LineSettings], Meta(min_length=1)]
    http: HttpSettings = field(default_factory=HttpSettings)
    prefix: str = "spectrawatch"
    journal: JournalSettings = field(default_factory=JournalSettings)

    def __post_init__(self) -> None:
        check_name(self.name)
        check_topic(self.prefix)
        if self.prefix.endswith("/"):
            raise UserError("`prefix` must not end with `/`")
        ours = re.compile(rf"{re.escape(self.prefix)}/[^/]+/(verdict|event|command|status|probe|alarm/.*)")
        readers: dict[str, str] = {}
        for name, line in self.lines.items():
            check_name(name)
            if ours.fullmatch(line.topic):
                raise UserError(f"line {name} reads {line.topic}, which is one of the daemon's own topics")
            if readers.setdefault(line.topic, name) != name:
                raise UserError(
                    f"lines {readers[line.topic]} and {name} both read {line.topic}; give each its own "
                    "topic, or try a second model with `shadow`"
                )

    def topic(self, owner: str, leaf: str) -> str:
        """A topic of a line, or of the daemon."""
        return f"{self.prefix}/{owner}/{leaf}"

    def line(self, name: str) -> LineSettings:
        if name not in self.lines:
            raise UserError(f"there is no line {name!r}; the configuration has {', '.join(self.lines)}")
        return self.lines[name]
