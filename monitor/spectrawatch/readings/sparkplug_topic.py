"""Sparkplug B's topics: spBv1.0/GROUP/KIND/NODE, followed by /DEVICE for a device of that node."""

import re
from typing import NamedTuple

from spectrawatch.errors import UserError

_DATA = re.compile(r"spBv1\.0/([^/+#]+)/(?:NDATA/([^/+#]+)|DDATA/([^/+#]+)/([^/+#]+))")


class SparkplugTopic(NamedTuple):
    """An edge node, or one of its devices."""

    group: str
    node: str
    device: str | None

    @classmethod
    def parse(cls, topic: str) -> "SparkplugTopic":
        """From its DATA topic."""
        if not (found := _DATA.fullmatch(topic)):
            raise UserError(
                "with `payload: sparkplug`, the topic must be spBv1.0/GROUP/DDATA/NODE/DEVICE or "
                f"spBv1.0/GROUP/NDATA/NODE, with no wildcard, not {topic[:80]!r}"
            )
        return cls(found[1], found[2] or found[3], found[4])

    def of_kind(self, kind: str) -> str:
        """Its own topic for a kind of message, such as `DBIRTH`."""
        return f"{self.of_node(kind)}/{self.device}" if self.device else self.of_node(kind)

    def of_node(self, kind: str) -> str:
        """The node's topic for a kind of message, such as `NCMD`."""
        return f"spBv1.0/{self.group}/{kind}/{self.node}"
