"""The daemon's settings, with their defaults and limits."""

import re
from pathlib import Path
from typing import Annotated

from msgspec import Meta, field

from spectrawatch.base.settings import Section, check_topic, host_and_port
from spectrawatch.errors import UserError
from spectrawatch.journal.settings import JournalSettings
from spectrawatch.line.settings import LineSettings
from spectrawatch.mqtt.settings import BrokerSettings


def check_name(name: str) -> None:
    if not re.fullmatch(r"\w[\w.-]{0,63}", name):
        raise UserError(
            f"the name {name[:80]!r} goes into topics: use up to 64 letters, digits, `_`, `-` and `.`"
        )


class HttpSettings(Section, frozen=True):
    listen: str = "127.0.0.1:9464"

    def __post_init__(self) -> None:
        host, port = host_and_port(f"//{self.listen}")
        if not host or port is None:
            raise UserError(
                f"`listen` must be a host and a port, such as 127.0.0.1:9464, not {self.listen!r}"
            )

    @property
    def address(self) -> tuple[str, int]:
        host, port = host_and_port(f"//{self.listen}")
        return host, port or 0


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
