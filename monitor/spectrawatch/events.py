"""The events that the daemon publishes, and the commands that it accepts."""

import unicodedata
from datetime import datetime
from typing import Annotated, Literal, get_args

import msgspec
from msgspec import Meta

from spectrawatch.axis import Axis
from spectrawatch.model.regions import Region

Kind = Literal["quality", "data", "silence"]
KINDS: tuple[Kind, ...] = get_args(Kind)
LONGEST_SECONDS = 30 * 86_400

Label = Annotated[str, Meta(min_length=1, max_length=256)]


def is_blank(text: str) -> bool:
    """Whether a text holds nothing but spaces and invisible characters."""
    return all(unicodedata.category(character)[0] in "CMZ" for character in text)


class Event(msgspec.Struct, omit_defaults=True, kw_only=True):
    """A change of an alarm, a model or the delivery, or a command's answer. The line adds where and when."""

    id: str = ""
    time: str = ""
    daemon: str = ""
    line: str = ""
    type: Literal[
        "alarm",
        "model",
        "command",
        "delivery",
        "source",
        "lot",
        "outage",
        "journal",
        "configuration",
        "blend",
    ]
    change: str
    message: str
    kind: Kind | None = None
    state: str | None = None
    active: bool | None = None
    since: str | None = None
    until: str | None = None
    ratio: float | None = None
    regions: list[Region] | None = None
    cause: str | None = None
    model: str | None = None
    product: str | None = None
    lot: str | None = None
    command_id: str | None = None
    by: str | None = None
    why: str | None = None
    recorded: str | None = None
    """The daemon's clock. `time` differs from it when a reading with a time of its own caused the event."""
    conclusion: str | None = None
    """Of a lot that has ended."""


class AlarmSpectra(msgspec.Struct):
    """The spectra that led up to an alarm, each as little-endian float64 values on `axis`."""

    axis: Axis
    ids: list[str]
    spectra: list[bytes]
    timestamps: list[str] = []
    """Empty, like `lots`, in what the first release stored."""
    lots: list[str] = []


class Command(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """An operator's command to one line. With no `kind`, it is for each alarm that it can apply to."""

    id: Label
    command: Literal[
        "acknowledge", "shelve", "unshelve", "suppress", "resume", "set_product", "set_lot", "end_lot"
    ]
    by: Label
    why: Annotated[str, Meta(max_length=1000)] = ""
    kind: Kind | None = None
    seconds: Annotated[float, Meta(gt=0, le=LONGEST_SECONDS)] | None = None
    product: Label | None = None
    lot: Label | None = None
    expires: Annotated[datetime, Meta(tz=True)] | None = None
    if_lot: Annotated[str, Meta(max_length=256)] | None = None
    """The lot that the sender saw running, or "" for none. If that has changed, the command is refused."""
    if_since: Annotated[datetime, Meta(tz=True)] | None = None
    """The alarm's `since` as the sender saw it. If the alarm has risen anew, the command is refused."""

    def __post_init__(self) -> None:
        needs = {
            "shelve": ("kind", "seconds", "why"),
            "suppress": ("why",),
            "set_product": ("product",),
            "set_lot": ("lot",),
        }
        for name in ("by", *needs.get(self.command, ())):
            if is_blank(str(getattr(self, name) or "")):
                raise ValueError(f"{self.command} needs `{name}`, which must not be blank")
        if self.if_since and not self.kind:
            raise ValueError("`if_since` needs `kind`")

    def answer(self, change: str, message: str) -> Event:
        """The event that answers this command."""
        return Event(
            type="command",
            change=change,
            message=message,
            kind=self.kind,
            product=self.product,
            command_id=self.id,
            by=self.by,
            why=self.why or None,
        )
