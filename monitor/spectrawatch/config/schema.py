"""The daemon's settings, with their defaults and limits."""

import re
import unicodedata
from ipaddress import ip_network
from pathlib import Path
from typing import Annotated

from msgspec import Meta, field

from spectrawatch.base.settings import Section, host_and_port
from spectrawatch.base.topics import check_topic, has_wildcard, overlap
from spectrawatch.config.passwords import HASH
from spectrawatch.errors import UserError
from spectrawatch.events import Label, is_blank
from spectrawatch.journal.settings import HistorySettings, JournalSettings
from spectrawatch.line.settings import LineSettings
from spectrawatch.mqtt.settings import DEFAULT_PREFIX, BrokerSettings

OWN_TOPICS = ("verdict", "event", "command", "status", "probe", "alarm/+/#")
JOINERS = "\N{ZERO WIDTH NON-JOINER}\N{ZERO WIDTH JOINER}"


def check_name(name: str) -> None:
    """Raise UserError unless the name of a daemon or a line can stand in a topic."""
    # Many scripts write vowels and tones as marks, and some need joiners. `\w` matches neither.
    plain = "".join("-" if c in JOINERS or unicodedata.category(c)[0] == "M" else c for c in name[:65])
    if not re.fullmatch(r"\w[\w.-]{0,63}", plain):
        raise UserError(
            f"the name {name[:80]!r} goes into topics: use up to 64 letters, digits, `_`, `-` and `.`"
        )


class HttpSettings(Section, frozen=True):
    """The `http` section."""

    listen: str = "127.0.0.1:9464"
    users: dict[Label, str] = field(default_factory=dict)
    """Each user's password hash."""
    trusted_proxies: tuple[str, ...] = ()
    """Addresses and networks from which a password may come, besides loopback."""
    shifts: Annotated[tuple[str, ...], Meta(min_length=1, max_length=24)] = ("06:00", "14:00", "22:00")
    """When each starts, in the browser's time zone."""

    def __post_init__(self) -> None:
        for name, hashed in self.users.items():
            if is_blank(name) or name != name.strip():
                raise UserError(f"the user name {name!r} is blank, or starts or ends with a space")
            if not HASH.fullmatch(hashed):
                raise UserError(f"user {name} needs a password's hash, which `spectrawatch password` makes")
        for network in self.trusted_proxies:
            try:
                ip_network(network)
            except ValueError:
                raise UserError(f"{network[:80]!r} is no address or network, such as 172.17.0.0/16") from None
        for start in self.shifts:
            if not re.fullmatch(r"([01]?[0-9]|2[0-3]):[0-5][0-9]", start):
                raise UserError(f"a shift starts at a time such as 06:00, not {start[:80]!r}")
        host, port = host_and_port(f"//{self.listen}")
        if not host or port is None:
            raise UserError(
                f"`listen` must be a host and a port, such as 127.0.0.1:9464, not {self.listen!r}"
            )

    @property
    def address(self) -> tuple[str, int]:
        """The host and the port."""
        host, port = host_and_port(f"//{self.listen}")
        return host, port or 0


class Config(Section, frozen=True, kw_only=True):
    """The whole file."""

    name: str
    broker: BrokerSettings
    state_dir: Path
    lines: Annotated[dict[str, LineSettings], Meta(min_length=1)]
    http: HttpSettings = field(default_factory=HttpSettings)
    prefix: str = DEFAULT_PREFIX
    journal: JournalSettings = field(default_factory=JournalSettings)
    history: HistorySettings = field(default_factory=HistorySettings)

    def __post_init__(self) -> None:
        check_name(self.name)
        check_topic(self.prefix)
        if self.prefix.endswith("/"):
            raise UserError("`prefix` must not end with `/`")
        for name in self.lines:
            check_name(name)
        self._check_topics()

    def _check_topics(self) -> None:
        """No message may reach two lines, and none that a daemon sends may come back as a reading."""
        readers: dict[str, str] = {}
        wild: list[str] = []
        for name, line in self.lines.items():
            topic = line.topic_filter
            for own in (self.topic("+", leaf) for leaf in OWN_TOPICS):
                if overlap(topic, own):
                    raise UserError(
                        f"line {name} reads {line.topic}, which matches the daemon's own topics {own}; "
                        "choose a narrower topic or another `prefix`"
                    )
            for other in readers if has_wildcard(topic) or topic in readers else wild:
                if overlap(topic, other):
                    shared = topic if topic == other else f"the topics that match {other} and {topic}"
                    raise UserError(
                        f"lines {readers[other]} and {name} both read {shared}; give each its own topic, "
                        "or try a second model with `shadow`"
                    )
            readers[topic] = name
            if has_wildcard(topic):
                wild.append(topic)

    def topic(self, owner: str, leaf: str) -> str:
        """A topic of a line, or of the daemon."""
        return f"{self.prefix}/{owner}/{leaf}"

    def line(self, name: str) -> LineSettings:
        """A line's settings, or a UserError that lists the lines."""
        if name not in self.lines:
            raise UserError(f"there is no line {name!r}; the configuration has {', '.join(self.lines)}")
        return self.lines[name]
