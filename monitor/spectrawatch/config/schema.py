"""The daemon's settings, with their defaults and limits."""

import re
from pathlib import Path
from typing import Annotated

from msgspec import Meta, field

from spectrawatch.base.settings import Section, check_topic, host_and_port
from spectrawatch.base.topics import has_wildcard, overlap
from spectrawatch.errors import UserError
from spectrawatch.journal.settings import HistorySettings, JournalSettings
from spectrawatch.line.settings import LineSettings
from spectrawatch.mqtt.settings import BrokerSettings

OWN_TOPICS = ("verdict", "event", "command", "status", "probe", "alarm/+/#")


def check_name(name: str) -> None:
    """Raise UserError unless the name of a daemon or a line can stand in a topic."""
    if not re.fullmatch(r"\w[\w.-]{0,63}", name):
        raise UserError(
            f"the name {name[:80]!r} goes into topics: use up to 64 letters, digits, `_`, `-` and `.`"
        )


class HttpSettings(Section, frozen=True):
    """The `http` section."""

    listen: str = "127.0.0.1:9464"

    def __post_init__(self) -> None:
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
    prefix: str = "spectrawatch"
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
