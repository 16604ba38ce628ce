"""What the decoder of each `payload` setting provides."""

from spectrawatch.base.clock import Now
from spectrawatch.events import Event
from spectrawatch.readings.reading import Reading
from spectrawatch.readings.settings import Source


class MessageError(Exception):
    """A message that holds no reading. Its arguments are an invalid verdict's reason and detail."""


class PayloadFormat:
    """A format needs only `read`. The rest is for a protocol whose messages depend on earlier ones."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.most_bytes = source.most_bytes
        self.waiting: str | None = None
        """What must happen before readings can arrive, as a sentence."""
        self.events: list[Event] = []
        """News of the sender, for the caller to take."""

    def read(self, payload: bytes, topic: str, points: int | None) -> tuple[list[Reading], bool]:
        """The message's readings, and whether they are a batch. May raise MessageError."""
        raise NotImplementedError

    def request(self, now: Now) -> tuple[str, bytes] | None:
        """The topic and payload of a message to publish now, at QoS 0, for the sender."""
        return None

    def oversize(self) -> MessageError:
        """The error for a payload of more than `most_bytes`."""
        return MessageError("oversize", f"larger than the limit of {self.most_bytes:,} bytes")
