"""What the sections of the configuration share."""

from typing import Annotated
from urllib.parse import urlsplit

import msgspec
from msgspec import Meta

Text = Annotated[str, Meta(min_length=1, max_length=200)]


class Section(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A part of the file, in which an unknown key is an error."""


def host_and_port(url: str) -> tuple[str, int | None]:
    """An empty host stands for a URL that is more, or less, than a host and a port."""
    try:
        parts = urlsplit(url)
        (parts.hostname or "").encode("idna")
        if parts.path.strip("/") or parts.query or parts.fragment or " " in url:
            return "", None
        return parts.hostname or "", parts.port
    except ValueError:
        return "", None
