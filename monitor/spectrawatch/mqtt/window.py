"""How many messages the broker sends without an acknowledgement. MQTT does not say, so it is measured."""

from spectrawatch.mqtt.backlog import PROBE
from spectrawatch.mqtt.connection import QUICK_ACK, Network
from spectrawatch.mqtt.outbox import Outbox, Outgoing

# Mosquitto's default. A larger window would save little more.
MOST_MESSAGES = 20
MEASURING_SECONDS = 1.0
# The rest is left for what arrives while the waiting readings are stored.
USABLE_SHARE = 0.75


class Window:
    """The publishing connection sends itself probes, and counts how many arrive while it acknowledges none.

    It receives no readings, so a small window holds up no line meanwhile. The result goes to `Network.room`.
    """

    def __init__(self, network: Network, topic: str) -> None:
        self._network, self._topic = network, topic
        self._held: list[int] | None = None
        self._ends_at: float | None = None
        network.room = 0

    def measure(self, outbox: Outbox, now: float) -> None:
        """Begin, unless it was done before, or TCP would delay the readings that follow a waiting one."""
        if self._ends_at is None and QUICK_ACK:
            self._held, self._ends_at = [], now + MEASURING_SECONDS
            for _ in range(MOST_MESSAGES):
                outbox.add(Outgoing(self._topic, PROBE + b"window", optional=True))

    def acknowledge(self, packet: int) -> None:
        """Acknowledge any arrival on the connection: at once, or when the measurement ends."""
        if self._held is None:
            self._network.acknowledge(packet)
        else:
            self._held.append(packet)
            self._network.room = USABLE_SHARE * min(len(self._held), MOST_MESSAGES)

    def tick(self, now: float) -> None:
        """End the measurement when it is due."""
        if self._held is not None and now >= (self._ends_at or now):
            held, self._held = self._held, None
            for packet in held:
                self.acknowledge(packet)
