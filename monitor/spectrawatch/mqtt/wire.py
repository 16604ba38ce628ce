"""The bytes of one connection, standing between paho and the socket.

paho reads a packet whole, however large, and builds some sixty objects for each message. So the two packets
that go with every reading, PUBLISH and PUBACK, are read and written here. paho gets all the others.
"""

import socket
import ssl
import struct
import time

import msgspec

PUBLISH, PUBACK = 0x30, 0x40
PING_REQUEST, PING_RESPONSE = b"\xc0\x00", b"\xd0\x00"
# Room for a message's topic and properties, on top of the limit for its payload.
HEADER_ROOM = 100_000
# A read must take a TLS record whole: the rest of one would not wake the selector.
TLS_RECORD = 16_384
WOULD_BLOCK = (BlockingIOError, ssl.SSLWantReadError, ssl.SSLWantWriteError)

_acknowledgement = struct.Struct("!BBH").pack


class Arrival(msgspec.Struct, gc=False):
    """One message from the broker."""

    topic: str
    payload: bytes
    """Cut to one byte over the limit, if it is larger."""
    packet: int
    """What `Outgoing.acknowledges` must hold for it; 0 if it needs no acknowledgement."""
    retained: bool
    """Whether the broker replayed it on subscribing."""
    time: float
    resent: bool = False
    """Whether the broker has sent it before, and got no acknowledgement."""
    line: str = ""
    """The line that it is for, if any."""
    late: bool = False
    """Whether it may have waited long at the broker."""
    may_wait: bool = False
    """Whether its acknowledgement can wait: the broker keeps it meanwhile, and goes on sending."""


class Wire:
    """Looks like a socket to paho. Nothing is written before `flush`.

    `serial` tells this connection's packet numbers from those of any other.
    """

    def __init__(self, connection: socket.socket, mqtt5: bool, serial: int, largest_payload: int) -> None:
        self.largest_payload = largest_payload
        self.for_paho, self.unwritten = bytearray(), bytearray()
        self.confirmed: list[tuple[int, int]] = []
        self.received = self.acknowledged = 0
        self._socket, self._mqtt5, self._serial = connection, mqtt5, serial << 16
        self._tls = isinstance(connection, ssl.SSLSocket)
        self._unfinished = bytearray()
        self._to_skip = 0
        self.fileno, self.setblocking = connection.fileno, connection.setblocking
        self.setsockopt, self.close_socket = connection.setsockopt, connection.close

    def recv(self, size: int) -> bytes:
        """paho's read."""
        if not self.for_paho:
            raise BlockingIOError
        data = bytes(self.for_paho[:size])
        del self.for_paho[:size]
        return data

    def send(self, data: bytes) -> int:
        """paho's write."""
        self.unwritten += data
        return len(data)

    def close(self) -> None:
        """Ignore paho's close: the socket must leave its selector first."""

    def publish(self, topic: bytes, payload: bytes, number: int, retain: bool) -> None:
        """Queue a message: at QoS 1 with this packet number, or at QoS 0 if the number is 0."""
        head = len(topic).to_bytes(2) + topic + (number.to_bytes(2) if number else b"") + b"\0" * self._mqtt5
        out, length = self.unwritten, len(head) + len(payload)
        out.append(PUBLISH | (2 if number else 0) | retain)
        while length > 127:
            out.append(length & 127 | 128)
            length >>= 7
        out.append(length)
        out += head
        out += payload

    def acknowledge(self, packet: int) -> None:
        """Queue the acknowledgement of an arrival."""
        self.unwritten += _acknowledgement(PUBACK, 2, packet & 0xFFFF)
        self.acknowledged += 1

    def flush(self) -> None:
        """Write as much as the socket takes."""
        try:
            while self.unwritten:
                del self.unwritten[: self._socket.send(self.unwritten)]
        except WOULD_BLOCK:
            pass

    def discard(self, buffer: memoryview, until: float) -> None:
        """Drop all that arrives until the broker closes. Raises OSError if it is silent up to `until`."""
        while (seconds := until - time.monotonic()) > 0:
            self._socket.settimeout(seconds)
            if not self._socket.recv_into(buffer):
                return

    def read(self, buffer: memoryview, now: float) -> list[Arrival]:
        """Read up to the size of `buffer`, and give the messages. Raises EOFError if the broker has closed.

        Confirmations go to `confirmed`, as packet number and reason code.
        """
        filled = 0
        try:
            filled = self._socket.recv_into(buffer)
            while self._tls and filled and len(buffer) - filled >= TLS_RECORD:
                if not (more := self._socket.recv_into(buffer[filled:])):
                    break
                filled += more
        except WOULD_BLOCK:
            if not filled:
                return []
        if not filled:
            raise EOFError
        skipped = min(self._to_skip, filled)
        self._to_skip -= skipped
        data, arrivals = buffer[skipped:filled], list[Arrival]()
        if self._unfinished:
            self._unfinished += data
            data = memoryview(self._unfinished)
        if (used := self._split(data, now, arrivals)) or not self._unfinished:
            self._unfinished = bytearray(data[used:])
        return arrivals

    def _split(self, data: memoryview, now: float, arrivals: list[Arrival]) -> int:
        """Deal with each whole packet, and give the number of bytes used."""
        at, size, most = 0, len(data), self.largest_payload + HEADER_ROOM
        while at < size:
            length, start = _variable_integer(data, at + 1)
            end = start + length
            if start > size or start + min(length, most) > size:
                break
            kind = data[at] & 0xF0
            if kind == PUBLISH:
                arrivals.append(self._message(data[at], data[start:end], length, now))
            elif length > most:
                raise ValueError(f"the broker sent a control packet of {length:,} bytes")
            elif kind == PUBACK:
                self.confirmed.append(
                    (data[start] << 8 | data[start + 1], data[start + 2] if length > 2 else 0)
                )
            else:
                self.for_paho += data[at:end]
            at = end
        if at > size:
            self._to_skip = at - size
        return min(at, size)

    def _message(self, flags: int, body: memoryview, length: int, now: float) -> Arrival:
        at = 2 + (body[0] << 8 | body[1])
        topic, packet = str(body[2:at], "utf-8", "replace"), 0
        if flags & 6:
            packet, at = self._serial | body[at] << 8 | body[at + 1], at + 2
            self.received += 1
        if self._mqtt5:
            at = sum(_variable_integer(body, at))  # skip the properties
        payload = body[at : at + self.largest_payload + 1].tobytes()
        if len(body) < length:
            payload = payload.ljust(self.largest_payload + 1)
        return Arrival(topic, payload, packet, flags & 1 > 0, now, flags & 8 > 0)


def _variable_integer(data: memoryview, at: int) -> tuple[int, int]:
    """The number that starts at `at`, and the place after it, which is past the end if it is cut off."""
    value = 0
    for shift in (0, 7, 14, 21):
        if at >= len(data):
            return 0, at + 1
        byte = data[at]
        value |= (byte & 127) << shift
        at += 1
        if byte < 128:
            return value, at
    raise ValueError("the broker sent a malformed length")
